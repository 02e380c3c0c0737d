// Reducers in scheduled code. Each thread keeps a result of its own; a block combines its threads', and the
// last block to finish combines the blocks'.
#pragma once

#include <map>

#include "jit/schedule/grid.hpp"

namespace sublet::detail {

class Reducers {
 public:
  Reducers(ir::Builder& builder, const Setting& setting, Cooperation& team, Grid& grid)
      : b(builder), setting_(setting), team_(team), grid_(grid) {}

  struct Accumulator {
    Reduction reduction{};
    Type type{};
    /// Each thread's own. The value has the running type.
    ir::Partial variables;
    std::optional<ir::Partial> total{};
  };
  Accumulator new_accumulator(Reduction reduction, Type type);
  ir::Partial current(const Accumulator& accumulator);

  // These take the `accumulator` operation of the stage, by its value there.
  void declare(ir::Value accumulator, const ir::Op& op);
  void feed(ir::Value accumulator, ir::Partial x);
  /// Of the whole grid once `finish` has run, and until then of this block.
  ir::Partial total(ir::Value accumulator);
  /// Has the last of `blocks` to finish combine their results, and one of its threads run `epilogue`.
  void finish(const Values& accumulators, ir::Value blocks, FunctionRef<void()> epilogue);

  ir::Value partials();
  /// Where in the partials a block leaves one part of one accumulator.
  ir::Value partial_offset(std::size_t part, ir::Value block, Type type);
  /// The combination of what the blocks below `end` have left for accumulator number `which`.
  ir::Partial gather_partials(std::size_t which, Reduction reduction, Type type, ir::Value end);

 private:
  ir::Builder& b;
  const Setting& setting_;
  Cooperation& team_;
  Grid& grid_;
  std::map<ir::Value, Accumulator> accumulators_;
};

}  // namespace sublet::detail
