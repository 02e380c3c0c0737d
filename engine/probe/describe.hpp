// What can be said of a variant without running it.
#pragma once

#include <sublet/detail/probe.hpp>

#include "jit/model/setting.hpp"

namespace sublet::detail {

/// Fills the profile's stages, one for each of the plan's own, and its checks and strides.
void describe_variant(const Setting& setting, const Schedule& schedule, Profile& profile);

}  // namespace sublet::detail
