// Runs several items in one thread. They go through each operation together, and through each inner loop or
// branch that they cannot differ on, so the builder merges what they share.
#pragma once

#include "ir/rewriter.hpp"

namespace sublet::detail {

class Jammer : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 protected:
  /// For one item, what each value of the source has become.
  using Map = std::vector<ir::Value>;

  /// For some items of `loop`, given by their positions on each axis: `map`, with their counters.
  std::vector<Map> enter(const ir::Op& loop, const std::vector<std::vector<ir::Value>>& items);
  void jam(const ir::Block& block, std::vector<Map>& items);
  /// Emits a value that only depends on counters and on memory that does not change, with all that it needs.
  ir::Value recompute(Map& item, ir::Value value);

  /// Emits the body of `loop` for several items.
  void emit_items(const ir::Op& loop, const std::vector<std::vector<ir::Value>>& items);
  /// The same for one item in code that seldom runs, whose loops are not worth unrolling.
  void emit_rare_item(const ir::Op& loop, const std::vector<ir::Value>& item);

  ir::Value rewrite(ir::Value value, const ir::Op& op) override;
  /// May emit an operation once for all the items, in which case it returns true.
  virtual bool rewrite_together(const ir::Op& op, const std::vector<Map>& items) = 0;

  /// Which of the items of `emit_items` the current operation is for.
  std::size_t current_item = 0;

 private:
  bool rare_ = false;
};

}  // namespace sublet::detail
