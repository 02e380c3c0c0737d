#pragma once

#include "ir/ir.hpp"
#include "support/hash.hpp"

namespace sublet::detail::ir {

/// Adds the function's structure, types and immediates. Sites, operations that the body does not reach, and
/// the numbers that values happen to have make no difference.
void add_to(Hasher& hasher, const Function& function);

}  // namespace sublet::detail::ir
