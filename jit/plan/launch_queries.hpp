#pragma once

#include "analysis/symbols.hpp"
#include "jit/plan/plan.hpp"

namespace sublet::detail {

/// Prepares what a launch must find out about a lowered function: which checks it needs, what it touches,
/// and what may be compiled in.
LaunchQueries make_queries(const Plan& plan, const Symbols& symbols, std::size_t decisions);

}  // namespace sublet::detail
