#pragma once

#include "analysis/symbols.hpp"
#include "plan/parts.hpp"

namespace sublet::detail {

/// Fills a plan's stages, host program, launch tests and scratch layout from a lowered function.
void split_stages(const Symbols& symbols, std::vector<LaunchTest> tests, Plan::Parts& parts);

}  // namespace sublet::detail
