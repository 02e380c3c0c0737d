// The limits that a schedule must keep on every machine.
#pragma once

#include <sublet/schedule.hpp>

namespace sublet::detail {

/// Both multiply the size of the code, and past these no machine has the registers to gain from them.
inline constexpr int max_items = 64, max_unroll = 64, max_matrix_depth = 256;
/// Under `Staging::tiles`, an item needs little more than one register.
inline constexpr int max_tile_items = 128;
inline constexpr int max_ordered_axes = 16, max_team = 1024, max_parts = 1024;

/// Throws a `BuildError` if no machine could meet the schedule. What limits a block depends on the machine,
/// so that is checked when a kernel is scheduled.
void validate(const Schedule& schedule);

/// Whether the `Schedule` of 0.1.0, and so a tuning record of version 1, can hold it.
bool fits_first_release(const Schedule& schedule);

}  // namespace sublet::detail
