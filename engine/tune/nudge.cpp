#include "engine/tune/nudge.hpp"

#include "ir/canonicalize.hpp"
#include "ir/program.hpp"
#include "ir/rewriter.hpp"
#include "ir/views.hpp"

namespace sublet::detail::tune {
namespace {

using ir::Value;

/// Marks all that decides the kernel's control flow, if it has a `while_loop`: that might never end if any of
/// it were nudged.
std::vector<bool> steering_values(const ir::Function& function) {
  std::vector<bool> steers(function.size());
  if (!function.has(Opcode::repeat)) return steers;

  std::vector<std::vector<Value>> writers(function.size());
  std::vector<Value> work;
  for (Value value = 0; value < function.size(); ++value) {
    const ir::Op& op = function[value];
    if (!op.blocks.empty()) work.push_back(value);
    if (op.code != Opcode::set && op.code != Opcode::feed && op.code != Opcode::write &&
        op.code != Opcode::update)
      continue;
    writers[ir::root_of(function, op.first())].push_back(value);
  }
  while (!work.empty()) {
    const Value value = work.back();
    work.pop_back();
    if (steers[value]) continue;
    steers[value] = true;
    work.insert(work.end(), function[value].operands.begin(), function[value].operands.end());
    work.insert(work.end(), writers[value].begin(), writers[value].end());
  }
  return steers;
}

/// Marks the additions that feed a `Sum` which may be regrouped. Nothing else may read its running total.
std::vector<bool> accumulations(const ir::Function& function) {
  std::vector<bool> accumulates(function.size());
  for (const ir::Op& op : function.ops) {
    if (op.code == Opcode::set && ir::Purpose::of(function[op.variable()]).reduction == Reduction::sum)
      accumulates[op.value()] = function[op.value()].code == Opcode::add;
  }
  return accumulates;
}

class Nudger : public ir::Rewriter {
 public:
  explicit Nudger(const ir::Function& function)
      : Rewriter(function), steers_(steering_values(function)), accumulates_(accumulations(function)) {}

 private:
  Value rewrite(Value value, const ir::Op& op) override {
    if (steers_[value]) return copy(op);
    if (op.code == Opcode::feed && source[op.accumulator()].as<Reduction>() == Reduction::sum)
      return with_nudged_term(op);
    if (op.code == Opcode::prefix) return with_nudged_term(op);
    if (op.code == Opcode::update && op.as<AtomicOp>() == AtomicOp::add) return with_nudged_term(op);
    if (!is_floating(op.type)) return copy(op);
    // The terms of a parallel loop's total have been nudged as they were fed.
    if (accumulates_[value])
      return source[op.rhs()].code == Opcode::total ? copy(op) : with_nudged_term(op, ir::Role::rhs);

    const auto operand = [&](std::size_t k) { return map[op.operands[k]]; };
    if (op.code == Opcode::add || op.code == Opcode::sub) return nudged_sum(op, operand(0), operand(1));
    if (op.code == Opcode::math && op.as<MathFunction>() == MathFunction::fma)
      return nudged_sum(op, b.mul(operand(0), operand(1)), operand(2));
    return copy(op);
  }

  Value magnitude(Value x) { return b.apply(Opcode::abs, x); }
  Value raise(Value x, Value size, Type precision) {
    // Neighbouring sums grow at different rates, or the difference of two would not move.
    constexpr std::array weights{1.0, 0.7, 0.5};
    const double rate = tolerance_of(precision) * weights[nudges_++ % weights.size()];
    const Value share = b.constant(Type::f64, std::bit_cast<std::int64_t>(rate));
    return b.add(x, b.mul(size, b.convert(b.type(x), share)));
  }

  Value with_nudged_term(const ir::Op& op, ir::Role role = ir::Role::value) {
    ir::Op nudged = mapped(op);
    Value& term = nudged.operand(role);
    if (is_floating(b.type(term))) term = raise(term, magnitude(term), b.type(term));
    return b.emit(std::move(nudged));
  }

  /// The smaller operand is the term. Nudging a running total would compound.
  Value nudged_sum(const ir::Op& op, Value x, Value y) {
    const Value left = magnitude(x);
    const Value size = b.min(left, magnitude(y));
    ir::Op nudged = mapped(op);
    nudged.operands.back() =
        raise(y, op.code == Opcode::sub ? b.apply(Opcode::neg, size) : size, precision_of(op));
    return b.emit(std::move(nudged));
  }

  /// The 16-bit types are added as `float`, which their operands have been widened to.
  Type precision_of(const ir::Op& op) const {
    const auto origin = [&](Value value) {
      while (source[value].code == Opcode::convert || source[value].code == Opcode::bitcast ||
             source[value].code == Opcode::shl) {
        value = source[value].first();
        if (is_half(source[value].type)) break;
      }
      return source[value].type;
    };
    const Type first = origin(op.operands.front());
    return op.type == Type::f32 && is_half(first) && first == origin(op.operands.back()) ? first : op.type;
  }

  std::vector<bool> steers_, accumulates_;
  std::size_t nudges_ = 0;
};

}  // namespace

double tolerance_of(Type type) {
  switch (type) {
    case Type::f64: return 1e-9;
    case Type::f32: return 1e-3;
    case Type::f16: return 1e-2;
    case Type::bf16: return 5e-2;
    default: return 0;
  }
}

Kernel with_nudged_terms(const Kernel& kernel) {
  const Program& original = *Program::of(kernel);
  const auto nudged = std::make_shared<Program>();
  nudged->name = original.name;
  nudged->math = original.math;
  nudged->parameters = original.parameters;
  nudged->sites = original.sites;
  nudged->foreign = original.foreign;
  nudged->function = canonicalize(Nudger(original.function).run());
  nudged->digest = Hasher().add(original.digest).add(std::string_view("nudged")).finish();
  return Program::as_kernel(nudged);
}

}  // namespace sublet::detail::tune
