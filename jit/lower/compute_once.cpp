#include "jit/lower/compute_once.hpp"

#include <unordered_map>

#include "analysis/symbols.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// The operands of an operation that proofs reason about.
std::vector<Value> proved_operands(const ir::Function& function, const ir::Op& op) {
  if (ir::is_memory_access(op.code)) return {op.offset()};
  const bool compares = ir::is_comparison(op.code) && is_integer(function.input_type(op));
  const bool bounds = op.code == Opcode::check || op.code == Opcode::loop || op.code == Opcode::parallel;
  return compares || bounds ? op.operands : std::vector<Value>();
}

/// By number: the inexact values that proofs rest on, and all that those are computed from.
std::vector<bool> find_moving(const Symbols& symbols) {
  const ir::Function& function = symbols.function();
  std::vector<bool> relied_on(function.size()), moving(function.size());
  for (Value value = function.size(); value-- > 0;) {
    const ir::Op& op = function[value];
    for (const Value operand : proved_operands(function, op)) relied_on[symbols.number(operand)] = true;
    // The first operation of a number comes before all the others, so its marks are complete by now.
    if (!symbols.is_pure(value) || symbols.number(value) != value) continue;
    if (symbols.is_rounded_argument(value) || (relied_on[value] && symbols.is_inexact(op)))
      moving[value] = true;
    for (const Value operand : op.operands) {
      if (relied_on[value]) relied_on[symbols.number(operand)] = true;
      if (moving[value] && symbols.is_pure(operand)) moving[symbols.number(operand)] = true;
    }
  }
  return moving;
}

class Mover : public ir::Rewriter {
 public:
  Mover(const Symbols& symbols, std::vector<bool> moving)
      : Rewriter(symbols.function()), symbols_(symbols), moving_(std::move(moving)) {}

 private:
  Value rewrite(Value value, const ir::Op& op) override {
    if (!moving_[symbols_.number(value)]) return copy_keeping_branches(op);
    // A load is safe anywhere, since its checks have not been dropped yet and move with it.
    const auto [entry, added] = moved_.try_emplace(symbols_.number(value));
    if (added) entry->second = b.emit_outermost(mapped(op));
    return entry->second;
  }

  const Symbols& symbols_;
  std::vector<bool> moving_;
  std::unordered_map<Value, Value> moved_;
};

/// Whether any integer or bool is made from a floating value.
bool leaves_floating(const ir::Function& function) {
  return std::ranges::any_of(function.ops, [&](const ir::Op& op) {
    return ir::is_arithmetic(op.code) && !is_floating(op.type) && is_floating(function.input_type(op));
  });
}

}  // namespace

void compute_once(const Program& program, Lowered& lowered) {
  if (!leaves_floating(lowered.function)) return;
  const Symbols symbols(program, lowered.function);
  Mover mover(symbols, find_moving(symbols));
  lowered.apply(mover);
}

}  // namespace sublet::detail
