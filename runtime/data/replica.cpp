#include "runtime/data/replica.hpp"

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

}  // namespace

void copy_to_device(Replica& replica, HostMemory& host, std::span<const ByteRange> ranges,
                    const Reason& reason) {
  for_each_copy("upload", replica, host, ranges, reason, [&](Gpu& gpu, const Box& box) {
    const Tick after = overlap(box.hull(), replica.busy) ? replica.last_use : 0;
    replica.last_upload = gpu.upload(replica.data, host.data(), box, after);
    replica.device.count_upload(box.bytes());
  });
}

void copy_to_host(Replica& replica, HostMemory& host, std::span<const ByteRange> ranges,
                  const Reason& reason) {
  for_each_copy("download", replica, host, ranges, reason, [&](Gpu& gpu, const Box& box) {
    gpu.download(host.data(), replica.data, box, replica.last_write);
    replica.device.count_download(box.bytes());
  });
}

}  // namespace sublet::detail
