// The frame that all kinds of parallel loop share when they are mapped to threads.
#pragma once

#include "jit/model/summary.hpp"
#include "jit/schedule/jammer.hpp"
#include "jit/schedule/private_copies.hpp"
#include "jit/schedule/reducers.hpp"

namespace sublet::detail {

class Distributor : public Jammer {
 public:
  Distributor(const Nest& given, unsigned threads, std::span<const Table> tables = {});

  Distributed distribute();

 protected:
  /// Emits the loop, and returns the number of blocks that run it, which no thread may differ on.
  virtual ir::Value emit_loop(const ir::Op& loop) = 0;
  ir::Value rewrite(ir::Value value, const ir::Op& op) override;
  bool rewrite_together(const ir::Op& op, const std::vector<Map>& items) override;

  /// For each axis of a parallel loop, its number of items.
  Values counts_of(const ir::Op& loop);
  /// Whether rounds of a loop over items may share a vector.
  ir::Rounds rounds_of(const ir::Op& loop) const;
  /// A load or a report that is made only if `condition` holds.
  ir::Value copy_if(ir::Value condition, const ir::Op& op);

  const Nest& nest;
  const Setting& setting;
  Cooperation team;
  Grid grid{b, setting, team};
  Reducers reducers{b, setting, team, grid};

 private:
  bool is_widened(ir::Value variable) const;

  PrivateCopies copies_;
};

Distributed distribute_items(const Nest& nest, const LoopSchedule& schedule);
std::vector<Distributed> distribute_teams(const Summary& summary, const LoopSchedule& schedule);
Distributed distribute_gpu_tiles(const Nest& nest, const LoopSchedule& schedule);
Distributed distribute_cpu_tiles(const Nest& nest, const LoopSchedule& schedule);
Distributed distribute_groups(const Nest& nest, const LoopSchedule& schedule);
/// For a GPU's groups that have tiles.
Distributed distribute_tile_groups(const Setting& setting, ir::Function function,
                                   const LoopSchedule& schedule);
/// For the contraction whose rows and columns are the loop's last two axes.
std::vector<Distributed> distribute_matrices(const Nest& nest, const LoopSchedule& schedule);
/// The loop over groups, with tiles, that this makes of it.
ir::Function form_tiles(const Nest& nest, const LoopSchedule& schedule);
std::vector<Distributed> distribute_scan(const Nest& nest, const LoopSchedule& schedule);

/// Rounds a GPU's block up to whole warps.
unsigned whole_warps(const TargetInfo& target, std::int64_t threads);

}  // namespace sublet::detail
