// The IR as text, which parser.hpp reads back.
#pragma once

#include <string>

#include "ir/program.hpp"

namespace sublet::detail::ir {

/// A line with the kernel's signature, and then the function. It prints malformed functions too, since those
/// are the ones that most need reading.
std::string print(const Program& kernel, const Function& function, Level level);

/// The type that the operand at `position` is taken to have, if it is a leaf and the text gives none. `first`
/// is the type of the first operand.
Type implied_type(Opcode code, Type result, std::size_t position, std::size_t count, Type first);

}  // namespace sublet::detail::ir
