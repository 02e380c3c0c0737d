#pragma once

#include "executable/launch_plan.hpp"

namespace sublet::detail {

/// Runs the host's program with no launches, up to its first wait, so that a test or a limit that must
/// fail does so before anything has changed.
void rehearse(const LaunchPlan& plan, Registers registers, Lists& lists);

}  // namespace sublet::detail
