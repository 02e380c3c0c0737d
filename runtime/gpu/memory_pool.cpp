#include "runtime/gpu/memory_pool.hpp"

#include <algorithm>
#include <bit>

namespace sublet::detail {

std::size_t pooled_size(std::size_t bytes) {
  constexpr std::size_t finest = 256, coarsest = std::size_t{2} << 20;
  const std::size_t step = std::clamp(std::bit_floor(bytes) / 16, finest, coarsest);
  return (bytes + step - 1) / step * step;
}

MemoryPool::MemoryPool(const GpuContext& gpu) : gpu_(gpu) {
  std::size_t total = 0;
  gpu.driver->device_memory(&total, gpu.ordinal);
  idle_limit_ = total / 16;
}

std::optional<MemoryPool::Block> MemoryPool::take(std::size_t bytes, std::size_t idle_allowed,
                                                  const GpuStream& user) {
  Block block{.size = pooled_size(bytes), .user = &user};
  const std::scoped_lock lock(mutex_);
  // Of equal blocks the first is the oldest, and the least likely to be still in use.
  for (auto [idle, end] = idle_.equal_range(block.size); idle != end; ++idle) {
    const Block& found = idle->second;
    // Another stream cannot be waited for, since the application may have destroyed it.
    if (found.user != &user && !found.user->has_passed(found.last_use)) continue;
    block.data = found.data;
    block.last_use = found.user == &user ? found.last_use : 0;
    idle_bytes_ -= block.size;
    idle_.erase(idle);
    return block;
  }

  trim_locked(idle_allowed);
  const OnGpu api(gpu_);
  driver::Result result = api->allocate.attempt(&block.data, block.size);
  if (result == driver::out_of_memory && !idle_.empty()) {
    trim_locked(0);
    result = api->allocate.attempt(&block.data, block.size);
  }
  if (result == driver::out_of_memory) return std::nullopt;
  api->allocate.check(result);
  return block;
}

void MemoryPool::give(const Block& block) {
  const std::scoped_lock lock(mutex_);
  idle_.emplace(block.size, block);
  idle_bytes_ += block.size;
  quietly([&] { trim_locked(idle_limit_); });
}

bool MemoryPool::trim(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  return trim_locked(bytes);
}

bool MemoryPool::trim_locked(std::size_t bytes) {
  if (idle_bytes_ <= bytes) return false;
  const OnGpu api(gpu_);
  while (idle_bytes_ > bytes) {
    const auto largest = std::prev(idle_.end());
    api->free(largest->second.data);  // which waits for the work that uses it
    idle_bytes_ -= largest->first;
    idle_.erase(largest);
  }
  return true;
}

}  // namespace sublet::detail
