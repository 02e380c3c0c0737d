// Makes one kernel of several launches, for the runtime's graphs.
#pragma once

#include "runtime/graph/combiner.hpp"

namespace sublet::detail {

std::shared_ptr<Combiner> make_kernel_combiner(DeviceState& device);

}  // namespace sublet::detail
