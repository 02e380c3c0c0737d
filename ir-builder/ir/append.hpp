#pragma once

#include "ir/ir.hpp"

namespace sublet::detail::ir {

/// Numbers the operations of `from` after those of `to`, and adds them to it. Returns their body, which is
/// not yet part of that of `to`. So one `Rewriter` can make a function from several.
Block append(Function& to, const Function& from);

}  // namespace sublet::detail::ir
