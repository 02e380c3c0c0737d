// Device memory that is reused in stream order, since the driver's own calls wait for the whole device.
#pragma once

#include <map>
#include <mutex>
#include <optional>

#include "runtime/gpu/gpu_stream.hpp"

namespace sublet::detail {

/// One serves all the streams of a context.
class MemoryPool {
 public:
  struct Block {
    std::byte* data = nullptr;
    std::size_t size = 0;
    /// In the compute stream `user`. Work in another stream must wait for it.
    Tick last_use = 0;
    const GpuStream* user = nullptr;
  };

  explicit MemoryPool(const GpuContext& gpu);

  /// Nothing, if the device is full. Idle blocks past `idle_allowed` bytes are freed before it grows.
  std::optional<Block> take(std::size_t bytes, std::size_t idle_allowed, const GpuStream& user);
  void give(const Block& block);
  /// Frees idle blocks, the largest first, until at most `bytes` are left. Returns whether it freed any.
  bool trim(std::size_t bytes);

 private:
  bool trim_locked(std::size_t bytes);

  const GpuContext& gpu_;
  std::mutex mutex_;
  std::multimap<std::size_t, Block> idle_;
  std::size_t idle_bytes_ = 0;
  /// The rest of the application needs memory too.
  std::size_t idle_limit_ = 0;
};

/// Rounds a size up by at most a sixteenth, so that buffers of about the same size share blocks.
std::size_t pooled_size(std::size_t bytes);

}  // namespace sublet::detail
