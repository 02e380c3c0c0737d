// Tests index lists on the device, with stages that are scheduled and compiled like the kernel's own.
#pragma once

#include "jit/plan/plan.hpp"

namespace sublet::detail {

/// Appends two stages for each test of a list, and fills in the rest of its `LaunchTest::OnDevice`.
void add_list_stages(Plan& plan);

/// Makes a specialized stage read the verdict on each of its lists. For a bad one it reports the fault, and
/// writes nothing through the list.
ir::Function obey_verdicts(const Plan& plan, std::size_t stage, ir::Function function);

}  // namespace sublet::detail
