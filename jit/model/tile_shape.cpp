#include "jit/model/tile_shape.hpp"

#include <algorithm>
#include <ranges>

namespace sublet::detail {
namespace {

using ir::Value;

/// Each has a tile of its own, and registers for the next one.
constexpr std::size_t most_operands = 8;

bool only_computes(const ir::Op& op) {
  return op.code != Opcode::allocate &&
         (!ir::is_statement(op.code) || op.code == Opcode::set || op.code == Opcode::branch);
}

/// For each value that a round computes from loads, one of those.
std::map<Value, Value> find_loads(const Nest& nest, const ir::Block& round) {
  std::map<Value, Value> loads;
  for (const Value value : round.ops) {
    if (nest[value].code == Opcode::load) loads[value] = value;
    for (const Value operand : nest[value].operands) {
      if (loads.contains(operand)) loads.emplace(value, loads[operand]);
    }
  }
  return loads;
}

}  // namespace

std::optional<TileShape> find_tile_shape(const Nest& nest, std::array<std::size_t, 2> sides) {
  const ir::Function& function = nest.function;
  const std::vector<Value>& item = nest.loop().body().ops;
  const auto loop = std::ranges::find_if_not(
      item, [&](Value value) { return only_computes(nest[value]) && nest[value].blocks.empty(); });
  const auto reports = [](const ir::Op& op) { return op.code == Opcode::report; };
  if (loop == item.end() || nest[*loop].code != Opcode::loop || nest.inputs_of(nest[*loop]) != 0 ||
      ir::any_of(function, nest[*loop].body(), std::not_fn(only_computes)) ||
      ir::any_of(function, nest.loop().body(), reports) || nest.loop().is_marked(ir::mark::unchecked))
    return std::nullopt;
  // Lanes past the edge load nothing, so on the CPU they would disagree on a length that comes from data.
  const auto follows_data = [&](const ir::Op& op) {
    return op.code == Opcode::loop && (nest.inputs_of(op) & data_dim) != 0;
  };
  if (!nest.setting.target.is_gpu() && ir::any_of(function, nest.loop().body(), follows_data))
    return std::nullopt;

  TileShape shape{.loop = *loop,
                  .operands = {},
                  .before = {.ops = {item.begin(), loop}},
                  .round = {},
                  .after = {.ops = {loop + 1, item.end()}}};
  // From the statements back to the last values that the items of a row, or of a column, agree on.
  const std::map<Value, Value> loads = find_loads(nest, nest[*loop].body());
  std::vector<bool> wanted(function.size());
  const auto want_operands = [&](Value, const ir::Op& op) {
    for (const Value operand : op.operands) wanted[operand] = true;
  };
  for (const Value value : std::views::reverse(nest[*loop].body().ops)) {
    const ir::Op& op = nest[value];
    if (!wanted[value] && !ir::is_statement(op.code)) continue;
    const Dims depends = nest.motion(value).depends;
    const bool by_row = (depends & bit_of(sides[0])) != 0, by_column = (depends & bit_of(sides[1])) != 0;
    if (loads.contains(value) && nest.is_recomputable(value) && !(by_row && by_column) &&
        op.code != Opcode::address && (depends & bit_of(nest.dim_of(*loop))) != 0) {
      const auto side = by_row || by_column ? std::optional<std::size_t>(by_column) : std::nullopt;
      shape.operands.push_back({value, side, loads.at(value)});
      continue;
    }
    shape.round.ops.push_back(value);
    want_operands(value, op);
    for (const ir::Block& block : op.blocks) ir::walk(function, block, want_operands);
  }
  std::ranges::reverse(shape.round.ops);
  std::ranges::reverse(shape.operands);
  if (shape.operands.empty() || shape.operands.size() > most_operands) return std::nullopt;
  return shape;
}

bool can_run_in_lockstep(const Nest& nest, std::size_t axis) {
  return !nest.loop().is_marked(ir::mark::unchecked) &&
         !ir::any_of(nest.function, nest.loop().body(), [&](const ir::Op& op) {
           if (op.code == Opcode::loop) return (nest.inputs_of(op) & bit_of(axis)) != 0;
           return op.code == Opcode::store ? op.as<ir::Coherence>() == ir::Coherence::coherent
                                           : !only_computes(op);
         });
}

}  // namespace sublet::detail
