// Equally spaced ranges of bytes, which a driver moves in one copy.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "executable/byte_range.hpp"

namespace sublet::detail {

/// Planes of rows of `width` bytes. A pitch is the distance between two starts, and is 0 for a single one.
struct Box {
  std::size_t begin = 0, width = 0;
  std::size_t rows = 1, row_pitch = 0;
  /// The pitch of planes is a multiple of that of rows.
  std::size_t planes = 1, plane_pitch = 0;

  std::size_t bytes() const { return width * rows * planes; }
  ByteRange hull() const {
    return {begin, begin + (planes - 1) * plane_pitch + (rows - 1) * row_pitch + width};
  }
};

enum class Planes : std::uint8_t { one, many };

/// Few boxes that hold exactly these ranges, which must ascend and be apart.
std::vector<Box> boxes_of(std::span<const ByteRange> ranges, Planes planes);

/// Whether copying the boxes costs no more than one copy of pinned memory, plus `allowance` bytes of it.
bool is_affordable(std::span<const Box> boxes, std::size_t allowance);
/// More rows than this are never affordable.
std::size_t most_rows(std::size_t allowance);

}  // namespace sublet::detail
