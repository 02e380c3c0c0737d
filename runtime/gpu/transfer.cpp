#include "runtime/gpu/transfer.hpp"

#include <algorithm>
#include <utility>

namespace sublet::detail {
namespace {

std::pair<Box, Box> halves_of(const Box& box) {
  Box first = box, second = box;
  const auto split = [&](std::size_t Box::* count, std::size_t pitch) {
    first.*count /= 2;
    second.*count -= first.*count;
    second.begin += first.*count * pitch;
  };
  if (box.planes > 1) {
    split(&Box::planes, box.plane_pitch);
  } else if (box.rows > 1) {
    split(&Box::rows, box.row_pitch);
  } else {
    split(&Box::width, 1);
  }
  return {first, second};
}

}  // namespace

void queue_transfer(const OnGpu& api, CopyDirection direction, std::byte* to, const std::byte* from,
                    const Box& box, driver::Stream stream) {
  using driver::cuda::BoxCopy;
  // Drivers refuse a copy that starts in pinned memory and runs past its end. Halving finds that end.
  const auto copy = [&](const auto& call, auto... arguments) {
    const driver::Result result = call.attempt(arguments..., stream);
    if (result != driver::invalid_value || box.bytes() == 1) return call.check(result);
    const auto [first, second] = halves_of(box);
    queue_transfer(api, direction, to, from, first, stream);
    queue_transfer(api, direction, to, from, second, stream);
  };

  const bool up = direction == CopyDirection::upload;
  std::byte* const target = to + box.begin;
  const std::byte* const source = from + box.begin;
  if (box.rows == 1) {
    copy(up ? api->upload : api->download, target, source, box.width);
  } else if (api.vendor() == Vendor::amd) {
    copy(api->copy_rows, target, box.row_pitch, source, box.row_pitch, box.width, box.rows,
         up ? driver::hip::host_to_device : driver::hip::device_to_host);
  } else {
    const auto side = [&](const std::byte* data, bool in_host) {
      return BoxCopy::Side{.memory = in_host ? BoxCopy::in_host : BoxCopy::in_device,
                           .host = data,
                           .device = data,
                           .row_pitch = box.row_pitch,
                           .plane_rows = std::max(box.plane_pitch / box.row_pitch, box.rows)};
    };
    const BoxCopy planes{side(source, up), side(target, !up), box.width, box.rows, box.planes};
    copy(api->copy_box, &planes);
  }
}

}  // namespace sublet::detail
