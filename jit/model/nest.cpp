#include "jit/model/nest.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "support/floating_environment.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Of a `while_loop`, or of a loop whose length nothing hints at.
constexpr double assumed_rounds = 8;
constexpr double assumed_items = 1 << 24;
constexpr unsigned most_zero_bits = 2;

double number(Bits sample) { return static_cast<double>(static_cast<std::int64_t>(sample)); }

void add_slopes(Motion& sum, const Motion& term, double factor) {
  sum.slopes.resize(std::max(sum.slopes.size(), term.slopes.size()));
  for (std::size_t dim = 0; dim < term.slopes.size(); ++dim) sum.slopes[dim] += factor * term.slopes[dim];
  sum.scattered |= term.scattered;
  sum.bent |= term.bent;
}

}  // namespace

Nest::Nest(const Setting& given, const ir::Function& stage)
    : setting(given),
      function(stage),
      root(parallel_loop_of(stage)),
      forms_(affine_forms(stage)),
      facts_(stage.size()) {
  if (root != ir::no_value) {
    ir::walk(function, loop().body(), [&](Value, const ir::Op& op) {
      if (ir::writes_memory(op.code)) facts_[op.memory()].written = true;
    });
  }
  const DefaultFloatingEnvironment environment;
  visit(function.body, ir::no_value, 0);
}

Dims Nest::inputs_of(const ir::Op& op) const {
  Dims dims = 0;
  for (const Value operand : op.operands) dims |= motion(operand).depends;
  return dims;
}

bool Nest::is_inside(Value value, Value loop) const {
  do {
    value = owner(value);
  } while (value != loop && value != ir::no_value);
  return value != ir::no_value;
}

double Nest::typical_runs(Value value) const {
  double runs = 1;
  for (Value around = owner(value); around != ir::no_value; around = owner(around)) {
    if (function[around].code == Opcode::repeat) runs *= assumed_rounds;
    for (const Value each : function[around].body().counters) runs *= counts_.at(each).typical;
  }
  return runs;
}

void Nest::visit(const ir::Block& block, Value owner, std::size_t dims) {
  for (const Value value : block.ops) {
    const ir::Op& op = function[value];
    facts_[value].owner = owner;
    facts_[value].dim = dims;
    for (const Value operand : op.operands) ++facts_[operand].uses;
    describe(value, dims);
    for (const ir::Block& inner : op.blocks) {
      for (std::size_t axis = 0; axis < inner.counters.size(); ++axis) describe_counter(value, axis);
      visit(inner, value, dims + (op.code == Opcode::repeat ? 1 : inner.counters.size()));
    }
    if (op.code == Opcode::loop && count(value).is_ragged) guess_ragged_count(value);
  }
}

void Nest::describe(Value value, std::size_t dims) {
  const ir::Op& op = function[value];
  Facts& facts = facts_[value];
  const bool in_item = root != ir::no_value && is_inside(value, root);
  const bool only_reads =
      op.code == Opcode::load && function[op.memory()].code == Opcode::buffer && !is_written(op.memory());
  facts.recomputable =
      !in_item || ((ir::is_pure_on_device(op.code) || only_reads) &&
                   std::ranges::all_of(op.operands, [&](Value v) { return is_recomputable(v); }));
  facts.range = Interval::all(op.type);

  if (op.code == Opcode::constant) {
    facts.range = Interval::of(op.type, op.immediate);
    facts.motion.sample = op.immediate;
  } else if (op.code == Opcode::argument && is_integer(op.type)) {
    facts.range = setting.range_of(op.immediate, op.type);
    facts.motion.sample = wrap(op.type, static_cast<Bits>(setting.typical(op.immediate)));
  } else if (ir::is_arithmetic(op.code) || op.code == Opcode::address) {
    facts.motion = motion_of(op);
    if (op.code != Opcode::address && !is_floating(op.type) && !is_floating(function.input_type(op))) {
      const auto operand = [&](std::size_t k) {
        return k < op.operands.size() ? range(op.operands[k]) : Interval::point(0);
      };
      facts.range = apply(ir::arithmetic_of(function, op), operand(0), operand(1), operand(2));
      // `specialize` says that a power of two divides an extent by rounding it down.
      if (op.code == Opcode::bit_and && operand(0).low >= 0 && operand(1).is_point() && operand(1).low < 0 &&
          std::has_single_bit(static_cast<Bits>(-operand(1).low)))
        facts.range = Interval::between(operand(0).low & operand(1).low, operand(0).high);
    }
  } else if (in_item && op.code == Opcode::foreign) {
    facts.motion.depends = facts.motion.scattered = data_dim | inputs_of(op);
  } else if (in_item && op.type != Type::none) {
    facts.motion.depends = facts.motion.scattered =
        data_dim | (only_reads ? inputs_of(op) : bit_of(dims) - 1);
  }
  if (is_integer(op.type)) facts.zero_bits = std::min(zero_bits_of(op), most_zero_bits);
}

unsigned Nest::zero_bits_of(const ir::Op& op) const {
  if (op.code == Opcode::constant) return static_cast<unsigned>(std::countr_zero(op.immediate));
  if (op.operands.size() != 2 || !ir::is_arithmetic(op.code)) {
    return op.code == Opcode::convert ? facts_[op.input()].zero_bits : 0;
  }
  const unsigned a = facts_[op.lhs()].zero_bits, b = facts_[op.rhs()].zero_bits;
  switch (op.code) {
    case Opcode::mul: return a + b;
    case Opcode::bit_and: return std::max(a, b);
    case Opcode::add:
    case Opcode::sub:
    case Opcode::min:
    case Opcode::max: return std::min(a, b);
    default: return 0;
  }
}

Motion Nest::motion_of(const ir::Op& op) const {
  Motion result{.depends = inputs_of(op)};
  const auto operand = [&](std::size_t k) -> const Motion& {
    return motion(op.operands[std::min(k, op.operands.size() - 1)]);
  };
  if (op.code == Opcode::address) {
    Bits stride = 1;
    for (std::size_t k = op.operands.size() + 1; k > 0; k -= 2) {
      result.sample += operand(k - 2).sample * stride;
      add_slopes(result, operand(k - 2), number(stride));
      if (k > 2) stride *= operand(k - 3).sample;
    }
    return result;
  }

  const Motion &a = operand(0), &b = operand(1), &c = operand(2);
  if (is_floating(op.type) || is_floating(function.input_type(op))) {
    result.sample = is_integer(op.type) ? 1 : 0;
    result.scattered = result.depends;
    return result;
  }
  result.sample = evaluate(ir::arithmetic_of(function, op), a.sample, b.sample, c.sample);
  const auto bend = [&](const Motion& followed, double factor) {
    add_slopes(result, followed, factor);
    result.bent = result.depends;
  };
  const double power = std::ldexp(1.0, static_cast<int>(b.sample & 63));
  const bool by_number = b.depends == 0;
  switch (op.code) {
    using enum Opcode;
    case convert: add_slopes(result, a, 1); break;
    case neg: add_slopes(result, a, -1); break;
    case add:
    case sub:
      add_slopes(result, a, 1);
      add_slopes(result, b, op.code == add ? 1 : -1);
      break;
    case mul:
      add_slopes(result, a, number(b.sample));
      add_slopes(result, b, number(a.sample));
      break;
    case select: bend(a.sample != 0 ? b : c, 1); break;
    case min:
    case max: bend(result.sample == a.sample ? a : b, 1); break;
    case abs: bend(a, 1); break;
    default:
      if (by_number && op.code == shl) {
        add_slopes(result, a, power);
      } else if (by_number && (op.code == div || op.code == shr)) {
        bend(a, 1 / (op.code == shr ? power : std::max(number(b.sample), 1.0)));
      } else if (by_number && (op.code == rem || op.code == bit_and || op.code == bit_xor)) {
        bend(a, 1);
      } else {
        result.scattered = result.depends;
      }
  }
  return result;
}

void Nest::describe_counter(Value loop, std::size_t axis) {
  const auto [begin, end, step] = function[loop].bounds(axis);
  const Affine span = form(end) - form(begin);
  Count& count = counts_[counter(loop, axis)];

  const Interval &from = range(begin), &to = range(end), &by = range(step);
  const Wide longest = std::max(by.high > 0 ? to.high - from.low : 0, by.low < 0 ? from.high - to.low : 0);
  count.range = Interval::between(0, std::max<Wide>(longest, 0));
  if (by.is_point() && by.low != 0) {
    const auto steps = [&](Wide distance) {
      const Wide length = by.low > 0 ? by.low : -by.low;
      return (std::max<Wide>(distance, 0) + length - 1) / length;
    };
    count.range =
        Interval::between(steps(by.low > 0 ? to.low - from.high : from.low - to.high), steps(longest));
  }
  if (by.is(1)) {
    auto bits = static_cast<unsigned>(std::countr_zero(static_cast<Bits>(span.constant)));
    for (const auto& [atom, factor] : span.terms) {
      const auto own = static_cast<unsigned>(std::countr_zero(static_cast<Bits>(factor)));
      bits = std::min(bits, own + facts_[atom].zero_bits);
    }
    count.multiple = std::int64_t{1} << std::min(bits, most_zero_bits);
  }
  count.is_ragged = std::ranges::any_of(span.terms, [&](const Affine::Term& term) {
    return (motion(static_cast<Value>(term.atom)).depends & data_dim) != 0;
  });
  const double stride = motion(step).sample == 0 ? 1 : number(motion(step).sample);
  const double rounds = std::ceil((number(motion(end).sample) - number(motion(begin).sample)) / stride);
  count.typical = count.is_ragged ? assumed_rounds : std::clamp(rounds, 1.0, 0x1p40);
  // A loop that only streams has one variant for all lengths, which had better suit a long one.
  if (loop == root && function[loop].rank() == 1 && count.range.high > INT32_MAX)
    count.typical = assumed_items;

  const std::size_t dim = dim_of(loop) + axis;
  Facts& facts = facts_[counter(loop, axis)];
  facts.owner = loop;
  facts.recomputable = is_recomputable(begin) && is_recomputable(step);
  facts.range = counter_values(from, to, by);
  if (setting.known.narrow && (loop == root || function[loop].is_marked(ir::mark::bounded)))
    facts.range = clip(facts.range, -narrow_bound, narrow_bound);
  // A loop that never runs says nothing of the values that were hoisted out of it.
  if (facts.range.empty()) facts.range = Interval::all(Type::i64);

  // A multiple of 16 in the middle, so that samples show how accesses are aligned.
  const auto middle = static_cast<Bits>(count.typical / 32) * 16;
  facts.motion = motion(begin);
  facts.motion.sample += middle * motion(step).sample;
  facts.motion.depends |= bit_of(dim) | motion(step).depends;
  facts.motion.slopes.resize(dim + 1);
  facts.motion.slopes[dim] = stride;
}

/// Between them, the rows of a ragged loop usually walk through a whole buffer once.
void Nest::guess_ragged_count(Value loop) {
  if (root == ir::no_value || !is_inside(loop, root)) return;
  double elements = 0;
  ir::walk(function, function[loop].body(), [&](Value, const ir::Op& op) {
    if (!ir::is_memory_access(op.code) || function[op.memory()].code != Opcode::buffer) return;
    const double slope = std::abs(motion(op.offset()).slope(dim_of(loop)));
    const double bytes = setting.typical_bytes(function[op.memory()].immediate);
    if (slope >= 1) elements = std::max(elements, bytes / size_of(ir::accessed_type(function, op)) / slope);
  });
  if (const double each = elements / typical_runs(loop); each >= 1) counts_[counter(loop, 0)].typical = each;
}

}  // namespace sublet::detail
