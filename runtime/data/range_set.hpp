// Sets of bytes.
#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "executable/byte_range.hpp"

namespace sublet::detail {

/// Held as ascending ranges that do not touch. Adding or removing a range allocates nothing if that
/// changes nothing.
class RangeSet {
 public:
  RangeSet() = default;
  explicit RangeSet(ByteRange range) { add(range); }
  /// The ranges may touch and overlap. None may be empty.
  static RangeSet of(std::vector<ByteRange> ranges);

  auto begin() const { return ranges_.begin(); }
  auto end() const { return ranges_.end(); }
  bool empty() const { return ranges_.empty(); }

  bool contains(ByteRange range) const {
    if (range.empty()) return true;
    const auto found = first_past(range.begin);
    return found != end() && found->begin <= range.begin && range.end <= found->end;
  }
  bool meets(ByteRange range) const {
    const auto found = first_past(range.begin);
    return found != end() && overlap(*found, range);
  }

  void add(ByteRange range) {
    if (!contains(range)) insert(range);
  }
  void remove(ByteRange range) {
    if (meets(range)) erase(range);
  }
  /// One range at a time, these would take quadratic time.
  void add(std::span<const ByteRange> ascending);
  void remove(const RangeSet& other);
  void clear() { ranges_.clear(); }

  /// The parts of the ranges that are in the set, and those that are not.
  std::vector<ByteRange> within(std::span<const ByteRange> ranges) const;
  std::vector<ByteRange> gaps(std::span<const ByteRange> ranges) const;
  std::vector<ByteRange> within(ByteRange range) const { return within(std::span(&range, 1)); }
  std::vector<ByteRange> gaps(ByteRange range) const { return gaps(std::span(&range, 1)); }

 private:
  using Position = std::vector<ByteRange>::const_iterator;

  Position first_past(std::size_t byte) const {
    return std::ranges::upper_bound(ranges_, byte, {}, &ByteRange::end);
  }
  void insert(ByteRange range);
  void erase(ByteRange range);
  /// Joins what touches, in ranges that are in order of their starts.
  void coalesce();

  std::vector<ByteRange> ranges_;
};

}  // namespace sublet::detail
