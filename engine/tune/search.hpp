// The search for the fastest schedule: seeds, then the neighbours of the leaders, then finals.
#pragma once

#include <span>

#include "engine/tune/testbed.hpp"

namespace sublet::detail::tune {

using Clock = std::chrono::steady_clock;

/// Whether `Compiler::vendor` is an alternative here.
bool has_vendor_compiler(const DeviceState& device);

/// The schedule that a subject is measured against. An alternative of a `choose` keeps a fixed one.
Schedule baseline_of(std::span<const Subject> subjects, std::size_t choice);

/// The first trials are the subjects' baselines, in order. The budget counts from `start`. Throws if the
/// first baseline fails.
TuneReport search(DeviceState& device, std::span<const Subject> subjects, Arguments arguments,
                  const TuneOptions& options, Clock::time_point start);

}  // namespace sublet::detail::tune
