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

std::optional<MemoryPool::Block> MemoryPool::take(std::size_t bytes, std::size_t idle_allowed) {
  Block block{.size = pooled_size(bytes)};
  const std::scoped_lock lock(mutex_);
  // Of equal blocks the first is the oldest, and the least likely to be still in use.
  if (const auto found = idle_.lower_bound(block.size); found != idle_.end() && found->first == block.size) {
    idle_bytes_ -= block.size;
    return idle_.extract(found).mapped();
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

void MemoryPool::trim(std::size_t bytes) {
  const std::scoped_lock lock(mutex_);
  trim_locked(bytes);
}

void MemoryPool::trim_locked(std::size_t bytes) {
  if (idle_bytes_ <= bytes) return;
  const OnGpu api(gpu_);
  api->device_synchronize();
  while (idle_bytes_ > bytes) {
    const auto largest = std::prev(idle_.end());
    api->free(largest->second.data);
    idle_bytes_ -= largest->first;
    idle_.erase(largest);
  }
}

}  // namespace sublet::detail
