#pragma once

#include "ir/ir.hpp"

namespace sublet::detail {

/// Drops what no statement needs, unread variables and reducers included, and orders the operations between
/// two statements by first use. The result does not depend on the order in which C++ evaluated operands.
ir::Function canonicalize(const ir::Function& function);

}  // namespace sublet::detail
