// Where a search for a loop's schedule starts, and the steps that it may take.
#pragma once

#include "jit/model/loop_schedule.hpp"
#include "jit/model/summary.hpp"

namespace sublet::detail {

/// The written order, and those that put last an axis along which some access is contiguous.
std::vector<Extents> likely_orders(const Summary& summary);

/// The axis along which the first of an item's own stores that is contiguous runs; or else the last.
std::int64_t output_axis(const Summary& summary);

/// A plain schedule of each kind that the loop might have.
std::vector<LoopSchedule> starting_points(const Summary& summary, const Extents& order);

/// Schedules that differ in one respect. On the CPU an empty `block` is left for `cache_block` to fill.
std::vector<LoopSchedule> moves_from(const Summary& summary, const LoopSchedule& schedule);

/// About `items` of them, or as many as are worth a thread's while if that is 0, in rows as long as possible.
Extents cache_block(const Summary& summary, const LoopSchedule& schedule, std::int64_t items);

}  // namespace sublet::detail
