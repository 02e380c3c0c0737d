// A schedule with nothing left open, fitted to one loop.
#pragma once

#include <sublet/schedule.hpp>

namespace sublet::detail {

using Extents = std::vector<std::int64_t>;

struct LoopSchedule {
  /// What the threads of a block have in common.
  enum class Kind : std::uint8_t {
    items,     ///< nothing: each has items of its own
    teams,     ///< several share the inner loops of one item
    tiles,     ///< they load the operands of an inner loop for one another
    matrices,  ///< the same, and the matrix units multiply those
  };

  Kind kind = Kind::items;
  /// The loop's axes in the order that the lists below follow. Its length tells which form of the loop is
  /// meant.
  Extents order{};
  /// Threads for each axis, or the items of a block on the CPU and under `matrices`; empty if `threads` are
  /// spread over all axes in row-major order.
  Extents block{};
  std::int64_t threads = 1;
  Extents items{};
  Layout layout = Layout::adjacent;
  /// Whether small arrays are copied to shared memory.
  bool stages_arrays = false;
  /// On the CPU, the neighbours on the last axis that go through an item's code as one vector.
  std::int64_t lanes = 1;
  /// The threads of a block that share an item, and the blocks that do.
  std::int64_t team = 1, parts = 1;
  /// The runs of rounds that a member of a team takes at once, or the rounds that a tile holds.
  std::int64_t depth = 1;
  /// How many rounds of operands a pipeline of tiles holds; or 0, for as many as suit.
  std::int64_t stages = 0;
  /// Of other innermost loops; and the most rounds that a loop may have to be unrolled whole.
  std::int64_t unroll = 1, whole_unroll = 0;

  auto operator<=>(const LoopSchedule&) const = default;
};

inline std::int64_t volume(const Extents& extents) {
  std::int64_t product = 1;
  for (const std::int64_t extent : extents) product *= extent;
  return product;
}

}  // namespace sublet::detail
