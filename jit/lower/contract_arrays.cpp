#include "jit/lower/contract_arrays.hpp"

#include <algorithm>
#include <set>

#include "jit/lower/own_elements.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Each costs every item a comparison.
constexpr std::size_t most_single_elements = 2;

class Contractor : public ir::Rewriter {
 public:
  Contractor(const Program& program, const Lowered& lowered)
      : Rewriter(lowered.function), symbols_(program, source) {
    ir::walk(source, source.body, [&](Value value, const ir::Op& op) {
      if (op.code == Opcode::parallel && !ir::is_nested(op.as<LoopKind>()) &&
          !meets_test(source, lowered.tests, value))
        choose(value, op.as<LoopKind>());
    });
    ir::walk(source, source.body, [&](Value value, const ir::Op& op) {
      if (ir::is_memory_access(op.code) && !held_.contains(value)) others_[op.memory()].push_back(value);
    });
  }

  bool has_work() const { return !held_.empty(); }

 private:
  /// The item's own element of one memory.
  struct Element {
    Value variable = ir::no_value;
    /// What the variable holds, where that is certain.
    Value known = ir::no_value;
  };

  void choose(Value loop, LoopKind kind) {
    if (kind == LoopKind::groups) return;
    for (const auto& [memory, use] : find_memory_uses(symbols_, {&loop, 1})) {
      const bool gains =
          source[memory].code == Opcode::allocate || (kind == LoopKind::scan && use.accesses.size() > 1);
      if (!use.fits_variable || !gains) continue;
      first_stores_[loop].push_back(use.accesses.front());
      held_.insert(use.accesses.begin(), use.accesses.end());
      contracted_.insert(memory);
    }
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if (first_stores_.contains(value)) return emit_loop(op, first_stores_.at(value));
    if (op.code == Opcode::allocate && contracted_.contains(value) && !others_.contains(value))
      return ir::no_value;
    if (held_.contains(value)) return access_element(op);
    if (op.blocks.empty()) return copy(op);
    // A store in there may or may not have run: in a loop before any load, and in a branch on the other side.
    const Value result = copy_blocks(op, [&] { forget_stored(value); });
    forget_stored(value);
    return result;
  }

  void forget_stored(Value statement) {
    if (elements_.empty()) return;
    ir::walk(source, {.ops = {statement}}, [&](Value value, const ir::Op& op) {
      if (op.code == Opcode::store && held_.contains(value)) elements_.at(op.memory()).known = ir::no_value;
    });
  }

  Value access_element(const ir::Op& op) {
    Element& element = elements_.at(op.memory());
    if (op.code == Opcode::load)
      return element.known != ir::no_value ? element.known : b.get(element.variable);
    element.known = map[op.value()];
    return b.emit({Opcode::set, Type::none, {element.variable, element.known}});
  }

  Value emit_loop(const ir::Op& loop, std::span<const Value> first_stores) {
    ir::Op result = mapped(loop);
    result.blocks.push_back(b.block([&] {
      for (const Value counter : loop.body().counters) map[counter] = b.counter(Type::i64);
      for (const Value store : first_stores) {
        const Value memory = source[store].memory();
        elements_[memory] = {b.variable(b.constant(source[memory].type, 0))};
      }
      rewrite_block(loop.body());
      for (const Value store : first_stores) write_back(source[store]);
    }));
    elements_.clear();
    return b.emit(std::move(result));
  }

  void write_back(const ir::Op& first_store) {
    const Value memory = first_store.memory();
    const bool is_scratch = source[memory].code == Opcode::allocate;
    if (is_scratch && !others_.contains(memory)) return;
    ir::Op store = mapped(first_store);
    const Element& element = elements_.at(memory);
    store.operand(ir::Role::value) = element.known != ir::no_value ? element.known : b.get(element.variable);
    if (is_scratch) store.operand(ir::Role::enabled) = is_read_elsewhere(memory, store.offset());
    b.emit(std::move(store));
  }

  /// Often only a scan's last sum is.
  Value is_read_elsewhere(Value memory, Value offset) {
    const std::vector<Value>& others = others_.at(memory);
    // The offset of a struct's member counts in units of its own size.
    const auto is_single = [&](Value access) {
      const ir::Op& op = source[access];
      return op.code == Opcode::load && size_of(op.type) == size_of(source[memory].type) &&
             is_launch_arithmetic(op.offset());
    };
    if (others.size() > most_single_elements || !std::ranges::all_of(others, is_single))
      return b.boolean(true);
    // Its neighbours are stored too, so that the items of a thread share one comparison.
    const auto neighbourhood = [&](Value element) { return b.shr(element, ir::Imm{9}); };
    Value wanted = b.boolean(false);
    for (const Value load : others)
      wanted =
          b.either(wanted, b.eq(neighbourhood(offset), neighbourhood(compute_here(source[load].offset()))));
    return wanted;
  }

  bool is_launch_arithmetic(Value value) const {
    const ir::Op& op = source[value];
    return symbols_.origin(value) <= Origin::arguments && !is_floating(op.type) && op.code != Opcode::check &&
           std::ranges::all_of(op.operands, [&](Value operand) { return is_launch_arithmetic(operand); });
  }

  Value compute_here(Value value) {
    ir::Op op = source[value];
    for (Value& operand : op.operands) operand = compute_here(operand);
    return b.emit(std::move(op));
  }

  Symbols symbols_;
  /// For each loop, the store with which its items begin on each memory that variables stand for.
  std::map<Value, std::vector<Value>> first_stores_;
  /// Those memories, their accesses that go to variables, and for each memory its other accesses.
  std::set<Value> contracted_, held_;
  std::map<Value, std::vector<Value>> others_;
  /// Of the loop being copied.
  std::map<Value, Element> elements_;
};

}  // namespace

void contract_arrays(const Program& program, Lowered& lowered) {
  if (!lowered.function.has(Opcode::allocate) && !lowered.function.has(Opcode::prefix)) return;
  Contractor contractor(program, lowered);
  if (contractor.has_work()) lowered.apply(contractor);
}

}  // namespace sublet::detail
