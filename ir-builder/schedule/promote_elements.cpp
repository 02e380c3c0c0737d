#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Promoter : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  /// Whether every access of `loop` to the memory of `store` is a plain one to the same element.
  bool is_only_element(Value loop, const ir::Op& store) const {
    const Value memory = store.operands[0], offset = store.operands[1];
    // Hoisting has put all that does not change in the loop ahead of it.
    if (map[memory] == ir::no_value || map[offset] == ir::no_value || held_.contains(memory)) return false;
    return !ir::any_of(source, source[loop].blocks[0], [&](const ir::Op& op) {
      if (op.code == Opcode::parallel) return true;
      if (op.code < Opcode::load || op.code > Opcode::atomic || op.operands[0] != memory) return false;
      const Type type = op.code == Opcode::store ? source[op.operands[3]].type : op.type;
      return op.code == Opcode::atomic || op.operands[1] != offset || source.constant(op.operands[2]) != 1 ||
             type != source[store.operands[3]].type;
    });
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if ((op.code == Opcode::load || op.code == Opcode::store) && held_.contains(op.operands[0])) {
      const Value variable = held_[op.operands[0]];
      if (op.code == Opcode::load) return b.get(variable);
      b.set(variable, map[op.operands[3]]);
      return ir::no_value;
    }
    if (op.code != Opcode::loop) return copy(op);

    // A store that every round reaches shows that the element is in range, and is this item's.
    std::map<Value, const ir::Op*> stores;
    for (const Value inner : op.blocks[0].ops) {
      const ir::Op& store = source[inner];
      if (store.code == Opcode::store && !stores.contains(store.operands[0]))
        stores[store.operands[0]] = &store;
    }
    std::erase_if(stores, [&](const auto& entry) { return !is_only_element(value, *entry.second); });
    if (stores.empty()) return copy(op);

    const ir::Op bounds = mapped(op);
    b.when(b.lt(b.index(0), b.any_trip_count(bounds.operands[0], bounds.operands[1], bounds.operands[2])),
           [&] {
             for (const auto& [memory, store] : stores) {
               held_[memory] =
                   b.variable(b.load(source[store->operands[3]].type, map[memory], map[store->operands[1]]));
             }
             copy(op);
             for (const auto& [memory, store] : stores)
               b.store(map[memory], map[store->operands[1]], b.get(held_.extract(memory).mapped()));
           });
    return ir::no_value;
  }

  /// For each memory, the variable that stands for its element.
  std::map<Value, Value> held_;
};

}  // namespace

ir::Function promote_elements(ir::Function function) {
  if (!function.has(Opcode::loop)) return function;
  return Promoter(function).run();
}

}  // namespace sublet::detail
