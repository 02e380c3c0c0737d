#include "analysis/symbols.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "ir/views.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Whether equal operands give equal results throughout a launch.
bool is_repeatable(const Program& program, const ir::Function& function, const ir::Op& op) {
  const auto is_fixed = [&](Value view) { return is_input(program, function, view); };
  if (ir::is_view_access(op.code) && !std::ranges::all_of(ir::lists_of(function, op.view()), is_fixed))
    return false;
  if (op.code == Opcode::read || op.code == Opcode::read_or || op.code == Opcode::load)
    return is_fixed(op.first());
  return ir::is_leaf(op.code) || ir::is_pure(op.code) || ir::is_view(op.code) || op.code == Opcode::contains;
}

}  // namespace

bool is_input(const Program& program, const ir::Function& function, Value view) {
  const ir::Op& root = function[ir::root_of(function, view)];
  return root.code == Opcode::buffer && root.immediate < program.parameters.size() &&
         program.parameters[root.immediate].kind == ParameterKind::in;
}

Symbols::Symbols(const Program& program, const ir::Function& function)
    : program_(program), function_(function), entries_(function.size()) {
  const auto by_computation = [&](Value left, Value right) {
    const ir::Op &a = function[left], &b = function[right];
    const auto order = std::tie(a.code, a.type, a.immediate) <=> std::tie(b.code, b.type, b.immediate);
    if (order != 0) return order < 0;
    const auto numbered = [&](Value operand) { return number(operand); };
    return std::ranges::lexicographical_compare(a.operands, b.operands, {}, numbered, numbered);
  };
  std::set<Value, decltype(by_computation)> firsts(by_computation);
  ir::walk(function, function.body, [&](Value value, const ir::Op& op) {
    Entry& entry = entries_[value];
    if (op.code == Opcode::expect) {
      const Place own = entry.place;
      entry = entries_[op.value()];
      entry.place = own;
      return;
    }
    const bool pure = is_repeatable(program, function, op) && (!is_inexact(op) || is_computed_once(value));
    entry.number = pure ? *firsts.insert(value).first : value;
    describe(value, pure);

    for (unsigned k = 0; k < op.blocks.size(); ++k) {
      const Place inside{value, k, entry.place.depth + 1};
      for (const Value inner : op.blocks[k].ops) entries_[inner].place = inside;
      for (const Value counter : op.blocks[k].counters) {
        entries_[counter].place = inside;
        entries_[counter].number = counter;
        describe(counter, false);
      }
    }
  });
}

bool Symbols::is_inexact(const ir::Op& op) const {
  using enum Opcode;
  if (!ir::is_arithmetic(op.code) || !is_floating(function_.input_type(op))) return false;
  // Fast code may ignore the sign of a zero.
  if (program_.math == Math::fast && is_floating(op.type)) return true;
  return op.code == add || op.code == sub || op.code == mul || op.code == div || op.code == rem ||
         op.code == math || op.code == rsqrt;
}

/// A proof may take two inexact operations for equal only if `compute_once` will make them one. It does that
/// for those that the host can compute, and for those that can stand ahead of their parallel loop.
bool Symbols::is_computed_once(Value value) const {
  const std::vector<Value>& operands = function_[value].operands;
  if (std::ranges::all_of(operands, [&](Value each) { return origin(each) <= Origin::arguments; }))
    return true;
  Value loop = place(value).owner;
  while (loop != ir::no_value && function_[loop].code != Opcode::parallel) loop = place(loop).owner;
  return loop != ir::no_value &&
         std::ranges::all_of(operands, [&](Value each) { return is_invariant(each, loop); });
}

bool Symbols::is_rounded_argument(Value value) const {
  const ir::Op& op = function_[value];
  return entries_[value].inexact && origin(value) <= Origin::arguments && !is_floating(op.type) &&
         is_floating(function_.input_type(op));
}

/// Sums, products and quotients are rounded correctly, unless the kernel is fast or a sum is fused with a
/// product. Any operand that the kernel makes may turn into a product, even one that it reads back from
/// memory.
bool Symbols::may_round_apart(Value value) const {
  using enum Opcode;
  const ir::Op& op = function_[value];
  const auto is_given = [&](Value operand) {
    const Opcode code = function_[operand].code;
    return ir::is_leaf(code) || ((code == read || code == load) && is_pure(operand));
  };
  // The bits of a NaN that arithmetic makes may follow the order of its operands.
  if (op.code == bitcast) return is_inexact(function_[op.input()]);
  if (!is_inexact(op)) return false;
  if (program_.math == Math::fast) return true;
  if (op.code == add || op.code == sub) return !std::ranges::all_of(op.operands, is_given);
  return op.code != mul && op.code != div;
}

std::optional<Wide> Symbols::constant(Value value) const {
  const bool known = origin(value) == Origin::constants && range(value).is_point();
  return known ? std::optional(range(value).low) : std::nullopt;
}

void Symbols::describe(Value value, bool pure) {
  const ir::Op& op = function_[value];
  Entry& entry = entries_[value];
  entry.pure = pure;
  entry.varies_at = pure ? 0 : entry.place.depth;
  entry.range = Interval::all(op.type);

  if (pure) {
    const bool compiled_in = op.code == Opcode::parameter &&
                             program_.parameters[ir::low_half(op.immediate)].kind == ParameterKind::constant;
    const bool given = ir::is_leaf(op.code) && op.code != Opcode::constant && !compiled_in;
    const bool loads = ir::is_view_access(op.code) || op.code == Opcode::load;
    entry.origin = loads ? Origin::data : given ? Origin::arguments : Origin::constants;
    entry.awaits_constant = compiled_in;
    entry.inexact = is_inexact(op);
    for (const Value operand : op.operands) {
      entry.awaits_constant |= entries_[operand].awaits_constant;
      entry.inexact |= entries_[operand].inexact && is_floating(function_[operand].type);
      entry.varies_at = std::max(entry.varies_at, entries_[operand].varies_at);
      entry.origin = std::max(entry.origin, origin(operand));
    }
  }

  if (pure || ir::is_arithmetic(op.code)) {
    entry.steady = is_rounded_argument(value) ||
                   (!may_round_apart(value) &&
                    std::ranges::all_of(op.operands, [&](Value operand) { return is_steady(operand); }));
  }

  if (op.code == Opcode::constant) entry.range = Interval::of(op.type, op.immediate);
  if (op.code == Opcode::extent) entry.range = Interval::between(0, limit::extent);
  if (op.code == Opcode::counter) {
    const auto [begin, end, step] = bounds(value);
    entry.origin = std::max({Origin::counters, origin(begin), origin(end), origin(step)});
    // A loop that never runs says nothing of values that are numbered like those inside it.
    const Interval values = counter_values(range(begin), range(end), range(step));
    if (!values.empty()) entry.range = values;
  }
  // The host's result is the kernel's only if the host computes it.
  if (ir::is_arithmetic(op.code) && (!is_inexact(op) || entry.origin <= Origin::arguments)) {
    std::array operands{Interval::point(0), Interval::point(0), Interval::point(0)};
    for (std::size_t k = 0; k < op.operands.size(); ++k) operands[k] = range(op.operands[k]);
    entry.range = apply(ir::arithmetic_of(function_, op), operands[0], operands[1], operands[2]);
  }
  if (is_integer(op.type)) entry.form = form_of(value);
}

Affine Symbols::form_of(Value value) const {
  if (const auto known = constant(value)) return Affine::number(*known);
  const auto of_operand = [&](Value operand) { return &form(operand); };
  return break_down(function_, function_[value], of_operand).value_or(Affine::of(number(value)));
}

Affine Symbols::exact_form(Value value) const {
  return range(form(value)).within(Interval::all(function_[value].type)) ? form(value)
                                                                         : Affine::of(number(value));
}

Interval Symbols::range(const Affine& form) const {
  Interval sum = Interval::between(form.constant, form.constant);
  for (const auto& [atom, factor] : form.terms) {
    const Interval& values = range(static_cast<Value>(atom));
    sum.low += factor * (factor > 0 ? values.low : values.high);
    sum.high += factor * (factor > 0 ? values.high : values.low);
  }
  return Interval::between(sum.low, sum.high);
}

ir::Bounds Symbols::bounds(Value counter) const {
  return function_[place(counter).owner].bounds(function_[counter].immediate);
}

std::optional<Direction> Symbols::direction(Value counter) const {
  const ir::Bounds loop = bounds(counter);
  const auto never = [&](Direction way) {
    return counter_values(range(loop.begin), range(loop.end), range(loop.step), way).empty();
  };
  if (never(Direction::down)) return Direction::up;
  return never(Direction::up) ? std::optional(Direction::down) : std::nullopt;
}

Value Symbols::parallel_around(Value value) const {
  Value outermost = ir::no_value;
  for (Value owner = place(value).owner; owner != ir::no_value; owner = place(owner).owner) {
    if (function_[owner].code == Opcode::parallel) outermost = owner;
  }
  return outermost;
}

}  // namespace sublet::detail
