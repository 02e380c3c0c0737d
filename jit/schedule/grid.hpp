// How pieces of work are dealt to blocks.
#pragma once

#include "jit/schedule/cooperation.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {

using Values = std::vector<ir::Value>;

class Grid {
 public:
  Grid(ir::Builder& builder, const Setting& setting, Cooperation& team)
      : b(builder), setting_(setting), team_(team) {}

  ir::Value block_id() { return b.convert(Type::i64, b.emit({Opcode::block_id, Type::u32})); }
  ir::Value thread_id() { return b.convert(Type::i64, team_.thread()); }
  /// As many blocks as a GPU runs at once, within the room for partial results.
  ir::Value resident_blocks();

  ir::Value product(const Values& factors);
  /// The row-major coordinates of `position`. All are int64, but narrow ones fit in 31 bits.
  enum class Width : std::uint8_t { wide, narrow };
  Values coordinates(ir::Value position, const Values& extents, Width width);
  Width width() const { return setting_.known.narrow ? Width::narrow : Width::wide; }

  // Of positions in the stage's loop, or in `loop`. They use 32 bits where the variant allows.
  ir::Value is_below(ir::Value position, ir::Value count);
  ir::Value least(ir::Value x, ir::Value y, const ir::Op& loop);
  /// A loop whose counter stays within the count of `loop`, give or take a block.
  void loop_like(const ir::Op& loop, ir::Value begin, ir::Value end, ir::Value step,
                 FunctionRef<void(ir::Value)> body);

  /// One of `members` threads, which take turns at runs of neighbouring positions, `depth` runs at a time.
  struct Share {
    ir::Value member = ir::no_value;
    std::int64_t members = 1, run = 1, depth = 1;
  };
  /// Hands `body` the thread's positions in `loop`, as many at once as it can. `run` must divide `count`.
  void for_each_run(ir::Value count, const Share& share, const ir::Op& loop,
                    FunctionRef<void(const std::vector<Values>&)> body);

  /// Runs `body` for each of `count` pieces of work, and returns the number of blocks that they are dealt to.
  ir::Value for_each_piece(ir::Value count, FunctionRef<void(ir::Value)> body);
  /// Nested loops over all positions from `begins` to `ends`. An end of `no_value` gives one round.
  /// The innermost gets `rounds`.
  void nested_loops(const Values& begins, const Values& ends, const Values& steps,
                    FunctionRef<void(const Values&)> body, ir::Rounds rounds = ir::Rounds::ordered);

  /// Whether the code so far follows `fixed_register::direction`.
  bool is_reversible() const { return reversible_; }

  /// Whether a block has work to do before or after its pieces, so that fewer blocks are better.
  bool has_fixed_cost = false;
  /// Whether the pieces must run in the same order in every launch, as a floating sum needs to keep its bits.
  bool keeps_order = false;

 private:
  /// Where the piece that is run as number `turn` of `count` lies.
  ir::Value in_running_order(ir::Value turn, ir::Value count);

  ir::Builder& b;
  const Setting& setting_;
  Cooperation& team_;
  bool reversible_ = false;
};

}  // namespace sublet::detail
