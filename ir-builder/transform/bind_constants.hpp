#pragma once

#include "program.hpp"

namespace sublet::detail {

/// The program's function, with the values of its Const parameters, in order, compiled in.
ir::Function bind_constants(const Program& program, std::span<const ir::Bits> constants);

}  // namespace sublet::detail
