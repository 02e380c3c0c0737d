// Where the elements of a tile lie: in which thread's registers, or at which byte of shared memory.
#pragma once

#include <algorithm>
#include <numeric>

#include "ir/matrix_instructions.hpp"
#include "jit/model/matrix_units.hpp"

namespace sublet::detail {

/// All the tiles of a loop share one, so elementwise work moves nothing. Each axis is cut into slabs, which
/// the subgroups on that side take in turn. An axis of extent 1 is held by every thread.
struct RegisterLayout {
  Pair<Dealing> dealings{};
  Pair<std::int64_t> subgroups{1, 1};

  std::int64_t per_slab(std::size_t axis) const { return slab / dealings[axis].lanes; }
  /// How many positions on an axis each thread holds.
  std::int64_t count(std::size_t axis, std::int64_t extent) const {
    return extent == 1 ? 1 : extent / subgroups[axis] / dealings[axis].lanes;
  }
  Pair<std::int64_t> counts(Pair<std::int64_t> extents) const {
    return {count(0, extents[0]), count(1, extents[1])};
  }
  /// From a thread's first position to its `k`th.
  std::int64_t distance(std::size_t axis, std::int64_t k) const {
    return k / per_slab(axis) * slab * subgroups[axis] + dealings[axis].of_register(k % per_slab(axis));
  }
};

/// The layout that the copy engine writes and wide products read. The tile's lines are cut into panels of up
/// to 128 bytes, and a panel holds its part of each line in turn. The line's number flips the order of its
/// chunks of 16 bytes, which spreads a column over all the banks.
struct SharedLayout {
  static constexpr std::int64_t chunk = 16, widest = 128;

  Pair<std::int64_t> extents{};
  Type type{};
  /// The one along which elements are neighbours.
  std::size_t axis = 1;
  /// Whether lines flip chunks two at a time first, as suits lanes that hold pairs of words. Hardware cannot
  /// read this form.
  bool flips_pairs = false;
  /// In the block's arena.
  std::int64_t start = 0;

  std::int64_t size() const { return std::max(1U, size_of(type)); }
  std::int64_t lines() const { return std::max(extents[1 - axis], slab); }
  std::int64_t line_bytes() const { return std::max(extents[axis], slab) * size(); }
  std::int64_t width() const { return std::gcd(line_bytes(), widest); }
  std::int64_t panel_bytes() const { return lines() * width(); }
  std::int64_t bytes() const {
    return (lines() * line_bytes() + ir::swizzle_period - 1) / ir::swizzle_period * ir::swizzle_period;
  }
  /// Where an element would lie if no chunk were flipped.
  std::int64_t unflipped(Pair<std::int64_t> at) const {
    const std::int64_t byte = at[axis] * size();
    return byte / width() * panel_bytes() + at[1 - axis] * width() + byte % width();
  }
};

}  // namespace sublet::detail
