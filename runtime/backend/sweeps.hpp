#pragma once

#include "executable/executable.hpp"

namespace sublet::detail {

/// Has kernels take turns in direction, so that each starts on the data that the last one left in the cache.
class Sweeps {
 public:
  /// The value of `fixed_register::direction` for the next entry, which then notes how it ran.
  std::int64_t direction() const { return ended_at_the_end_ ? -1 : 1; }
  void note(const EntryLayout& entry, std::int64_t blocks) {
    // A small grid leaves the cache much as it was.
    constexpr std::int64_t small_grid = 32;
    if (blocks > small_grid) ended_at_the_end_ = !(entry.reversible && ended_at_the_end_);
  }

 private:
  bool ended_at_the_end_ = false;
};

}  // namespace sublet::detail
