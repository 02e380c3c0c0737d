#pragma once

#include "executable/target_info.hpp"
#include "ir/program.hpp"

namespace sublet::detail {

/// The program's function, with the values of its Const parameters, in order, and the kind of target compiled
/// in.
ir::Function bind_constants(const Program& program, std::span<const Bits> constants, TargetInfo::Kind kind);

}  // namespace sublet::detail
