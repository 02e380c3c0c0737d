#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Promoter : public ir::Rewriter {
 public:
  using Rewriter::Rewriter;

 private:
  /// Whether every access of `loop` to the memory of `store` is a plain one to the same element.
  bool is_only_element(Value loop, const ir::Op& store) const {
    const Value memory = store.memory(), offset = store.offset();
    // Hoisting has put all that does not change in the loop ahead of it.
    if (map[memory] == ir::no_value || map[offset] == ir::no_value || held_.contains(memory)) return false;
    return !ir::any_of(source, source[loop].body(), [&](const ir::Op& op) {
      if (op.code == Opcode::parallel) return true;
      if (!ir::is_memory_access(op.code) || op.memory() != memory) return false;
      const Type type = ir::accessed_type(source, op);
      return op.code == Opcode::atomic || op.offset() != offset || source.constant(op.enabled()) != 1 ||
             type != source[store.value()].type;
    });
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if ((op.code == Opcode::load || op.code == Opcode::store) && held_.contains(op.memory())) {
      const Value variable = held_[op.memory()];
      if (op.code == Opcode::load) return b.get(variable);
      b.set(variable, map[op.value()]);
      return ir::no_value;
    }
    if (op.code != Opcode::loop) return copy(op);

    // A store that every round reaches shows that the element is in range, and is this item's.
    std::map<Value, const ir::Op*> stores;
    for (const Value inner : op.blocks[0].ops) {
      const ir::Op& store = source[inner];
      if (store.code == Opcode::store && !stores.contains(store.memory())) stores[store.memory()] = &store;
    }
    std::erase_if(stores, [&](const auto& entry) { return !is_only_element(value, *entry.second); });
    if (stores.empty()) return copy(op);

    const ir::Op bounds = mapped(op);
    b.when(b.lt(b.index(0), b.any_trip_count(bounds.begin(), bounds.end(), bounds.step())), [&] {
      for (const auto& [memory, store] : stores) {
        held_[memory] = b.variable(b.load(source[store->value()].type, map[memory], map[store->offset()]));
      }
      copy(op);
      for (const auto& [memory, store] : stores)
        b.store(map[memory], map[store->offset()], b.get(held_.extract(memory).mapped()));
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
