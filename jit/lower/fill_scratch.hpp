#pragma once

#include "ir/program.hpp"

namespace sublet::detail {

/// Scratch is a Local outside all parallel loops that such a loop writes, or that may be large. This clears
/// each with a parallel loop just before its first use, unless that use writes every element anyway.
ir::Function fill_scratch(const Program& program, ir::Function function);

}  // namespace sublet::detail
