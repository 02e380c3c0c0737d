#pragma once

#include <algorithm>
#include <cstddef>

namespace sublet::detail {

/// Bytes of an argument or a storage, counted from its start.
struct ByteRange {
  std::size_t begin = 0, end = 0;

  bool empty() const { return begin >= end; }
  bool operator==(const ByteRange&) const = default;
};

inline ByteRange intersection(ByteRange a, ByteRange b) {
  return {std::max(a.begin, b.begin), std::min(a.end, b.end)};
}
inline bool overlap(ByteRange a, ByteRange b) { return !intersection(a, b).empty(); }
inline std::size_t size_of(ByteRange range) { return range.empty() ? 0 : range.end - range.begin; }
inline ByteRange hull(ByteRange a, ByteRange b) {
  if (a.empty()) return b;
  if (b.empty()) return a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

}  // namespace sublet::detail
