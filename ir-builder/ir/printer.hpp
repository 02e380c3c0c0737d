#pragma once

#include <span>
#include <string>

#include "ir/ir.hpp"

namespace sublet::detail::ir {

/// The function as text, one operation a line. `parameters` names its `parameter`, `extent` and `buffer`
/// leaves; without names they are numbered. It holds no source lines.
std::string print(const Function& function, std::span<const std::string> parameters = {});

/// A value as C++ would print it.
std::string print(Type type, Bits bits);

}  // namespace sublet::detail::ir
