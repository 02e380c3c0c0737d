// How the items of a block can share the operands of an inner loop, as those of a matrix product do.
#pragma once

#include "ir/reduction.hpp"
#include "jit/model/nest.hpp"

namespace sublet::detail {

struct TileShape {
  /// A value of the loop that changes with the round, and with at most one of the block's two axes.
  struct Operand {
    ir::Value value = ir::no_value;
    /// 0 for the block's rows and 1 for its columns.
    std::optional<std::size_t> side;
    /// One of the loads that it is made from.
    ir::Value load = ir::no_value;
  };

  ir::Value loop = ir::no_value;
  std::vector<Operand> operands;
  /// The item's statements before the loop, which have no effect; what is left of a round once its operands
  /// are given; and the statements after the loop.
  ir::Block before, round, after;
};

/// The type in which the CPU puts a variable aside between tiles.
inline Type stored_type(const ir::Op& variable) {
  return ir::Purpose::of(variable).precise ? ir::running_type(Reduction::sum, variable.type) : variable.type;
}

/// `sides` are the axes of the parallel loop over which a block reaches.
std::optional<TileShape> find_tile_shape(const Nest& nest, std::array<std::size_t, 2> sides);

/// Whether neighbouring items on `axis` can be the lanes of a vector: see `ir::Rounds::lockstep`.
bool can_run_in_lockstep(const Nest& nest, std::size_t axis);

}  // namespace sublet::detail
