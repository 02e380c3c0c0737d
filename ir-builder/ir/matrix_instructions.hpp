// The immediates of the operations that drive matrix units.
#pragma once

#include <array>

#include "ir/ir.hpp"

namespace sublet::detail::ir {

/// Of an `mma` or a `wide_mma`. Their operands are the left factor, the right one and the sums. A factor in
/// registers is a list of words, or of doubles, and one in shared memory is a descriptor.
struct Product {
  /// Its place in `matrix_units()`.
  std::size_t unit = 0;
  /// For each factor of bytes.
  std::array<bool, 2> is_unsigned{};

  // The rest is for a `wide_mma`, which has 64 rows.
  std::int64_t columns = 0;
  /// For each factor: whether its neighbours in memory lie across the sum, and not along it.
  std::array<bool, 2> is_transposed{};
  /// Whether the left factor is in registers.
  bool is_held = false;
  /// Whether the sums start from 0, and so are no operands.
  bool is_fresh = false;

  static Product of(const Op& op) {
    return {op.immediate & 0xff,
            {op.is_marked(1 << 8), op.is_marked(1 << 9)},
            static_cast<std::int64_t>(op.immediate >> 16),
            {op.is_marked(1 << 10), op.is_marked(1 << 11)},
            op.is_marked(1 << 12),
            op.is_marked(1 << 13)};
  }
  Bits immediate() const {
    return unit | Bits{is_unsigned[0]} << 8 | Bits{is_unsigned[1]} << 9 | Bits{is_transposed[0]} << 10 |
           Bits{is_transposed[1]} << 11 | Bits{is_held} << 12 | Bits{is_fresh} << 13 |
           static_cast<Bits>(columns) << 16;
  }
};

/// Of a `tensor_map`: what one copy moves.
struct Box {
  Bits element_bytes = 0;
  /// The bytes of a row, which are swizzled; and how many rows, along which axis from the last.
  Bits width = 0, height = 0, axis = 0;
  bool rounds_to_tf32 = false;
  /// At the device level, its place in the entry's `tensors`.
  Bits number = 0;

  static Box of(const Op& op) {
    const Bits bits = op.immediate;
    return {bits & 0xff,       bits >> 8 & 0xff,      bits >> 16 & 0xffff,
            bits >> 32 & 0xff, (bits >> 40 & 1) != 0, bits >> 48};
  }
  Bits immediate() const {
    return element_bytes | width << 8 | height << 16 | axis << 32 | Bits{rounds_to_tf32} << 40 | number << 48;
  }
};

/// Swizzling repeats after this many bytes, so arrays that are swizzled start on a multiple of it.
inline constexpr std::int64_t swizzle_period = 1024;

}  // namespace sublet::detail::ir
