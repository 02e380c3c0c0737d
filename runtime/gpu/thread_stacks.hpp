// The memory behind `Local` arrays on an NVIDIA GPU.
//
// The driver keeps a stack for each thread that the GPU could run at once, as large as the hungriest kernel
// so far has needed: gigabytes, for a few kilobytes each. It would grow them in the middle of a launch, where
// no room can be made, and never shrink them. So Sublet does both.
#pragma once

#include <atomic>
#include <mutex>

#include "runtime/gpu/context.hpp"

namespace sublet::detail {

class ThreadStacks {
 public:
  explicit ThreadStacks(const GpuContext& gpu) : gpu_(gpu) {}

  /// All sizes are of one thread's stack.
  bool hold(std::size_t bytes) const { return bytes <= known_size_.load(std::memory_order_relaxed); }
  /// It may throw `OutOfMemory`.
  void grow(std::size_t bytes);
  /// Puts back the application's size, if they were grown for at most `bytes`. Returns whether it did.
  bool shrink(std::size_t bytes = SIZE_MAX);

 private:
  const GpuContext& gpu_;
  std::mutex mutex_;
  std::atomic<std::size_t> known_size_ = 0;
  /// What Sublet asked for, and the limit that it got; both 0 while the limit is the application's.
  std::size_t asked_ = 0, granted_ = 0;
  std::size_t application_size_ = 0;
};

}  // namespace sublet::detail
