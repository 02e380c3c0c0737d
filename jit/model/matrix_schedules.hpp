// The schedules that run a contraction on the matrix units, and what they cost. A block takes a rectangle of
// items, and a step of its pipeline takes `depth` rounds of their sums.
#pragma once

#include "jit/model/contraction.hpp"
#include "jit/model/cost.hpp"

namespace sublet::detail {

/// Every shape that suits the loop's sizes, not yet fitted.
std::vector<LoopSchedule> matrix_schedules(const Nest& nest, const Contraction& contraction);

/// As `ScheduleSpace::fit`.
bool fit_matrices(LoopSchedule& schedule, const Schedule& given, const Nest& nest,
                  const Contraction& contraction);

Cost cost_of_matrices(const Nest& nest, const Contraction& contraction, const LoopSchedule& schedule,
                      std::int64_t output_axis);

/// Whether it fills the units' smallest tile, so that no other kind of schedule is worth a look.
bool fills_a_tile(const Nest& nest, const Contraction& contraction);

/// The bytes in which the parts of any launch of the variant can leave their sums.
Wide workspace_for(const Nest& nest, const Contraction& contraction, std::int64_t parts);

}  // namespace sublet::detail
