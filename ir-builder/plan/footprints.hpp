// Which bytes of its arguments a launch touches.
#pragma once

#include "plan/parts.hpp"

namespace sublet::detail {

/// Fills in the footprints and the scatters. `slots` are the results of the survey's ranges.
void find_footprints(const Plan::Parts& parts, Slots slots, Registers registers, bool can_fault,
                     StackMemory& memory, Assessment& assessment);

}  // namespace sublet::detail
