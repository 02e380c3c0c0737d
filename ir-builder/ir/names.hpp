// The names of the enumerations that immediates hold.
#pragma once

#include "ir/ir.hpp"

namespace sublet::detail::ir {

std::string_view name_of(AtomicOp value);
std::string_view name_of(Reduction value);
std::string_view name_of(Space value);
std::string_view name_of(LoopKind value);

}  // namespace sublet::detail::ir
