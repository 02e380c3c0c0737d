#include "jit/model/independence.hpp"

#include <algorithm>
#include <set>

#include "ir/addresses.hpp"
#include "jit/lower/lowered.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

std::optional<Reduction> reduction_by(const Nest& nest, const ir::Op& op) {
  if (op.code == Opcode::min) return Reduction::min;
  if (op.code == Opcode::max) return Reduction::max;
  const bool associates = is_integer(op.type) || nest.setting.plan.program.math == Math::fast;
  if ((op.code == Opcode::add || op.code == Opcode::sub) && associates) return Reduction::sum;
  return std::nullopt;
}

/// Follows a `Var` through one round. Each value on the way is what the round began with, combined with terms
/// that do not depend on that. Nothing else may see one of them, and nothing else may be stored back.
std::optional<Reduction> follow_variable(const Nest& nest, Value loop, Value variable) {
  std::set<Value> running;
  std::optional<Reduction> reduction;
  bool fits = nest[variable].type != Type::boolean;
  const auto runs = [&](Value value) { return running.contains(value); };
  ir::walk(nest.function, nest[loop].body(), [&](Value value, const ir::Op& op) {
    const auto count = std::ranges::count_if(op.operands, runs);
    if (op.code == Opcode::set && op.variable() == variable) {
      fits = fits && runs(op.value());
    } else if ((op.code == Opcode::get && op.variable() == variable) ||
               (op.code == Opcode::select && runs(op.if_true()) && runs(op.if_false()))) {
      running.insert(value);
    } else if (count != 0) {
      const auto own = reduction_by(nest, op);
      fits = fits && own && reduction.value_or(*own) == own && count == 1 &&
             (op.code != Opcode::sub || runs(op.lhs()));
      reduction = own;
      running.insert(value);
    }
  });
  return fits ? reduction : std::nullopt;
}

/// Such updates give one result in any order.
bool only_accumulates(const Nest& nest, const std::vector<Value>& accesses) {
  const ir::Op& first = nest[accesses.front()];
  return std::ranges::all_of(accesses, [&](Value each) {
    const ir::Op& op = nest[each];
    return op.code == Opcode::atomic && nest.uses(each) == 0 && op.type == first.type &&
           op.as<AtomicOp>() == first.as<AtomicOp>() && op.as<AtomicOp>() < AtomicOp::exchange;
  });
}

std::vector<Value> accesses_to(const Nest& nest, Value loop, Value memory) {
  std::vector<Value> accesses;
  ir::walk(nest.function, nest[loop].body(), [&](Value value, const ir::Op& op) {
    if (ir::is_memory_access(op.code) && op.memory() == memory) accesses.push_back(value);
  });
  return accesses;
}

/// With the counter's own term still in `rest`.
std::optional<Pin> pin_on(const Nest& nest, Value access, std::size_t axis) {
  const std::vector<ir::Axis> axes = ir::axes_of(nest.function, nest[access]);
  if (axis >= axes.size()) return std::nullopt;
  Pin pin{.axis = axis, .extents = {}, .rest = nest.form(axes[axis].subscript)};
  for (std::size_t k = 1; k < axes.size(); ++k)
    pin.extents.push_back(nest[nest[access].offset()].operands[2 * k - 1]);
  return pin;
}

}  // namespace

bool is_stop_variable(const ir::Op& op) { return op.code == Opcode::variable && ir::Purpose::of(op).is_stop; }

bool is_stop_test(const ir::Function& function, const ir::Op& op) {
  if (op.code != Opcode::branch) return false;
  const ir::Op& condition = function[op.condition()];
  return condition.code == Opcode::get && is_stop_variable(function[condition.variable()]);
}

bool has_jumps(const ir::Function& function, const ir::Op& loop) {
  ir::Block body = loop.body();
  std::erase_if(body.ops, [&](Value value) { return is_stop_test(function, function[value]); });
  return ir::jumps_out(function, body);
}

// An access that is made has each subscript in its own range, so two that differ on one axis differ.
std::optional<Pin> pin_of(const Nest& nest, Value loop, std::size_t axis, Value memory) {
  const std::vector<Value> accesses = accesses_to(nest, loop, memory);
  const Value counter = nest[loop].body().counters[axis];
  const auto size = [&](Value access) { return size_of(ir::accessed_type(nest.function, nest[access])); };
  for (std::size_t subscript = 0; auto pin = pin_on(nest, accesses.front(), subscript); ++subscript) {
    Wide lowest = pin->rest.constant, highest = lowest;
    const bool agree = std::ranges::all_of(accesses, [&](Value access) {
      const auto own = pin_on(nest, access, subscript);
      if (!own || own->extents != pin->extents || own->rest.terms != pin->rest.terms) return false;
      lowest = std::min(lowest, own->rest.constant);
      highest = std::max(highest, own->rest.constant);
      return size(access) == size(accesses.front());
    });
    pin->factor = pin->rest.factor_of(counter);
    pin->rest = Affine{pin->rest.terms, lowest} - Affine::of(counter) * pin->factor;
    pin->spread = highest - lowest;
    const auto varies = [&](Value value) { return nest.is_inside(value, loop); };
    if (!agree || std::ranges::any_of(pin->extents, varies) ||
        std::ranges::any_of(pin->rest.terms,
                            [&](const auto& term) { return varies(static_cast<Value>(term.atom)); }))
      continue;

    // An odd factor sends no two counters to one subscript, even by wrapping around. Any other must not wrap.
    const Wide magnitude = pin->factor < 0 ? -pin->factor : pin->factor;
    const Interval& values = nest.range(counter);
    const bool cannot_wrap = (values.high - values.low + 1) * magnitude <= INT64_MAX;
    if (pin->spread < magnitude && (cannot_wrap || (pin->spread == 0 && magnitude % 2 == 1))) return pin;
  }
  return std::nullopt;
}

std::optional<Carried> as_carried(const Nest& nest, Value loop, Value variable) {
  const ir::Purpose purpose = ir::Purpose::of(nest[variable]);
  if (!purpose.reduction) {
    const auto reduction = follow_variable(nest, loop, variable);
    return reduction ? std::optional(Carried{*reduction, {variable}}) : std::nullopt;
  }
  if (!ir::has_index(*purpose.reduction)) return Carried{*purpose.reduction, {variable}};

  Carried carried{*purpose.reduction, {}};
  ir::walk(nest.function, nest[loop].body(), [&](Value, const ir::Op& op) {
    if (op.code != Opcode::set) return;
    const ir::Purpose own = ir::Purpose::of(nest[op.variable()]);
    if (own.reduction == purpose.reduction && own.pair == purpose.pair)
      (own.is_index ? carried.variables.index : carried.variables.value) = op.variable();
  });
  const bool whole = carried.variables.value != ir::no_value && carried.variables.index != ir::no_value;
  return whole ? std::optional(carried) : std::nullopt;
}

std::optional<std::vector<Carried>> independent_rounds(const Nest& nest, Value loop) {
  const ir::Op& op = nest[loop];
  if (op.code != Opcode::loop || has_jumps(nest.function, op) || nest.loop().is_marked(ir::mark::unchecked) ||
      op.is_marked(ir::mark::unchecked))
    return std::nullopt;

  std::set<Value> variables, memories;
  bool prints = false, stops = false;
  ir::walk(nest.function, op.body(), [&](Value, const ir::Op& inner) {
    prints = prints || inner.code == Opcode::print;
    stops = stops || (inner.code == Opcode::report && Report::of(inner).stops);
    if (inner.code != Opcode::set && !ir::writes_memory(inner.code)) return;
    if (nest.is_inside(inner.first(), loop) || is_stop_variable(nest[inner.first()])) return;
    (inner.code == Opcode::set ? variables : memories).insert(inner.first());
  });
  // The borrow check has already kept apart the rounds of a loop that was written as a parallel one.
  const bool checked = op.as<ir::Rounds>() == ir::Rounds::independent;
  const auto is_apart = [&](Value memory) {
    return nest[memory].code == Opcode::buffer &&
           (checked || only_accumulates(nest, accesses_to(nest, loop, memory)) ||
            pin_of(nest, loop, 0, memory));
  };
  if (prints || !std::ranges::all_of(memories, is_apart)) return std::nullopt;

  std::vector<Carried> all;
  for (const Value variable : variables) {
    const auto carried = as_carried(nest, loop, variable);
    // After a fault, anything but a reducer holds just what the rounds until then have made it.
    if (!carried || (stops && !ir::Purpose::of(nest[variable]).reduction)) return std::nullopt;
    if (carried->variables.value == variable) all.push_back(*carried);
  }
  return all;
}

}  // namespace sublet::detail
