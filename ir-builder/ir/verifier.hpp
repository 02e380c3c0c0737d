#pragma once

#include "ir/ir.hpp"

namespace sublet::detail::ir {

/// Checks what every pass may assume: operands come first and are visible, arithmetic is well typed, and
/// jumps lie in loops. Leaves are visible everywhere, whether or not a block lists them. A failure is
/// Sublet's own fault, and throws an `Error` that says so. It takes linear time.
void verify(const Function& function);

/// Throws if lowered code holds a write that the borrow check has given no `Evidence`.
void verify_evidence(const Function& function);

}  // namespace sublet::detail::ir
