#pragma once

#include "ir/ir.hpp"

namespace sublet::detail::ir {

/// Throws an `Error` unless the function is well formed and well typed, and holds only what `level` may.
void verify(const Function& function, Level level);

/// Throws if lowered code holds a write that the borrow check has given no `Evidence`.
void verify_evidence(const Function& function);

}  // namespace sublet::detail::ir
