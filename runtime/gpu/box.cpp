#include "runtime/gpu/box.hpp"

#include <algorithm>
#include <limits>
#include <tuple>

namespace sublet::detail {
namespace {

constexpr std::size_t largest_pitch = std::numeric_limits<std::int32_t>::max();

/// In bytes that could be copied instead. On an H100 a row takes up to 2 ns, and a copy that is waited for
/// about 10 µs.
constexpr std::size_t row_cost = 128, box_cost = std::size_t{512} << 10;

auto shape_of(const Box& box) { return std::tuple(box.width, box.rows, box.row_pitch); }

/// Adds one to a series, if `offset` is where the next would start.
bool extend(std::size_t& count, std::size_t& pitch, std::size_t offset) {
  if (count == 1 ? offset > largest_pitch : offset != count * pitch) return false;
  pitch = offset / count++;
  return true;
}

/// `next` has one plane.
bool absorb(Box& box, const Box& next, Planes planes) {
  if (next.width != box.width || next.begin < box.hull().end) return false;
  const std::size_t offset = next.begin - box.begin;
  if (next.rows == 1) return box.planes == 1 && extend(box.rows, box.row_pitch, offset);
  return planes == Planes::many && shape_of(next) == shape_of(box) && offset % box.row_pitch == 0 &&
         extend(box.planes, box.plane_pitch, offset);
}

void append(std::vector<Box>& boxes, const Box& next, Planes planes) {
  if (boxes.empty() || !absorb(boxes.back(), next, planes)) boxes.push_back(next);
}

}  // namespace

std::vector<Box> boxes_of(std::span<const ByteRange> ranges, Planes planes) {
  std::vector<Box> flat, boxes;
  for (const ByteRange range : ranges) append(flat, {range.begin, range.end - range.begin}, planes);
  // Shapes may take turns, as the gaps between a mesh's rows do with those between its planes.
  std::ranges::stable_sort(flat, {}, shape_of);
  for (const Box& box : flat) append(boxes, box, planes);
  return boxes;
}

bool is_affordable(std::span<const Box> boxes, std::size_t allowance) {
  std::size_t cost = 0;
  for (const Box& box : boxes) cost += box_cost + box.rows * box.planes * row_cost;
  return cost <= box_cost + row_cost + allowance;
}

std::size_t most_rows(std::size_t allowance) { return 1 + allowance / row_cost; }

}  // namespace sublet::detail
