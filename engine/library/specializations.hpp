// Which variants a library keeps of a plan.
#pragma once

#include "executable/launch_plan.hpp"

namespace sublet::detail {

/// From the fastest to the most general. Together they cover every launch of the plan.
std::vector<Specialization> general_specializations(const LaunchPlan& plan);

/// That of a launch whose lists may hold anything. Throws what the launch would.
Specialization typical_specialization(const LaunchPlan& plan, std::span<const Input> inputs);

}  // namespace sublet::detail
