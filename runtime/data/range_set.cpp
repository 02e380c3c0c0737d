#include "runtime/data/range_set.hpp"

namespace sublet::detail {

RangeSet RangeSet::of(std::vector<ByteRange> ranges) {
  RangeSet set;
  set.ranges_ = std::move(ranges);
  std::ranges::sort(set.ranges_, {}, &ByteRange::begin);
  set.coalesce();
  return set;
}

void RangeSet::add(std::span<const ByteRange> ascending) {
  const auto added = ranges_.insert(ranges_.end(), ascending.begin(), ascending.end());
  std::ranges::inplace_merge(ranges_, added, {}, &ByteRange::begin);
  coalesce();
}

void RangeSet::remove(const RangeSet& other) { ranges_ = other.gaps(ranges_); }

void RangeSet::coalesce() {
  std::size_t kept = 0;
  for (const ByteRange range : ranges_) {
    if (kept != 0 && range.begin <= ranges_[kept - 1].end) {
      ranges_[kept - 1] = hull(ranges_[kept - 1], range);
    } else {
      ranges_[kept++] = range;
    }
  }
  ranges_.resize(kept);
}

void RangeSet::insert(ByteRange range) {
  const auto first = std::ranges::lower_bound(ranges_, range.begin, {}, &ByteRange::end);
  const auto last = std::ranges::upper_bound(ranges_, range.end, {}, &ByteRange::begin);
  if (first != last) range = hull(range, {first->begin, std::prev(last)->end});
  ranges_.insert(ranges_.erase(first, last), range);
}

void RangeSet::erase(ByteRange range) {
  const auto first = first_past(range.begin);
  const Position last = std::ranges::lower_bound(ranges_, range.end, {}, &ByteRange::begin);
  const ByteRange before{first->begin, range.begin}, after{range.end, std::prev(last)->end};
  auto position = ranges_.erase(first, last);
  if (!after.empty()) position = ranges_.insert(position, after);
  if (!before.empty()) ranges_.insert(position, before);
}

std::vector<ByteRange> RangeSet::within(std::span<const ByteRange> ranges) const {
  std::vector<ByteRange> parts;
  for (const ByteRange range : ranges) {
    for (auto held = first_past(range.begin); held != end() && overlap(*held, range); ++held)
      parts.push_back(intersection(*held, range));
  }
  return parts;
}

std::vector<ByteRange> RangeSet::gaps(std::span<const ByteRange> ranges) const {
  std::vector<ByteRange> parts;
  for (ByteRange range : ranges) {
    for (auto held = first_past(range.begin); held != end() && overlap(*held, range); ++held) {
      if (range.begin < held->begin) parts.push_back({range.begin, held->begin});
      range.begin = held->end;
    }
    if (!range.empty()) parts.push_back(range);
  }
  return parts;
}

}  // namespace sublet::detail
