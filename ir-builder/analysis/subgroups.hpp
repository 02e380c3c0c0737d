// The rule for shuffles and ballots: every subgroup is whole, and its lanes reach each of them together.
#pragma once

#include "analysis/symbols.hpp"

namespace sublet::detail {

/// Throws a `BuildError` if the phase breaks it.
void check_subgroups(const Program& program, const Symbols& symbols, ir::Value phase);

}  // namespace sublet::detail
