#pragma once

#include "ir/program.hpp"

namespace sublet::detail {

/// The program's function, with the values of its Const parameters, in order, compiled in.
ir::Function bind_constants(const Program& program, std::span<const Bits> constants);

}  // namespace sublet::detail
