#pragma once

#include "jit/plan/placement.hpp"
#include "jit/plan/plan.hpp"

namespace sublet::detail {

/// Fills a plan's stages, host program, launch tests and scratch layout from a lowered function. For the
/// device to steer, the function must come from `steer_on_device`.
void split_stages(const Symbols& symbols, std::vector<PendingTest> tests, Plan& plan,
                  Steering steering = Steering::host);

}  // namespace sublet::detail
