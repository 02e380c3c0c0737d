#pragma once

#include "analysis/borrows.hpp"

namespace sublet::detail {

/// All that makes a traced function a kernel: loops that can end, sizes within the limits, and the borrow
/// check. Throws a `BuildError` or a `BorrowError`. What depends on a Const parameter waits until it is
/// bound.
Borrows validate(const Program& program, const ir::Function& function);

/// The part of that which also holds for arrays and groups that nothing uses.
void validate_sizes(const Program& program, const ir::Function& function);

}  // namespace sublet::detail
