// Other ways to write one parallel loop. Which axes are a loop's own is a matter of spelling, so the cost
// model may choose.
#pragma once

#include "jit/model/loop_schedule.hpp"
#include "jit/model/nest.hpp"

namespace sublet::detail {

/// If an item is nothing but an independent loop that all items run alike, makes that loop one more axis.
std::optional<ir::Function> lift_inner_loop(const Nest& nest);

/// If an item only updates elements atomically, and all their subscripts ignore some axes, makes those axes
/// inner loops that reduce, and updates each element once after them.
std::optional<ir::Function> sink_axes(const Nest& nest);

/// Makes plain updates of the atomics whose elements no two items share.
ir::Function settle_atomics(const Setting& setting, ir::Function function);

/// `order` names the old axis for each new one.
ir::Function reorder_axes(const ir::Function& function, const Extents& order);

}  // namespace sublet::detail
