// The code that brings one tile from its buffer to shared memory, by the route that its `Supply` names.
#pragma once

#include "jit/schedule/matrix/recomputer.hpp"
#include "jit/schedule/matrix/supply.hpp"
#include "jit/schedule/matrix/tile_code.hpp"

namespace sublet::detail {

class Fetcher {
 public:
  /// `values` gives those that are the same for all the times that the tile is fetched.
  Fetcher(TileCode& code, const TileSteps& all, const Supply& given, const SharedLayout& place,
          Recomputer values);

  const Supply& supply;
  const SharedLayout& home;

  // In these, `round` gives the values of the time that the tile is meant for.

  /// Starts the copies. The copy engine's are for one thread to start, and count their bytes off `signal`.
  void start_copies(const Recomputer& round, const SharedTile& to);
  void start_tensor(Recomputer round, const SharedTile& to, ir::Value signal);

  /// By way of registers. The loads may be long before the stores, so that nothing waits for them.
  void load(const Recomputer& round);
  void store(const SharedTile& to);

 private:
  Recomputer enter(Recomputer round, const Values& indices) const;
  ir::Value all_conditions(Recomputer& element) const;
  void describe_tensor(Recomputer values);

  TileCode& code_;
  ir::Builder& b;
  const Nest& nest_;
  ir::Value element_;
  ir::Value tensor_ = ir::no_value, is_empty_ = ir::no_value;
  std::vector<std::pair<TileCode::Piece, Recomputer>> loaded_;
};

}  // namespace sublet::detail
