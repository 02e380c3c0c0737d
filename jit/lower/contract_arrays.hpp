#pragma once

#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// Where each item of a loop writes its own element of some scratch, or of a scan's memory, a variable holds
/// that element until the item ends. It is stored then only if something else may read it, so scratch that
/// lives within one loop takes no memory.
void contract_arrays(const Program& program, Lowered& lowered);

}  // namespace sublet::detail
