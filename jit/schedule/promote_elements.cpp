#include <algorithm>
#include <map>

#include "ir/rewriter.hpp"
#include "jit/model/nest.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Promoter : public ir::Rewriter {
 public:
  Promoter(const Setting& setting, const ir::Function& function)
      : Rewriter(function), nest_(setting, function) {}

 private:
  bool is_same_element(const ir::Op& a, const ir::Op& store) const {
    // Other items may write the element of a coherent store too.
    return a.code != Opcode::atomic && a.as<ir::Coherence>() == ir::Coherence::plain &&
           a.offset() == store.offset() && source.constant(a.enabled()) == 1 &&
           ir::accessed_type(source, a) == source[store.value()].type;
  }
  bool reaches(Value statement, Value memory) const {
    const auto test = [&](const ir::Op& op) {
      return ir::is_memory_access(op.code) && op.memory() == memory;
    };
    return test(source[statement]) ||
           std::ranges::any_of(source[statement].blocks,
                               [&](const ir::Block& block) { return ir::any_of(source, block, test); });
  }

  /// For each memory, a store of the one element that a loop reaches in it. Every round makes that store,
  /// which shows that the element is in range, and is this item's.
  std::map<Value, const ir::Op*> elements_of(Value loop) const {
    std::map<Value, const ir::Op*> stores;
    if (source[loop].code != Opcode::loop) return stores;
    for (const Value inner : source[loop].body().ops) {
      if (source[inner].code == Opcode::store) stores.emplace(source[inner].memory(), &source[inner]);
    }
    std::erase_if(stores, [&](const auto& entry) {
      const ir::Op& store = *entry.second;
      // Hoisting has put all that does not change in the loop ahead of it.
      return nest_.is_inside(store.memory(), loop) || nest_.is_inside(store.offset(), loop) ||
             ir::any_of(source, source[loop].body(), [&](const ir::Op& op) {
               return op.code == Opcode::parallel ||
                      (ir::is_memory_access(op.code) && op.memory() == store.memory() &&
                       !is_same_element(op, store));
             });
    });
    return stores;
  }

  /// Whether the next statement to reach a store's memory is a loop that would hold the same element.
  bool starts_element(const ir::Op& store, std::span<const Value> later) const {
    for (const Value next : later) {
      if (reaches(next, store.memory())) {
        const auto elements = elements_of(next);
        return elements.contains(store.memory()) && is_same_element(store, *elements.at(store.memory()));
      }
      if (ir::jumps_out(source, {.ops = {next}})) break;
    }
    return false;
  }

  void rewrite_block(const ir::Block& block) override {
    const bool has_loops =
        std::ranges::any_of(block.ops, [&](Value value) { return source[value].code == Opcode::loop; });
    for (auto next = block.ops.begin(); next != block.ops.end(); ++next) {
      const ir::Op& op = source[*next];
      if (has_loops && op.code == Opcode::store && !held_.contains(op.memory()) &&
          starts_element(op, {next + 1, block.ops.end()})) {
        started_[op.memory()] = map[op.value()];
      } else {
        map[*next] = rewrite(*next, op);
      }
    }
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if ((op.code == Opcode::load || op.code == Opcode::store) && held_.contains(op.memory())) {
      const Value variable = held_[op.memory()];
      if (op.code == Opcode::load) return b.get(variable);
      b.set(variable, map[op.value()]);
      return ir::no_value;
    }
    auto stores = elements_of(value);
    std::erase_if(stores, [&](const auto& entry) { return held_.contains(entry.first); });
    if (stores.empty()) return copy(op);

    const ir::Op bounds = mapped(op);
    const Value runs = nest_.count(value).range.low > 0
                           ? b.boolean(true)
                           : b.lt(b.index(0), b.any_trip_count(bounds.begin(), bounds.end(), bounds.step()));
    std::map<Value, Value> enabled;
    for (const auto& [memory, store] : stores) {
      const auto start = started_.extract(memory);
      enabled[memory] = start ? b.boolean(true) : runs;
      held_[memory] = b.variable(start ? start.mapped()
                                       : b.emit({Opcode::load,
                                                 source[store->value()].type,
                                                 {map[memory], map[store->offset()], runs}}));
    }
    copy(op);
    for (const auto& [memory, store] : stores) {
      const Value result = b.get(held_.extract(memory).mapped());
      b.emit({Opcode::store, Type::none, {map[memory], map[store->offset()], enabled[memory], result}});
    }
    return ir::no_value;
  }

  Nest nest_;
  /// For each memory, the variable that stands for its element; and the value that the next loop starts from.
  std::map<Value, Value> held_, started_;
};

}  // namespace

ir::Function promote_elements(const Setting& setting, ir::Function function) {
  if (!function.has(Opcode::loop)) return function;
  return Promoter(setting, function).run();
}

}  // namespace sublet::detail
