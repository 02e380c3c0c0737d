#include "jit/schedule/matrix/supply.hpp"

#include <cmath>
#include <numeric>

#include "ir/addresses.hpp"
#include "ir/narrow_floats.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

constexpr std::size_t most_tensor_axes = 5;

void add_conditions(const Nest& nest, Value condition, std::vector<Value>& all) {
  if (nest.function.constant(condition) == 1 || std::ranges::count(all, condition) != 0) return;
  const ir::Op& op = nest[condition];
  if (op.code != Opcode::bit_and && op.code != Opcode::logical_and) return all.push_back(condition);
  for (const Value operand : op.operands) add_conditions(nest, operand, all);
}

/// Finds the load that an element is a copy of, if there is one.
void find_load(const Nest& nest, Value element, Supply& supply) {
  const ir::Op& op = nest[element];
  const auto rounding = ir::rounded_from(nest.function, element);
  if (op.code == Opcode::select && nest.function.constant(op.if_false()) == 0) {
    add_conditions(nest, op.condition(), supply.conditions);
    find_load(nest, op.if_true(), supply);
  } else if (rounding && rounding->format == ir::Format::tf32) {
    supply.rounds_to_tf32 = true;
    find_load(nest, rounding->single, supply);
  } else if (op.code == Opcode::load && nest.is_inside(element, supply.step)) {
    add_conditions(nest, op.enabled(), supply.conditions);
    supply.load = element;
  }
}

class TensorFinder {
 public:
  TensorFinder(const Nest& nest, const Supply& supply)
      : nest_(nest),
        supply_(supply),
        runs_{supply.runs, Runs(nest, supply.step, 1 - supply.axis)},
        axes_(ir::axes_of(nest.function, nest[supply.load])),
        uniform_(find_uniform(nest.function)) {
    std::ranges::reverse(axes_);
  }

  std::optional<Supply> find() {
    if (!has_box()) return std::nullopt;
    const std::vector<Value> conditions = std::exchange(supply_.conditions, {});
    for (const Value condition : conditions) {
      const Pair<bool> varies{runs_[0].varies(condition), runs_[1].varies(condition)};
      if (!varies[0] && !varies[1]) {
        supply_.conditions.push_back(condition);
      } else if ((varies[0] && varies[1]) || !add_edge(nest_[condition], varies[0] ? 0 : 1)) {
        return std::nullopt;
      }
    }
    supply_.route = Supply::Route::tensor;
    return supply_;
  }

 private:
  bool has_box() {
    const std::vector<Value>& address = nest_[nest_[supply_.load].offset()].operands;
    if (axes_.size() < 2 || axes_.size() > most_tensor_axes || runs_[1].varies(axes_[0].subscript) ||
        runs_[0].multiple(address.end()[-2]) * size_of(nest_[supply_.load].type) % 16 != 0 ||
        runs_[0].multiple(axes_[0].subscript) * size_of(nest_[supply_.load].type) % 16 != 0)
      return false;
    for (std::size_t axis = 1; axis < axes_.size(); ++axis) {
      if (!uniform_[address[2 * axis - 1]]) return false;
      if (!runs_[1].varies(axes_[axis].subscript)) continue;
      if (supply_.line_axis != 0 || !runs_[1].follows(axes_[axis].subscript)) return false;
      supply_.line_axis = axis;
    }
    return supply_.line_axis != 0;
  }

  static bool is_small(const Interval& range) {
    return range.within(Interval::between(-Supply::Edge::reach, Supply::Edge::reach));
  }
  bool is_small(const Affine& form) const {
    const auto size = [](Wide number) { return std::abs(static_cast<double>(number)); };
    double most = size(form.constant);
    for (const auto& [atom, factor] : form.terms) {
      const Interval& range = nest_.range(static_cast<Value>(atom));
      most += size(factor) * std::max(size(range.low), size(range.high));
    }
    return most <= size(Supply::Edge::reach);
  }

  bool add_edge(const ir::Op& test, std::size_t side) {
    if (test.code != Opcode::lt) return false;
    const Value x = compared_value(nest_, test.lhs()), limit = compared_value(nest_, test.rhs());
    if (nest_[x].type != Type::i64 || nest_[limit].type != Type::i64 || !uniform_[limit]) return false;
    const Affine shift = nest_.form(axes_[side == 0 ? 0 : supply_.line_axis].subscript) - nest_.form(x);
    // An unsigned test also fails below 0, where the engine sees an edge only if the subscript is `x` itself.
    const bool is_signed_test = is_signed(nest_.function.input_type(test));
    if (!is_signed_test && (nest_.range(limit).low < 0 || (shift != Affine{} && nest_.range(x).low < 0)))
      return false;
    // An `x` that wraps would pass its limit twice.
    if (!is_small(shift) && !is_small(nest_.range(x))) return false;
    supply_.edges[side].push_back({limit, shift});
    return std::ranges::all_of(shift.terms, [&](const Affine::Term& term) { return uniform_[term.atom]; });
  }

  const Nest& nest_;
  Supply supply_;
  /// Along a line, and across the lines.
  Pair<Runs> runs_;
  /// From the last.
  std::vector<ir::Axis> axes_;
  std::vector<bool> uniform_;
};

}  // namespace

Supply find_supply(const TileSteps& all, Value tile, Fetched fetched) {
  const Nest& nest = all.nest;
  const TileSteps::Tile& facts = all.tiles.at(tile);
  const Value step = facts.writers[0], element = all.steps.at(step).element;
  const std::vector<Value> loads = loads_behind(nest, element, step);
  const auto width_along = [&](std::size_t axis) {
    const Runs runs(nest, step, axis);
    std::int64_t widest = 0;
    for (const Value load : loads) widest = std::max(widest, runs.width_of(nest[load]));
    return widest;
  };
  const std::size_t axis = width_along(0) > width_along(1) ? 0 : 1;
  const std::int64_t size = size_of(facts.type), per_word = std::max<std::int64_t>(4 / size, 1);
  Supply supply{.step = step,
                .axis = axis,
                .run = std::clamp(width_along(axis), per_word, 16 / size),
                .runs = Runs(nest, step, axis)};

  const TargetInfo& target = nest.setting.target;
  find_load(nest, element, supply);
  if (supply.load == ir::no_value || !has_async_copies(target)) return supply;
  std::int64_t run = supply.runs.width_of(nest[supply.load]);
  if (run * size == 16 && fetched == Fetched::repeatedly && has_tensor_copies(target) &&
      nest.setting.known.narrow) {
    if (auto tensor = TensorFinder(nest, supply).find()) return std::move(*tensor);
  }
  for (const Value condition : supply.conditions) run = std::min(run, supply.runs.steady_for(condition));
  if (run >= per_word && !supply.rounds_to_tf32) {
    supply.route = Supply::Route::copies;
    supply.run = run;
  }
  return supply;
}

}  // namespace sublet::detail
