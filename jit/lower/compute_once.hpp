#pragma once

#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// Gives one result to the floating arithmetic that proofs rest on. A compiler may fuse `a * b + c` in one
/// copy of a loop's body and not in another, and the host never does. So such arithmetic moves as far out as
/// its operands allow, and equal computations become one. What the arguments alone settle ends in the
/// kernel's own body, where the host takes it over.
void compute_once(const Program& program, Lowered& lowered);

}  // namespace sublet::detail
