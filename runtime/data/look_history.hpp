#pragma once

#include <utility>

#include "runtime/backend/backend.hpp"
#include "runtime/data/range_set.hpp"

namespace sublet::detail {

/// What the host has borrowed of a replica, after each of the latest writes that it came back for.
class LookHistory {
 public:
  /// Starts a new period, if there has been a write since the last call. A range that was expected in one
  /// period and not looked at is expected no more.
  void advance(Tick last_write) {
    if (std::exchange(as_of_, last_write) == last_write) return;
    expected_ = RangeSet::of(previous_.within(present_));
    std::swap(previous_, present_);
    present_.clear();
  }
  void note(ByteRange range) {
    constexpr std::ptrdiff_t most_ranges = 32;
    if (present_.end() - present_.begin() < most_ranges) present_.add(range);
  }

  /// Whether the range was looked at in the period before too.
  bool has_repeated(ByteRange range) const { return previous_.contains(range); }
  /// What was looked at in both of the two periods before this one.
  const RangeSet& expected() const { return expected_; }

 private:
  Tick as_of_ = 0;
  RangeSet present_, previous_, expected_;
};

}  // namespace sublet::detail
