#include "jit/plan/extract_stage.hpp"

#include <set>

#include "ir/rewriter.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class StageExtractor : public ir::Rewriter {
 public:
  StageExtractor(const Plan& plan, const ir::Function& function, const Placement& placement, Homes& homes)
      : Rewriter(function), plan_(plan), placement_(placement), homes_(homes) {}

  ir::Function extract(std::span<const Value> members) {
    for (const Value member : members) {
      if (source[member].code == Opcode::accumulator) map[member] = copy(source[member]);
    }
    for (const Value member : members) {
      const ir::Op& op = source[member];
      if (op.code == Opcode::accumulator) continue;
      import_operands(op);
      map[member] = rewrite(member, op);
      if (op.code != Opcode::variable && homes_.slots.contains(member)) store(member, map[member]);
    }
    return b.finish();
  }

 private:
  Value memory(std::size_t index, Type type) { return b.emit({Opcode::buffer, type, {}, index}); }
  Value slot_offset(Value value) {
    return b.index(static_cast<std::int64_t>(homes_.slot_for(value) * 8 / size_of(source[value].type)));
  }
  Value slots() { return memory(plan_.memory_of(Reserved::slots), Type::none); }
  Value load(Value value) {
    const Value base = slots();
    return b.load(source[value].type, base, slot_offset(value));
  }
  void store(Value value, Value contents) {
    const Value base = slots();
    b.store(base, slot_offset(value), contents);
  }

  /// Brings in the top-level values that an operation, or anything inside it, uses.
  void import_operands(const ir::Op& member) {
    std::vector<Value> work = member.operands;
    for (const ir::Block& block : member.blocks) {
      ir::walk(source, block, [&](Value, const ir::Op& op) {
        work.insert(work.end(), op.operands.begin(), op.operands.end());
      });
    }
    std::set<Value> wanted;
    while (!work.empty()) {
      const Value value = work.back();
      work.pop_back();
      const bool outside = placement_.is_top_level(value) && map[value] == ir::no_value;
      if (!outside || source[value].code == Opcode::variable || !wanted.insert(value).second) continue;
      if (placement_.is_recomputed(value))
        work.insert(work.end(), source[value].operands.begin(), source[value].operands.end());
    }
    for (const Value value : wanted) map[value] = import(value);
  }

  Value import(Value value) {
    const ir::Op& op = source[value];
    if (placement_.is_recomputed(value) || op.code == Opcode::constant || op.code == Opcode::buffer)
      return copy(op);
    if (op.code == Opcode::allocate) return memory(homes_.arrays.at(value), op.type);
    if (placement_.is_on_device(value) && !placement_.is_needed_by_host(value)) return load(value);
    const bool given = op.code == Opcode::parameter || op.code == Opcode::extent;
    return b.emit(
        {Opcode::argument, op.type, {}, given ? plan_.register_of(op) : homes_.registers.at(value)});
  }

  Value rewrite(Value value, const ir::Op& op) override {
    const bool accesses = op.code == Opcode::get || op.code == Opcode::set;
    const Value variable = accesses ? op.variable() : value;
    if (source[variable].code != Opcode::variable || !placement_.is_top_level(variable)) return copy(op);

    if (op.code != Opcode::get) {
      store(variable, map[op.operands.back()]);
      return ir::no_value;
    }
    // A variable of the host does not change during a stage.
    return placement_.is_on_device(variable)
               ? load(variable)
               : b.emit({Opcode::argument, op.type, {}, homes_.registers.at(variable)});
  }

  const Plan& plan_;
  const Placement& placement_;
  Homes& homes_;
};

}  // namespace

ir::Function extract_stage(const Plan& plan, const ir::Function& function, const Placement& placement,
                           std::span<const Value> members, Homes& homes) {
  return StageExtractor(plan, function, placement, homes).extract(members);
}

}  // namespace sublet::detail
