#pragma once

#include "analysis/borrows.hpp"

namespace sublet::detail {

/// Joins consecutive parallel loops over the same range wherever the joined body passes the borrow check
/// and leaves the tests of a launch as they were. The result is empty if there are none to join.
std::optional<ir::Function> fuse_loops(const Program& program, const ir::Function& function,
                                       const Borrows& borrows);

}  // namespace sublet::detail
