#pragma once

#include <array>
#include <cstddef>
#include <memory_resource>

namespace sublet::detail {

/// Room on the stack for a launch's temporaries. Only a large kernel spills to the heap.
class StackMemory {
 public:
  std::pmr::memory_resource* resource() { return &resource_; }

 private:
  std::array<std::byte, std::size_t{32} * 1024> bytes_;
  std::pmr::monotonic_buffer_resource resource_{bytes_.data(), bytes_.size()};
};

}  // namespace sublet::detail
