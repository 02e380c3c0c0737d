#include "engine/probe/flops.hpp"

#include <cmath>

#include "support/floating_environment.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

void add_to(Flops& sum, const Flops& term, double times) {
  sum.all += times * term.all;
  sum.doubles += times * term.doubles;
  sum.costly += times * term.costly;
}

Flops flops_of(const ir::Function& function, const ir::Op& op) {
  const Type type = op.code == Opcode::feed ? function[op.value()].type : op.type;
  if (!is_floating(type)) return {};
  double count = 1;
  bool costly = false;
  switch (op.code) {
    using enum Opcode;
    case add:
    case sub:
    case mul:
    case min:
    case max:
    case feed:
    case prefix:
    case atomic: break;
    case div:
    case rem:
    case rsqrt: costly = true; break;
    case math:
      if (op.as<MathFunction>() == MathFunction::fma) count = 2;
      costly = op.as<MathFunction>() == MathFunction::sqrt || op.as<MathFunction>() > MathFunction::fma;
      break;
    default: return {};
  }
  return {count, type == Type::f64 ? count : 0, costly ? count : 0};
}

/// One way through a stage: each loop stands at one of its rounds, which counts for them all.
class Walk {
 public:
  Walk(const ir::Function& function, Registers registers) : function_(function), values_(function.size()) {
    for (Value value = 0; value < function.size(); ++value) {
      const ir::Op& op = function[value];
      if (op.code == Opcode::constant) values_[value].bits = op.immediate;
      if (op.code == Opcode::argument) values_[value].bits = registers[op.immediate];
    }
  }

  Flops count(std::size_t sample) {
    sample_ = static_cast<double>(sample);
    return visit(function_.body, 0);
  }

  /// Whether another choice of rounds could give another count.
  bool varies = false;
  bool follows_data = false;

 private:
  struct Known {
    std::optional<Bits> bits{};
    bool follows_counter = false;
  };

  Flops visit(const ir::Block& block, std::size_t depth) {
    Flops sum;
    for (const Value value : block.ops) {
      const ir::Op& op = function_[value];
      if (ir::is_arithmetic(op.code)) compute(value, op);
      if (op.code == Opcode::branch) {
        add_to(sum, visit_branch(op, depth), 1);
      } else if (!op.blocks.empty()) {
        add_to(sum, visit_loop(op, depth), 1);
      } else {
        add_to(sum, flops_of(function_, op), 1);
      }
    }
    return sum;
  }

  void compute(Value value, const ir::Op& op) {
    Known& result = values_[value] = {};
    std::array<Bits, 3> operands{};
    for (std::size_t k = 0; k < op.operands.size(); ++k) {
      const Known& operand = values_[op.operands[k]];
      if (!operand.bits) return;
      operands[k] = *operand.bits;
      result.follows_counter |= operand.follows_counter;
    }
    result.bits = evaluate(ir::arithmetic_of(function_, op), operands[0], operands[1], operands[2]);
  }

  std::optional<std::int64_t> decided_by(Value value) {
    const Known& known = values_[value];
    if (!known.bits) return std::nullopt;
    varies |= known.follows_counter;
    return static_cast<std::int64_t>(*known.bits);
  }

  Flops visit_branch(const ir::Op& op, std::size_t depth) {
    if (const auto condition = decided_by(op.condition()))
      return visit(op.blocks[*condition != 0 ? 0 : 1], depth);
    const Flops one = visit(op.blocks[0], depth), other = visit(op.blocks[1], depth);
    return one.all > other.all ? one : other;
  }

  Flops visit_loop(const ir::Op& op, std::size_t depth) {
    bool is_counted = op.code != Opcode::repeat && !has_break(op.body());
    double rounds = 1;
    for (std::size_t axis = 0; axis < op.rank(); ++axis) {
      const ir::Bounds bounds = op.bounds(axis);
      const auto begin = decided_by(bounds.begin), end = decided_by(bounds.end),
                 step = decided_by(bounds.step);
      Known& counter = values_[op.body().counters[axis]] = {};
      if (!begin || !end || !step || *step == 0) {
        is_counted = false;
        continue;
      }
      const double count =
          std::ceil((static_cast<double>(*end) - static_cast<double>(*begin)) / static_cast<double>(*step));
      if (count <= 0) return {};
      rounds *= count;
      counter = {static_cast<Bits>(*begin) +
                     static_cast<Bits>(*step) * static_cast<Bits>(count * fraction(depth + axis)),
                 true};
    }
    Flops sum;
    add_to(sum, visit(op.body(), depth + op.rank()), rounds);
    follows_data |= !is_counted && sum.all > 0;
    return sum;
  }

  /// Multiples of the roots of primes fill a cube more evenly than random numbers do.
  double fraction(std::size_t depth) const {
    constexpr std::array<double, 8> primes{2, 3, 5, 7, 11, 13, 17, 19};
    return std::fmod(0.5 + sample_ * std::sqrt(primes[depth % primes.size()]), 1.0);
  }

  bool has_break(const ir::Block& block) const {
    return std::ranges::any_of(block.ops, [&](Value value) {
      const ir::Op& op = function_[value];
      return op.code == Opcode::break_ ||
             (op.code == Opcode::branch && (has_break(op.blocks[0]) || has_break(op.blocks[1])));
    });
  }

  const ir::Function& function_;
  std::vector<Known> values_;
  double sample_ = 0;
};

}  // namespace

void FlopCounter::add(const Stage& stage, Registers registers) {
  if (!is_known_) return;
  const DefaultFloatingEnvironment environment;
  Walk walk(stage.function, registers);
  Flops sum = walk.count(samples_++);
  std::size_t count = 1;
  if (walk.varies) {
    // The errors of a stage that is launched many times cancel, so each launch needs fewer samples.
    constexpr std::size_t most_samples = 2048, most_operations = 1 << 19;
    count += std::min(most_samples, most_operations / stage.function.size()) / ++sampled_launches_;
    for (std::size_t k = 1; k < count; ++k) add_to(sum, walk.count(samples_++), 1);
  }
  add_to(total_, sum, 1 / static_cast<double>(count));
  is_known_ = !walk.follows_data;
}

}  // namespace sublet::detail
