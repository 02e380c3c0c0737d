// Tiles. A tile is an array of a group, and each operation on tiles is a phase that spells out its meaning in
// plain loops. So the borrow check, the CPU and the interpreter need know nothing of them. The phase's mark
// promises a shape, which lets a GPU keep tiles in registers and multiply them on its matrix units.
#pragma once

#include "ir/ir.hpp"

namespace sublet::detail::ir {

/// Each runs over the rows and columns of one tile.
enum class TileStep : std::uint8_t {
  none,
  /// It ends by storing each element of the tile, and has no other effect but faults.
  map,
  /// Each element is a third tile's, or 0, plus the products of a row of one tile and a column of another.
  product,
  /// Each element combines a whole row or column of another tile.
  reduction,
  /// It may do anything, but reads tiles only at its own row and column, and stores none.
  output,
};

constexpr Bits bits_of(TileStep step) { return static_cast<Bits>(step) << 20; }
inline TileStep tile_step_of(const Op& op) {
  return op.code == Opcode::parallel ? static_cast<TileStep>(op.immediate >> 20 & 7) : TileStep::none;
}

inline bool is_tile(const Op& op) {
  return (op.code == Opcode::array || op.code == Opcode::allocate) && op.as<Space>() == Space::tile;
}
inline bool has_tiles(const Function& function) { return std::ranges::any_of(function.ops, is_tile); }

}  // namespace sublet::detail::ir
