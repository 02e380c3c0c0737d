#pragma once

#include <string>

#include "jit/model/space.hpp"

namespace sublet::detail {

/// How a schedule lays out a stage's parallel loop, in a few indented lines.
std::string describe_layout(const ScheduleSpace& space, const LoopSchedule& schedule);

}  // namespace sublet::detail
