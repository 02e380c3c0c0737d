#include "jit/schedule/matrix/tile_steps.hpp"

#include <set>

namespace sublet::detail {

using ir::TileStep;
using ir::Value;

TileSteps::TileSteps(const Nest& given) : nest(given) { visit(nest.loop().body()); }

void TileSteps::visit(const ir::Block& block) {
  for (const Value value : block.ops) {
    const ir::Op& op = nest[value];
    if (op.code == Opcode::parallel) {
      add(value, op.body());
    } else if (reaches_tile(op)) {
      add(value, {.ops = {value}});
    } else {
      for (const ir::Block& inner : op.blocks) visit(inner);
    }
  }
}

void TileSteps::add(Value value, const ir::Block& code) {
  const ir::Op& phase = nest[value];
  Step step{.kind = ir::tile_step_of(phase)};
  ir::walk(nest.function, code, [&](Value each, const ir::Op& op) {
    if (!reaches_tile(op)) return;
    if (op.code == Opcode::load) {
      step.reads.push_back(each);
      tiles[op.memory()].readers.push_back(value);
    } else {
      step.result = op.memory();
      step.element = op.value();
    }
  });
  if (step.kind == TileStep::none && step.reads.empty()) return;
  for (std::size_t axis = 0; step.kind != TileStep::none && axis < 2; ++axis)
    step.extents[axis] = nest.function.constant(phase.bounds(axis).end).value();
  if (step.result != ir::no_value) {
    Tile& tile = tiles[step.result];
    tile.extents = step.extents;
    tile.type = nest[step.result].type;
    tile.writers.push_back(value);
  }
  if (step.kind == TileStep::product || step.kind == TileStep::reduction) read_fold(step, phase);
  steps.emplace(value, std::move(step));
}

void TileSteps::read_fold(Step& step, const ir::Op& phase) const {
  const Value loop =
      *std::ranges::find(phase.body().ops, Opcode::loop, [&](Value each) { return nest[each].code; });
  for (const Value read : step.reads) {
    const Value tile = nest[read].memory();
    if (nest.is_inside(read, loop)) {
      step.axis = subscripts_of(nest[read])[1] == nest[loop].body().counters[0] ? 1 : 0;
      step.factors[1 - step.axis] = tile;
    } else {
      step.start = tile;
    }
  }
  const Opcode combines = nest[nest[nest[loop].body().ops.back()].value()].code;
  step.reduction = combines == Opcode::min   ? Reduction::min
                   : combines == Opcode::max ? Reduction::max
                                             : Reduction::sum;
}

Pair<Value> TileSteps::subscripts_of(const ir::Op& access) const {
  const ir::Op& offset = nest[access.offset()];
  if (offset.code != Opcode::address) return {ir::no_value, access.offset()};
  return {offset.operands.front(), offset.operands.back()};
}

bool TileSteps::is_aligned(Value read, Value step) const {
  const Step& reader = steps.at(step);
  if (reader.kind != TileStep::map || nest.function.constant(nest[read].enabled()) != 1) return false;
  const Pair<Value> at = subscripts_of(nest[read]);
  const auto agrees = [&](std::size_t axis) {
    const std::int64_t extent = tiles.at(nest[read].memory()).extents[axis];
    return extent == 1 || (extent == reader.extents[axis] && at[axis] == nest[step].body().counters[axis]);
  };
  return agrees(0) && agrees(1);
}

bool TileSteps::is_derived(Value value, Value scope) const {
  std::set<Value> seen;
  for (std::vector work{value}; !work.empty();) {
    const Value next = work.back();
    work.pop_back();
    if (!nest.is_inside(next, scope) || !seen.insert(next).second) continue;
    const ir::Op& op = nest[next];
    const bool only_reads =
        op.code == Opcode::load && nest[op.memory()].code == Opcode::buffer && !nest.is_written(op.memory());
    if (!only_reads && !ir::is_pure_on_device(op.code) && op.code != Opcode::counter) return false;
    work.insert(work.end(), op.operands.begin(), op.operands.end());
  }
  return true;
}

bool TileSteps::is_derived_tile(Value tile) const {
  const std::vector<Value>& writers = tiles.at(tile).writers;
  const Step& step = steps.at(writers.front());
  const auto is_statement = [&](Value each) { return ir::is_statement(nest[each].code); };
  return writers.size() == 1 && step.kind == TileStep::map &&
         std::ranges::count_if(nest[writers.front()].body().ops, is_statement) == 1 &&
         is_derived(step.element, writers.front());
}

}  // namespace sublet::detail
