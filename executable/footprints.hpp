// Which bytes of its arguments a launch touches.
#pragma once

#include "executable/launch_plan.hpp"

namespace sublet::detail {

/// Fills in the footprints and the scatters. `slots` are the results of the queries' ranges.
void find_footprints(const LaunchPlan& plan, Slots slots, Registers registers, bool can_fault,
                     StackMemory& memory, Assessment& assessment);

}  // namespace sublet::detail
