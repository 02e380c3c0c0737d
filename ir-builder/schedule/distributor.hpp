// What the three kinds of parallel loop share when they are mapped to threads: running several items in
// one thread, counting blocks, and reducers.
#pragma once

#include <map>

#include "ir/rewriter.hpp"
#include "schedule/cooperation.hpp"
#include "schedule/passes.hpp"

namespace sublet::detail {

class Distributor : public ir::Rewriter {
 public:
  Distributor(const Setting& setting, const ir::Function& function, unsigned threads);

  Distributed distribute();

 protected:
  using Values = std::vector<ir::Value>;

  /// Emits the loop, and returns the number of blocks that run it, which no thread may differ on.
  virtual ir::Value emit_loop(const ir::Op& loop) = 0;
  ir::Value rewrite(ir::Value value, const ir::Op& op) override;

  /// For each axis of a parallel loop, its number of items.
  Values counts_of(const ir::Op& loop);
  ir::Value product(const Values& factors);
  /// The row-major coordinates of `position`. All are int64, but narrow ones fit in 31 bits.
  enum class Width : std::uint8_t { wide, narrow };
  Values coordinates(ir::Value position, const Values& extents, Width width);
  Width width() const { return setting.narrow ? Width::narrow : Width::wide; }

  ir::Value block_id() { return b.convert(Type::i64, b.emit({Opcode::block_id, Type::u32})); }
  ir::Value thread_id() { return b.convert(Type::i64, team.thread()); }
  /// As many blocks as a GPU runs at once, within the room for partial results.
  ir::Value resident_blocks();
  /// Runs `body` for each of `count` pieces of work, and returns the number of blocks that they are dealt to.
  ir::Value for_each_piece(ir::Value count, FunctionRef<void(ir::Value)> body);
  /// Nested loops over all positions from `begins` to `ends`. An end of `no_value` gives one round.
  /// The innermost gets `rounds`.
  void nested_loops(const Values& begins, const Values& ends, const Values& steps,
                    FunctionRef<void(const Values&)> body, ir::Rounds rounds = ir::Rounds::ordered);

  /// Emits the body of `loop` for several items, given by their positions on each axis. They go through
  /// each operation together, and through each inner loop or branch that they cannot differ on.
  void emit_items(const ir::Op& loop, const std::vector<Values>& items);
  /// The same for one item in code that seldom runs, whose loops are not worth unrolling.
  void emit_rare_item(const ir::Op& loop, const Values& item);
  /// Whether rounds of a loop over items may share a vector.
  ir::Rounds rounds_of(const ir::Op& loop) const;

  struct Accumulator {
    Reduction reduction{};
    Type type{};
    /// Each thread's own. The value has the running type.
    ir::Partial variables;
    std::optional<ir::Partial> total{};
  };
  Accumulator new_accumulator(Reduction reduction, Type type);
  ir::Partial current(const Accumulator& accumulator);
  ir::Value partials();
  /// Where in the partials a block leaves one part of one accumulator.
  ir::Value partial_offset(std::size_t part, ir::Value block, Type type);
  /// The combination of what the blocks below `end` have left for accumulator number `which`.
  ir::Partial gather_partials(std::size_t which, Reduction reduction, Type type, ir::Value end);

  const Setting& setting;
  Cooperation team;
  /// Whether a block has work to do before or after its pieces, so that fewer blocks are better.
  bool has_fixed_cost = false;
  /// Which of the items of `emit_items` the current operation is for.
  std::size_t lane = 0;
  std::map<ir::Value, Accumulator> accumulators;

 private:
  void jam(const ir::Block& block, std::vector<Values>& lanes);
  void feed_together(const ir::Op& feed, const std::vector<Values>& lanes);
  void finish_reducers(ir::Value blocks, std::span<const ir::Value> epilogue);

  /// Where the piece that is run as number `turn` of `count` lies.
  ir::Value in_running_order(ir::Value turn, ir::Value count);

  bool rare_ = false, reversible_ = false;
  /// The accumulators of the stage itself, as opposed to those of its groups.
  Values outer_accumulators_;
};

Distributed distribute_items(const Setting& setting, const ir::Function& function,
                             const LoopSchedule& schedule);
Distributed distribute_groups(const Setting& setting, const ir::Function& function);
std::vector<Distributed> distribute_scan(const Setting& setting, const ir::Function& function,
                                         const LoopSchedule& schedule);

/// Rounds a GPU's block up to whole warps.
unsigned whole_warps(const Machine& machine, std::int64_t threads);

}  // namespace sublet::detail
