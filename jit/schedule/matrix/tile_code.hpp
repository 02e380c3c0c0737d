// What all the code for a block's tiles is made of: a thread's places, and its accesses to shared memory.
#pragma once

#include "jit/schedule/grid.hpp"
#include "jit/schedule/matrix/layouts.hpp"

namespace sublet::detail {

/// A row and a column, each in two parts: the thread's own, as a uint32, and a constant. Within a slab, and
/// within 128 bytes, the parts are combined by exclusive or.
struct Spot {
  Pair<ir::Value> own{};
  Pair<std::int64_t> fixed{};
  /// A power of two that divides the own part, on the axis along which shared memory is contiguous.
  std::int64_t grain = 1;
};

/// One copy of a tile in shared memory.
struct SharedTile {
  SharedLayout layout;
  /// In bytes from the start of the arena, as a uint32.
  ir::Value base = ir::no_value;
};

class TileCode {
 public:
  /// Declares the arena, which holds all that tiles keep in shared memory.
  TileCode(ir::Builder& builder, const TargetInfo& given, const RegisterLayout& registers,
           std::int64_t arena_bytes);

  ir::Builder& b;
  const TargetInfo& target;
  const RegisterLayout& layout;
  Cooperation team;

  ir::Value word(std::int64_t number) { return b.constant(Type::u32, number); }
  /// The operation's results, which have these types.
  Values results(ir::Op op, std::span<const Type> types);

  // The thread's place among those that share an axis.
  ir::Value subgroup(std::size_t axis);
  ir::Value turn(const Dealing& dealing);
  /// Its first position on a side that the subgroups share.
  ir::Value first(std::size_t axis, const Dealing& dealing);
  /// Where the thread's element `k` of a tile lies, counting row by row.
  Spot spot_of(Pair<std::int64_t> extents, std::int64_t k);
  /// Whether no earlier thread holds the same elements of a tile.
  ir::Value is_first_holder(Pair<std::int64_t> extents);
  /// The row and the column, as indices.
  Values indices_of(const Spot& spot);

  /// A run of a tile's elements that the thread moves, if `exists` holds.
  struct Piece {
    Spot spot;
    ir::Value exists = ir::no_value;
  };
  /// Deals all runs along an axis to the block's threads, so that neighbouring threads take neighbouring
  /// runs.
  std::vector<Piece> deal(Pair<std::int64_t> extents, std::size_t axis, std::int64_t run);

  SharedTile at_start(const SharedLayout& place) { return {place, word(place.start)}; }
  /// As the instructions take it.
  ir::Value address(ir::Value byte) { return b.add(byte, arena_address_); }
  ir::Value address(const SharedTile& tile, const Spot& spot);
  /// An access of `type`, which may cover several elements.
  ir::Value load(const SharedTile& tile, const Spot& spot, Type type, ir::Value enabled = ir::no_value);
  void store(const SharedTile& tile, const Spot& spot, ir::Value value);
  /// Stores neighbours, in whole words where they fill some.
  void store_run(const SharedTile& tile, Spot spot, std::span<const ir::Value> values);
  /// Copies a tile from registers.
  void spill(const SharedTile& tile, const Values& elements);

  /// The word that holds these narrow values, with the first lowest.
  ir::Value pack(std::span<const ir::Value> values);
  /// The same value, rounded by one instruction if it is a rounding and the target has one.
  ir::Value rounded_quickly(ir::Value value);

 private:
  struct Byte {
    /// A multiple of `grain`, and a constant to add to it.
    ir::Value own = ir::no_value;
    std::int64_t grain = 1, rest = 0;
  };
  Byte byte_of(const SharedTile& tile, const Spot& spot);
  ir::Value offset_of(const SharedTile& tile, const Spot& spot, Type type);
  ir::Value place(const SharedLayout& tile, Pair<ir::Value> at);
  std::optional<ir::Value> round_pair(ir::Value low, ir::Value high);

  ir::Value arena_, arena_address_;
};

}  // namespace sublet::detail
