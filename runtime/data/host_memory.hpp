// The host's copy of a buffer, pinned once that pays.
#pragma once

#include <cstddef>
#include <span>

#include "runtime/data/range_set.hpp"
#include "runtime/gpu/context.hpp"

namespace sublet::detail {

class HostMemory {
 public:
  enum class Source : std::uint8_t {
    heap,
    heap_pages,  ///< whole pages of the heap, which can be pinned without their neighbours
    pages,       ///< mapped from the system; once pinned, they are pooled, since pinning is slow
    adopted,     ///< the application's
    passing,     ///< the application's, for one launch: not worth pinning, and perhaps read-only
  };

  HostMemory() = default;
  ~HostMemory() { release(); }
  HostMemory(const HostMemory&) = delete;
  HostMemory& operator=(const HostMemory&) = delete;

  /// Only the bytes in `zeros` are given a value.
  void allocate(std::size_t size, std::size_t alignment, const RangeSet& zeros);
  void borrow(std::span<std::byte> memory, Source source);
  /// No copy may be in flight.
  void release() noexcept;

  std::byte* data() const { return memory_.data() + offset_; }

  /// Pins the memory once enough of it has been copied. If that fails, copies are only slower.
  void prepare_copy(const GpuContext& gpu, std::size_t bytes);
  bool is_pinned() const { return pinned_by_ != nullptr && !pinned_by_->is_destroyed(); }
  /// Where a GPU's kernels find `data()`; null unless that GPU has pinned it.
  std::byte* mapped(const GpuContext& gpu);

 private:
  std::span<std::byte> memory_;
  std::size_t offset_ = 0;
  Source source_ = Source::heap;
  const GpuContext* pinned_by_ = nullptr;
  std::byte* mapped_ = nullptr;
  std::size_t bytes_copied_ = 0;
};

}  // namespace sublet::detail
