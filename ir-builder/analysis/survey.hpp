#pragma once

#include "analysis/symbols.hpp"
#include "plan/parts.hpp"

namespace sublet::detail {

/// Prepares what a launch must find out about a lowered function: which checks it needs, what it touches,
/// and what may be compiled in.
Survey survey(const Plan::Parts& parts, const Symbols& symbols, std::size_t decisions);

}  // namespace sublet::detail
