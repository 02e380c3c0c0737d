// The frame that the three kinds of parallel loop share when they are mapped to threads.
#pragma once

#include "jit/schedule/jammer.hpp"
#include "jit/schedule/reducers.hpp"

namespace sublet::detail {

class Distributor : public Jammer {
 public:
  Distributor(const Setting& setting, const ir::Function& function, unsigned threads);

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

  const Setting& setting;
  Cooperation team;
  Grid grid{b, setting, team};
  Reducers reducers{b, setting, team, grid};
};

Distributed distribute_items(const Setting& setting, const ir::Function& function,
                             const LoopSchedule& schedule);
Distributed distribute_groups(const Setting& setting, const ir::Function& function);
std::vector<Distributed> distribute_scan(const Setting& setting, const ir::Function& function,
                                         const LoopSchedule& schedule);

/// Rounds a GPU's block up to whole warps.
unsigned whole_warps(const TargetInfo& target, std::int64_t threads);

}  // namespace sublet::detail
