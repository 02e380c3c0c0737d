#pragma once

#include "analysis/symbols.hpp"
#include "jit/plan/plan.hpp"

namespace sublet::detail {

/// Fills a plan's stages, host program, launch tests and scratch layout from a lowered function.
void split_stages(const Symbols& symbols, std::vector<PendingTest> tests, Plan& plan);

}  // namespace sublet::detail
