#pragma once

#include <string>

#include "jit/model/space.hpp"

namespace sublet::detail {

/// How a schedule lays out a stage's parallel loop, in a few indented lines.
std::string describe_layout(const ScheduleSpace& space, const LoopSchedule& schedule);

/// The lines for a GPU's loop over groups that have tiles.
std::vector<std::string> describe_tiles(const Setting& setting, const ir::Function& groups,
                                        const LoopSchedule& schedule);

}  // namespace sublet::detail
