// The code of one product of tiles.
#pragma once

#include "jit/schedule/matrix/tile_code.hpp"
#include "jit/schedule/matrix/tile_plan.hpp"

namespace sublet::detail {

struct TileProduct {
  const TilePlan::Product& plan;
  Pair<std::int64_t> extents{};
  std::int64_t depth = 0;
  Type sum_type{};
  /// The left one has no place there if it is `held`, in the thread's registers.
  Pair<SharedTile> factors{};
  Values held{};
  /// Empty stands for zeros.
  Values start{};
};

/// The thread's elements of the result. Those of a wide product are not ready until `await_products`.
Values multiply_tiles(TileCode& code, const TileProduct& product);
/// Waits for all wide products that have been committed, and hands on their sums.
Values await_products(TileCode& code, const Values& sums);

}  // namespace sublet::detail
