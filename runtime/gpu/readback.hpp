// Fetches small results, such as a sum that the host waits for.
//
// A copy engine takes about 10 µs to get going behind a kernel. Another kernel, which writes into pinned host
// memory, takes a third of that. It has to be compiled, so it comes into use only once results prove
// frequent.
#pragma once

#include <mutex>
#include <span>

#include "executable/target_info.hpp"
#include "runtime/gpu/gpu_stream.hpp"

namespace sublet::detail {

class Readback {
 public:
  static constexpr std::size_t most_bytes = 1024;

  /// Both must outlive it.
  Readback(const GpuContext& gpu, const TargetInfo& target);

  /// Copies behind all that is in the stream, and waits.
  void fetch(std::span<std::byte> host, const std::byte* from, GpuStream& stream);

 private:
  bool can_overlap() const;
  void load(const OnGpu& api);

  const GpuContext& gpu_;
  const TargetInfo& target_;
  std::mutex mutex_;
  /// One piece of pinned memory, as the host and the GPU address it.
  std::byte *staging_ = nullptr, *mapped_ = nullptr;
  std::uint64_t fetches_ = 0;
  driver::Module module_ = nullptr;
  driver::Function kernel_ = nullptr;
};

}  // namespace sublet::detail
