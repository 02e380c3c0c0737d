// A floating division or a math function becomes code with branches, and the vendors' assemblers move no
// load up across those. An item would then wait for memory once for each such operation, not once in all.
#include <algorithm>
#include <utility>

#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Each takes registers until it is used.
constexpr int most_hoisted = 24;

class Hoister : public ir::Rewriter {
 public:
  explicit Hoister(const ir::Function& function) : Rewriter(function), written_(function.size()) {
    for (const ir::Op& op : function.ops) {
      if (ir::writes_memory(op.code)) written_[op.memory()] = true;
    }
  }

 private:
  bool is_ready(const ir::Op& op) const {
    return std::ranges::none_of(op.operands, [&](Value operand) { return map[operand] == ir::no_value; });
  }
  bool is_free_load(const ir::Op& op) const {
    return op.code == Opcode::load && source[op.memory()].code == Opcode::buffer && !written_[op.memory()];
  }

  /// Emits the loads among `later`, with their addresses, as far as those are certain to be reached.
  void hoist(std::span<const Value> later) {
    int loads = 0;
    for (const Value value : later) {
      const ir::Op& op = source[value];
      if (ir::is_control(op.code) || loads == most_hoisted) return;
      const bool addresses = ir::is_leaf(op.code) || (ir::is_arithmetic(op.code) && !is_floating(op.type));
      if (!is_ready(op) || !(addresses || is_free_load(op))) continue;
      map[value] = copy(op);
      loads += addresses ? 0 : 1;
    }
  }

  void rewrite_block(const ir::Block& block) override {
    bool hoisted = false;
    for (auto next = block.ops.begin(); next != block.ops.end(); ++next) {
      const ir::Op& op = source[*next];
      if (ir::is_costly(op) && !std::exchange(hoisted, true)) hoist({next, block.ops.end()});
      if (ir::is_control(op.code)) hoisted = false;
      if (map[*next] == ir::no_value) map[*next] = copy(op);
    }
  }

  std::vector<bool> written_;
};

}  // namespace

ir::Function hoist_loads(ir::Function function) {
  if (std::ranges::none_of(function.ops, ir::is_costly)) return function;
  return Hoister(function).run();
}

}  // namespace sublet::detail
