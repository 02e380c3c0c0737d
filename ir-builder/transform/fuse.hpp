#pragma once

#include "program.hpp"

namespace sublet::detail {

/// Joins consecutive parallel loops over the same range wherever the joined body passes the borrow check
/// with no test at launch. The result is empty if there are none to join.
std::optional<ir::Function> fuse_loops(const Program& program, const ir::Function& function);

}  // namespace sublet::detail
