// How a factor that is only loaded gets from its buffer to shared memory, without a stay in the threads'
// tiles.
#pragma once

#include "jit/model/runs.hpp"
#include "jit/schedule/matrix/tile_steps.hpp"

namespace sublet::detail {

struct Supply {
  enum class Route : std::uint8_t {
    registers,  ///< threads compute its elements, and store them
    copies,     ///< threads start copies of a few bytes each
    tensor,     ///< one thread has the copy engine fetch it
  };
  /// `x < limit`, where a subscript is `x + shift`. The host can compute all but `x`.
  struct Edge {
    /// Either `x` or the shift lies within this of 0, so the limit can be cut to twice this, and then
    /// shifted.
    static constexpr std::int64_t reach = std::int64_t{1} << 60;

    ir::Value limit = ir::no_value;
    Affine shift{};
  };

  /// The map that makes the tile.
  ir::Value step = ir::no_value;
  Route route = Route::registers;
  /// The tile's axis along which the buffer is contiguous, and the elements that a thread moves at once.
  std::size_t axis = 1;
  std::int64_t run = 1;
  Runs runs;

  // A copy gives what `load` would if all the conditions hold, and else 0.
  ir::Value load = ir::no_value;
  std::vector<ir::Value> conditions{};
  bool rounds_to_tf32 = false;

  // For the copy engine: the buffer's axis that the tile's lines go along, counted from the last; and the
  // edges along a line and across the lines. The conditions are then the others, which hold for a whole tile.
  std::size_t line_axis = 0;
  Pair<std::vector<Edge>> edges{};
};

/// The copy engine is worth its set-up only for a tile that is fetched repeatedly.
enum class Fetched : std::uint8_t { once, repeatedly };
/// For a derived tile.
Supply find_supply(const TileSteps& all, ir::Value tile, Fetched fetched);

}  // namespace sublet::detail
