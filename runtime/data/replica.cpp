#include "runtime/data/replica.hpp"

#include <cstring>

#include "runtime/gpu/gpu.hpp"
#include "runtime/process/timeline.hpp"

namespace sublet::detail {
namespace {

void for_each_copy(std::string_view direction, const Replica& replica, HostMemory& host,
                   std::span<const ByteRange> ranges, const Reason& reason,
                   FunctionRef<void(Gpu&, const Box&)> copy) {
  Gpu& gpu = *replica.device.gpu();
  for (const Box& box : gpu.copies_for(ranges)) {
    TimelineSpan span("transfer", direction, replica.device.name());
    span.note("bytes", box.bytes());
    span.note("reason", reason.cause);
    if (!reason.kernel.empty()) {
      span.note("kernel", reason.kernel);
      span.note("parameter", reason.parameter);
    }
    host.prepare_copy(gpu.context(), box.bytes());
    copy(gpu, box);
  }
}

/// A driver copies short rows to memory that is not pinned one by one. All that they span comes sooner.
void download_by_way_of_copy(Gpu& gpu, std::byte* host, const Replica& replica, const Box& box) {
  const std::size_t size = size_of(box.hull());
  const auto copy = std::make_unique_for_overwrite<std::byte[]>(size);
  gpu.download(copy.get(), replica.data + box.begin, {0, size}, replica.last_change);
  for (std::size_t plane = 0; plane < box.planes; ++plane) {
    for (std::size_t row = 0, at = plane * box.plane_pitch; row < box.rows; ++row, at += box.row_pitch)
      std::memcpy(host + box.begin + at, &copy[at], box.width);
  }
}

}  // namespace

void copy_to_device(Replica& replica, HostMemory& host, std::span<const ByteRange> ranges,
                    const Reason& reason) {
  for_each_copy("upload", replica, host, ranges, reason, [&](Gpu& gpu, const Box& box) {
    const Tick after = overlap(box.hull(), replica.busy) ? replica.last_use : 0;
    replica.last_upload = gpu.upload(replica.data, host.data(), box, after);
    replica.device.count_upload(box.bytes());
  });
}

Tick copy_from_peer(Replica& replica, const Replica& peer, std::span<const ByteRange> ranges,
                    const Reason& reason) {
  TimelineSpan span("transfer", "peer copy", replica.device.name());
  std::size_t bytes = 0;
  for (const ByteRange range : ranges) bytes += size_of(range);
  span.note("bytes", bytes);
  span.note("reason", reason.cause);
  span.note("from", peer.device.name());
  return replica.device.gpu()->copy_from(*peer.device.gpu(), replica.data, peer.data, ranges,
                                         peer.last_change);
}

void copy_to_host(Replica& replica, HostMemory& host, std::span<const ByteRange> ranges,
                  const Reason& reason) {
  for_each_copy("download", replica, host, ranges, reason, [&](Gpu& gpu, const Box& box) {
    constexpr std::size_t short_row = 2048;
    if (box.rows > 1 && !host.is_pinned() && size_of(box.hull()) / (box.rows * box.planes) < short_row) {
      download_by_way_of_copy(gpu, host.data(), replica, box);
    } else {
      gpu.download(host.data(), replica.data, box, replica.last_change);
    }
    replica.device.count_download(box.bytes());
  });
}

}  // namespace sublet::detail
