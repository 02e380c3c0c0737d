#include "analysis/symbols.hpp"

#include <algorithm>
#include <set>
#include <tuple>

#include "ir/views.hpp"
#include "limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Whether equal operands give equal results throughout a launch.
bool is_pure(const Program& program, const ir::Function& function, const ir::Op& op) {
  if (op.code == Opcode::read || op.code == Opcode::read_or || op.code == Opcode::load) {
    const ir::Op& root = function[ir::root_of(function, op.operands[0])];
    return root.code == Opcode::buffer && program.parameters[root.immediate].kind == ParameterKind::in;
  }
  return ir::is_leaf(op.code) || ir::is_arithmetic(op.code) || ir::is_view(op.code) ||
         op.code == Opcode::check || op.code == Opcode::contains;
}

}  // namespace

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
      entry = entries_[op.operands[1]];
      entry.place = own;
      return;
    }
    const bool pure = is_pure(program, function, op);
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

void Symbols::describe(Value value, bool pure) {
  const ir::Op& op = function_[value];
  Entry& entry = entries_[value];
  entry.varies_at = pure ? 0 : entry.place.depth;
  entry.range = Interval::all(op.type);

  if (pure) {
    const bool compiled_in =
        op.code == Opcode::parameter && program_.parameters[op.immediate].kind == ParameterKind::constant;
    const bool given = ir::is_leaf(op.code) && op.code != Opcode::constant && !compiled_in;
    const bool loads = ir::is_access(op.code) || op.code == Opcode::load;
    entry.origin = loads ? Origin::data : given ? Origin::arguments : Origin::constants;
    for (const Value operand : op.operands) {
      entry.varies_at = std::max(entry.varies_at, entries_[operand].varies_at);
      entry.origin = std::max(entry.origin, origin(operand));
    }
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
  if (ir::is_arithmetic(op.code)) {
    std::array operands{Interval::point(0), Interval::point(0), Interval::point(0)};
    for (std::size_t k = 0; k < op.operands.size(); ++k) operands[k] = range(op.operands[k]);
    entry.range = apply(ir::arithmetic_of(function_, op), operands[0], operands[1], operands[2]);
  }
  if (ir::is_integer(op.type)) entry.form = form_of(value);
}

Affine Symbols::form_of(Value value) const {
  const ir::Op& op = function_[value];
  if (op.code == Opcode::constant) return Affine::number(range(value).low);
  if (!ir::is_arithmetic(op.code) || !ir::is_integer(function_[op.operands[0]].type))
    return Affine::of(number(value));

  // Narrow values are atoms: a subscript that passes through one pins nothing.
  const Value first = op.operands[0];
  std::optional<Affine> result;
  if (ir::size_of(op.type) == 8 && op.code == Opcode::convert) {
    result = form(first);
  } else if (ir::size_of(op.type) == 8) {
    result = combine(op, form(first), form(op.operands.back()));
  }
  return result ? std::move(*result) : Affine::of(number(value));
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

Symbols::Bounds Symbols::bounds(Value counter) const {
  const std::vector<Value>& operands = function_[place(counter).owner].operands;
  const std::size_t first = 3 * function_[counter].immediate;
  return {operands[first], operands[first + 1], operands[first + 2]};
}

Value Symbols::parallel_around(Value value) const {
  Value outermost = ir::no_value;
  for (Value owner = place(value).owner; owner != ir::no_value; owner = place(owner).owner) {
    if (function_[owner].code == Opcode::parallel) outermost = owner;
  }
  return outermost;
}

}  // namespace sublet::detail
