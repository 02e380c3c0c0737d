#pragma once

#include <list>

#include "jit/model/space.hpp"
#include "jit/schedule/module.hpp"

namespace sublet::detail {

/// Throws a `BuildError` if the schedule cannot be met.
Module schedule_plan(const Setting& setting, const Schedule& schedule);

/// What each of the plan's parallel loops may be given, in the order of `Schedule::loops`. The setting must
/// outlive them.
std::list<ScheduleSpace> spaces_of(const Setting& setting);

/// The fields that hold for one of them.
const Schedule& for_loop(const Schedule& schedule, std::size_t number);

/// How each is laid out, in words.
std::string describe_layouts(const Setting& setting, const Schedule& schedule);

}  // namespace sublet::detail
