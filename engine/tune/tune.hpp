#pragma once

#include "engine/kernel/compiled_kernel.hpp"

namespace sublet::detail {

/// The stored winner for these arguments, or under SUBLET_TUNE=1 that of a new search; else the empty
/// schedule.
Schedule stored_schedule(DeviceState& device, KernelState& state, Arguments arguments, Occasion occasion);

/// A kernel under its fixed schedule, or else the tuner's.
inline KernelRef tuned(const Kernel& kernel) {
  KernelRef reference = untuned(kernel);
  reference.choose = stored_schedule;
  return reference;
}

/// The winner that is stored for such a launch.
std::optional<Schedule> recorded_schedule(const DeviceState& device, const Kernel& kernel,
                                          Arguments arguments);

}  // namespace sublet::detail
