// The simulator: it runs an entry of the device level as a GPU would, and stops at what a GPU leaves
// undefined.
//
// Blocks run one after another, in a scattered order. A block's threads run in lock step: each operation is
// done for all the threads that reach it, and then the next. So a thread must not spin until another acts.
#pragma once

#include "jit/schedule/module.hpp"
#include "runtime/backend/backend.hpp"

namespace sublet::detail {

/// Throws a `BorrowError` if threads race. Throws an `Error` if only some threads reach a barrier, a
/// shuffle or a ballot, an access lies outside its memory, or a loop's counter overflows.
void simulate(const Program& program, const Entry& entry, const Call& call, unsigned subgroup_width);

}  // namespace sublet::detail
