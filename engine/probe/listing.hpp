#pragma once

#include <sublet/detail/probe.hpp>

#include "jit/model/setting.hpp"

namespace sublet::detail {

/// The code of a variant, with the C++ line of each part.
Profile::Code list_with_lines(const Setting& setting, const Schedule& schedule);

}  // namespace sublet::detail
