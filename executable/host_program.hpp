#pragma once

#include "executable/launch_plan.hpp"

namespace sublet::detail {

/// Runs the host's program with no launches, up to its first wait, so that a test or a limit that must
/// fail does so before anything has changed.
void rehearse(const LaunchPlan& plan, Registers registers, Lists& lists);

/// Whether the host itself needs values from the device. If not, a device that can steer needs no wait.
bool fetches(const LaunchPlan& plan);

/// Whether a `repeat_while` has no steered step in its body. On a GPU each of its stages then begins by
/// testing the flag, so a round that is started after the last one does nothing.
bool guards_its_stages(const LaunchPlan& plan, const Step& loop);
/// Where the flag that guards a stage lies in the scratch.
std::optional<std::size_t> guard_of(const LaunchPlan& plan, std::size_t stage);

}  // namespace sublet::detail
