// Copies between the host and a GPU.
#pragma once

#include "runtime/gpu/box.hpp"
#include "runtime/gpu/context.hpp"

namespace sublet::detail {

enum class CopyDirection : std::uint8_t { upload, download };

/// The box counts from both addresses alike. Any part of the host's memory may be pinned, by anyone.
void queue_transfer(const OnGpu& api, CopyDirection direction, std::byte* to, const std::byte* from,
                    const Box& box, driver::Stream stream);

}  // namespace sublet::detail
