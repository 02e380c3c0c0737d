// What the runtime does with a `Part`, beyond the calls that the public headers make.
#pragma once

#include <sublet/detail/storage.hpp>

namespace sublet::detail {

class DeviceState;

/// A vector or a span that is the argument of a launch.
Part pass_through(std::span<std::byte> host);
/// Zeros for a plan's own use.
Part allocate_scratch(std::size_t bytes);
void prefetch(const Part& part, DeviceState& device);

}  // namespace sublet::detail
