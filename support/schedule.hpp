// The limits that a schedule must keep on every machine.
#pragma once

#include <sublet/schedule.hpp>

namespace sublet::detail {

/// Both multiply the size of the code, and past these no machine has the registers to gain from them.
inline constexpr int max_items = 64, max_unroll = 64;

/// Throws a `BuildError` if no machine could meet the schedule. What limits a block depends on the machine,
/// so that is checked when a kernel is scheduled.
void validate(const Schedule& schedule);

}  // namespace sublet::detail
