// Reads the tiles of a loop over groups, and the steps that make and use them: see ir/tiles.hpp.
#pragma once

#include <map>

#include "ir/tiles.hpp"
#include "jit/model/matrix_units.hpp"
#include "jit/model/nest.hpp"

namespace sublet::detail {

class TileSteps {
 public:
  explicit TileSteps(const Nest& given);

  /// A phase that has to do with tiles, or the load of one element between phases.
  struct Step {
    ir::TileStep kind{};
    /// Those of a marked phase.
    Pair<std::int64_t> extents{};
    /// The tile that it makes, and the value that it stores there.
    ir::Value result = ir::no_value, element = ir::no_value;
    /// Its loads from tiles.
    std::vector<ir::Value> reads{};

    // The tiles of a product.
    Pair<ir::Value> factors{};
    ir::Value start = ir::no_value;
    // Of a reduction, whose one read is of the tile that it reduces.
    Reduction reduction{};
    std::size_t axis = 0;
  };
  struct Tile {
    Pair<std::int64_t> extents{};
    Type type{};
    /// Steps, in their order. One that reads the tile in two places is listed twice.
    std::vector<ir::Value> writers{}, readers{};
  };

  bool reaches_tile(const ir::Op& op) const {
    return ir::is_memory_access(op.code) && ir::is_tile(nest[op.memory()]);
  }
  /// The row and the column of an access to a tile. A row of `no_value` is 0.
  Pair<ir::Value> subscripts_of(const ir::Op& access) const;
  /// Whether a step reads the element that it is making, give or take an axis of extent 1.
  bool is_aligned(ir::Value read, ir::Value step) const;
  /// Whether a value can be computed out of turn: from the counters in `scope`, the values outside it, and
  /// buffers that do not change.
  bool is_derived(ir::Value value, ir::Value scope) const;
  /// Whether a tile is made once, by a map that does nothing but derive its elements.
  bool is_derived_tile(ir::Value tile) const;

  const Nest& nest;
  std::map<ir::Value, Step> steps;
  std::map<ir::Value, Tile> tiles;

 private:
  void visit(const ir::Block& block);
  void add(ir::Value value, const ir::Block& code);
  void read_fold(Step& step, const ir::Op& phase) const;
};

/// Joins steps where that lets tiles stay out of registers, or in the same ones.
ir::Function fuse_tiles(const Setting& setting, ir::Function function);

}  // namespace sublet::detail
