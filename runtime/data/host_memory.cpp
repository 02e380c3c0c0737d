#include "runtime/data/host_memory.hpp"

#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <mutex>
#include <optional>
#include <sublet/error.hpp>
#include <utility>

#include "runtime/gpu/memory_pool.hpp"

namespace sublet::detail {
namespace {

/// Below this, the driver's own staging is as fast as pinning.
constexpr std::size_t smallest_pinned = std::size_t{256} << 10;
/// From here on it still spares a batch of copies its staging, for a buffer that moves again and again.
constexpr std::size_t smallest_mapped = std::size_t{32} << 10;
constexpr std::size_t cache_line = 64;

std::size_t page_size() { return static_cast<std::size_t>(sysconf(_SC_PAGESIZE)); }

/// Arrays that a loop streams together evict each other from the CPU's cache if their addresses differ only
/// in high bits, as those of equal mappings do. So each starts at another page and line of its mapping.
constexpr std::size_t staggers = 16, stagger_step = 4096 + 4 * cache_line;

std::size_t next_stagger(std::size_t alignment) {
  static std::atomic<std::size_t> turn;
  return turn++ % staggers * stagger_step / alignment * alignment;
}

struct PinnedPages {
  std::span<std::byte> memory;
  const GpuContext* gpu;
};

void unpin(const GpuContext& gpu, std::byte* memory) {
  if (!gpu.is_destroyed()) {
    OnGpu(gpu)->host_unregister(memory);
  } else if (gpu.driver.vendor() == Vendor::amd) {
    gpu.driver->host_unregister.attempt(memory);  // CUDA's pins end with their context, and HIP's need not
  }
}

/// CUDA refuses to pin memory twice. Some versions of HIP agree to, and then forget the application's pin.
bool is_pinned_by_application(const OnGpu& api, const std::byte* memory) {
  std::uint64_t id = 0;
  return api.vendor() == Vendor::amd &&
         api->pointer_attribute.attempt(&id, driver::allocation_id, memory) == driver::success;
}

class PinnedPool {
 public:
  /// Never destroyed, since buffers may be globals.
  static PinnedPool& instance() {
    static auto& pool = *new PinnedPool;
    return pool;
  }

  std::optional<PinnedPages> take(std::size_t size) {
    const std::scoped_lock lock(mutex_);
    const auto found =
        std::ranges::find(idle_, size, [](const PinnedPages& idle) { return idle.memory.size(); });
    if (found == idle_.end()) return std::nullopt;
    const PinnedPages pages = *found;
    idle_.erase(found);
    idle_bytes_ -= size;
    return pages;
  }

  void give(const PinnedPages& pages) {
    const std::scoped_lock lock(mutex_);
    idle_.push_back(pages);
    idle_bytes_ += pages.memory.size();
    while (idle_bytes_ > limit_) {
      const auto [memory, gpu] = idle_.front();
      unpin(*gpu, memory.data());
      munmap(memory.data(), memory.size());
      idle_bytes_ -= memory.size();
      idle_.pop_front();
    }
  }

 private:
  std::mutex mutex_;
  std::deque<PinnedPages> idle_;
  std::size_t idle_bytes_ = 0;
  std::size_t limit_ =
      std::min(std::size_t{1} << 30, static_cast<std::size_t>(sysconf(_SC_PHYS_PAGES)) * page_size() / 16);
};

[[noreturn]] void throw_exhausted(std::size_t size) {
  throw DeviceError(fmt::format("DeviceError: the host has no memory for a buffer of {} bytes", size));
}

std::span<std::byte> take_from_heap(std::size_t size, std::size_t alignment) {
  void* block = nullptr;
  if (posix_memalign(&block, alignment, std::max<std::size_t>(size, 1)) != 0) throw_exhausted(size);
  return {static_cast<std::byte*>(block), size};
}

}  // namespace

void HostMemory::allocate(std::size_t size, std::size_t alignment, const RangeSet& zeros) {
  if (size >= smallest_pinned && alignment <= page_size()) {
    source_ = Source::pages;
    offset_ = next_stagger(alignment);
    const std::size_t rounded = pooled_size(size + staggers * stagger_step);
    const auto pooled = drivers_usable() ? PinnedPool::instance().take(rounded) : std::nullopt;
    if (!pooled) {
      void* pages = mmap(nullptr, rounded, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
      if (pages == MAP_FAILED) throw_exhausted(size);
      madvise(pages, rounded, MADV_HUGEPAGE);  // fewer pages to fault in and to pin
      memory_ = {static_cast<std::byte*>(pages), rounded};
      return;  // new pages are zeros already
    }
    memory_ = pooled->memory;
    pinned_by_ = pooled->gpu;
  } else if (size >= smallest_mapped && alignment <= page_size()) {
    source_ = Source::heap_pages;
    offset_ = next_stagger(alignment) % page_size();
    memory_ = take_from_heap((offset_ + size + page_size() - 1) / page_size() * page_size(), page_size());
  } else {
    source_ = Source::heap;
    memory_ = take_from_heap(size, std::max(alignment, cache_line));
  }
  for (const ByteRange range : zeros) std::memset(data() + range.begin, 0, size_of(range));
}

void HostMemory::borrow(std::span<std::byte> memory, Source source) {
  memory_ = memory;
  source_ = source;
}

void HostMemory::release() noexcept {
  const std::span memory = std::exchange(memory_, {});
  const GpuContext* gpu = std::exchange(pinned_by_, nullptr);
  offset_ = 0;
  mapped_ = nullptr;
  if (memory.data() == nullptr) return;
  if (source_ == Source::heap || source_ == Source::heap_pages) {
    if (gpu != nullptr && drivers_usable()) quietly([&] { unpin(*gpu, memory.data()); });
    std::free(memory.data());
  } else if (gpu == nullptr) {
    if (source_ == Source::pages) munmap(memory.data(), memory.size());
  } else if (drivers_usable()) {
    quietly([&] {
      if (source_ == Source::pages) {
        PinnedPool::instance().give({memory, gpu});
      } else {
        unpin(*gpu, memory.data());
      }
    });
  }
}

void HostMemory::prepare_copy(const GpuContext& gpu, std::size_t bytes) {
  if (pinned_by_ != nullptr && pinned_by_->is_destroyed()) {
    unpin(*std::exchange(pinned_by_, nullptr), memory_.data());
    mapped_ = nullptr;
    bytes_copied_ = 0;
  }
  const bool is_small = source_ == Source::heap_pages;
  const bool pinnable = is_small || source_ == Source::pages ||
                        (source_ == Source::adopted && memory_.size() >= smallest_pinned);
  if (pinned_by_ != nullptr || !pinnable) return;
  // Pinning costs about as much as one slow copy of everything, so a look at a few elements does not pin. For
  // a small buffer it costs as much as several.
  const std::size_t threshold = is_small ? 4 * memory_.size() : memory_.size() / 8;
  const std::size_t before = std::exchange(bytes_copied_, bytes_copied_ + bytes);
  if (before >= threshold || bytes_copied_ < threshold) return;
  const OnGpu api(gpu);
  if (source_ == Source::adopted && is_pinned_by_application(api, memory_.data())) return;
  if (api->host_register.attempt(memory_.data(), memory_.size(),
                                 driver::host_portable | driver::host_mapped) == driver::success) {
    pinned_by_ = &gpu;
  }
}

std::byte* HostMemory::mapped(const GpuContext& gpu) {
  if (pinned_by_ != &gpu) return nullptr;
  if (mapped_ == nullptr && OnGpu(gpu)->host_map.attempt(&mapped_, memory_.data(), 0) != driver::success)
    return mapped_ = nullptr;
  return mapped_ + offset_;
}

}  // namespace sublet::detail
