#include "runtime/data/range_set.hpp"

namespace sublet::detail {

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

std::vector<ByteRange> RangeSet::within(ByteRange range) const {
  std::vector<ByteRange> parts;
  for (auto held = first_past(range.begin); held != end() && overlap(*held, range); ++held) {
    parts.push_back(intersection(*held, range));
  }
  return parts;
}

std::vector<ByteRange> RangeSet::gaps(ByteRange range) const {
  std::vector<ByteRange> parts;
  for (const ByteRange held : within(range)) {
    if (range.begin < held.begin) parts.push_back({range.begin, held.begin});
    range.begin = held.end;
  }
  if (!range.empty()) parts.push_back(range);
  return parts;
}

}  // namespace sublet::detail
