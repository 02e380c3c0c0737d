#pragma once

#include "analysis/borrows.hpp"
#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// Turns each access into checks, reports and a predicated load, store or atomic, and each array's
/// declaration into the stores that fill it. A fault that `select`, `&&` or `||` guards is reported where
/// the guard is known; the load stays where it was.
Lowered lower_views(const Program& program, const ir::Function& function, const Borrows& borrows,
                    const Layouts& layouts = {});

}  // namespace sublet::detail
