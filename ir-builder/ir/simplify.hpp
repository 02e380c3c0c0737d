#pragma once

#include "ir/builder.hpp"

namespace sublet::detail::ir {

/// A value that can stand for `op`, if there is a simpler one; `no_value` for a statement with no effect.
/// It may put the operands of `op` in their canonical order. Floating identities are left alone.
std::optional<Value> simplify(Builder& builder, Op& op);

}  // namespace sublet::detail::ir
