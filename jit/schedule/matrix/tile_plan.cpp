#include "jit/schedule/matrix/tile_plan.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>

#include "ir/narrow_floats.hpp"
#include "jit/model/contraction.hpp"
#include "jit/model/independence.hpp"

namespace sublet::detail {
namespace {

using ir::TileStep;
using ir::Value;

/// An entry's parameters have room for so many tensor maps, beside so many buffers and scalars.
constexpr std::int64_t most_tensors = 8, most_other_parameters = 200;

/// Hands out the lowest place that is free.
class Arena {
 public:
  void take(SharedLayout& place, std::int64_t copies = 1) {
    const std::int64_t bytes = place.bytes() * copies;
    place.start = 0;
    for (auto next = taken_.begin(); next != taken_.end() && next->first < place.start + bytes; ++next)
      place.start = next->second;
    taken_[place.start] = place.start + bytes;
    size = std::max(size, place.start + bytes);
  }
  void release(const SharedLayout& place) { taken_.erase(place.start); }

  std::int64_t size = 0;

 private:
  /// The end of each range, by its start.
  std::map<std::int64_t, std::int64_t> taken_;
};

}  // namespace

TilePlan::TilePlan(const Nest& nest, std::int64_t stages) : all(nest), nest_(nest) {
  find_supplies();
  choose_units();
  choose_layout();
  for (const auto& [value, step] : all.steps) find_spills(value, step);
  fit(stages);
}

void TilePlan::find_supplies() {
  const auto is_parameter = [](const ir::Op& op) {
    return op.code == Opcode::argument || op.code == Opcode::buffer;
  };
  std::int64_t tensors =
      std::ranges::count_if(nest_.function.ops, is_parameter) > most_other_parameters ? most_tensors : 0;
  for (const auto& [tile, facts] : all.tiles) {
    const auto multiplies = [&, own = tile](Value reader) {
      return all.steps.at(reader).kind == TileStep::product && all.steps.at(reader).start != own;
    };
    if (facts.readers.empty() || std::ranges::min(facts.extents) == 1 ||
        !std::ranges::all_of(facts.readers, multiplies) || !all.is_derived_tile(tile))
      continue;
    const Value loop = nest_.owner(facts.writers[0]);
    const bool is_ahead = nest_[loop].code == Opcode::loop && !has_jumps(nest_.function, nest_[loop]) &&
                          all.is_derived(all.steps.at(facts.writers[0]).element, loop);
    if (is_ahead) pipelines[loop].tiles.push_back(tile);
    const Fetched fetched = is_ahead && tensors < most_tensors ? Fetched::repeatedly : Fetched::once;
    const Supply& supply = supplies.emplace(tile, find_supply(all, tile, fetched)).first->second;
    tensors += supply.route == Supply::Route::tensor ? 1 : 0;
    homes[tile] = {facts.extents, facts.type, supply.axis};
  }
}

bool TilePlan::is_tf32(Value tile, int depth) const {
  constexpr int deepest = 8;
  const auto holds = [&](const auto& self, Value value) -> bool {
    const ir::Op& op = nest_[value];
    if (op.code == Opcode::constant) return (op.immediate & 0x1fff) == 0;
    if (op.code == Opcode::select) return self(self, op.if_true()) && self(self, op.if_false());
    if (all.reaches_tile(op)) return depth < deepest && is_tf32(op.memory(), depth + 1);
    return ir::rounded_from(nest_.function, value).has_value();
  };
  return std::ranges::all_of(all.tiles.at(tile).writers,
                             [&](Value writer) { return holds(holds, all.steps.at(writer).element); });
}

void TilePlan::choose_units() {
  const TargetInfo& target = nest_.setting.target;
  std::optional<Pair<Dealing>> dealings;
  for (const auto& [value, step] : all.steps) {
    if (step.kind != TileStep::product) continue;
    const TileSteps::Tile &left = all.tiles.at(step.factors[0]), &right = all.tiles.at(step.factors[1]);
    const MatrixUnit* unit = find_unit(target, {left.type, right.type});
    Product& product = products[value];
    product.obstacle = obstacle_to_units(nest_.setting, {left.type, right.type});
    if (!product.obstacle.empty()) continue;
    if (left.type == Type::f32 && !(is_tf32(step.factors[0]) && is_tf32(step.factors[1]))) {
      product.obstacle = floats_are_not_narrowed;
    } else if (std::ranges::min(step.extents) == 1 || left.extents[1] % std::max(unit->depth, slab) != 0) {
      product.obstacle = "its tiles are thinner than theirs";
    } else if (dealings.value_or(unit->sums) != unit->sums) {
      product.obstacle = "they hold its sums otherwise than an earlier product's";
    } else {
      dealings = unit->sums;
      product.unit = unit;
      const bool is_across = homes.contains(step.factors[1]) && homes.at(step.factors[1]).axis == 1;
      // Older drivers have no wide product of signed bytes with unsigned ones.
      product.is_wide =
          has_wide_products(target, unit) && left.type == right.type && (!is_across || is_half(unit->factor));
    }
  }
  layout.dealings = dealings.value_or(plain_dealings(target));
}

void TilePlan::choose_layout() {
  TileDemand demand;
  for (const auto& [tile, facts] : all.tiles) {
    if (supplies.contains(tile)) continue;
    for (const std::size_t axis : {0, 1}) {
      if (facts.extents[axis] > 1) demand.extents[axis] = std::gcd(demand.extents[axis], facts.extents[axis]);
    }
    demand.most_elements = std::max(demand.most_elements, facts.extents[0] * facts.extents[1]);
  }
  for (std::int64_t& extent : demand.extents) extent = std::max(extent, slab);
  for (const auto& [value, step] : all.steps) {
    const bool multiplies = step.kind == TileStep::product;
    demand.is_wide |= multiplies && products.at(value).is_wide;
    demand.keeps_rows |=
        multiplies ? !supplies.contains(step.factors[0]) : step.kind == TileStep::reduction && step.axis == 1;
  }
  layout.subgroups = choose_subgroups(nest_.setting.target, demand);
  for (auto& [value, product] : products) {
    product.is_wide &= layout.subgroups[0] % 4 == 0 && layout.subgroups[1] == 1;
    // NVIDIA's units give their sums just as they take a left factor of 16 bits.
    product.takes_registers = product.unit != nullptr && product.unit->is_nvidia() &&
                              is_half(product.unit->factor) && layout.subgroups[1] == 1 &&
                              !supplies.contains(all.steps.at(value).factors[0]);
  }
}

/// Nothing in the loop may touch the sums, or wait for other threads, but more such products.
bool TilePlan::can_lag(Value loop) const {
  return std::ranges::all_of(nest_[loop].body().ops, [&](Value value) {
    const auto found = all.steps.find(value);
    if (found == all.steps.end())
      return nest_[value].blocks.empty() || is_stop_test(nest_.function, nest_[value]);
    const TileSteps::Step& step = found->second;
    if (step.kind != TileStep::product) return std::ranges::count(pipelines.at(loop).tiles, step.result) != 0;
    const Value left = step.factors[0];
    return products.at(value).is_wide && step.start == step.result && spills.at(value).empty() &&
           homes.contains(left) && (homes.at(left).axis == 1 || is_half(homes.at(left).type));
  });
}

std::pair<std::size_t, std::int64_t> TilePlan::runs_of_output(Value step) const {
  const Pair<Runs> runs{Runs(nest_, step, 0), Runs(nest_, step, 1)};
  Pair<std::int64_t> widths{};
  std::int64_t longest = Runs::longest;
  ir::walk(nest_.function, nest_[step].body(), [&](Value, const ir::Op& op) {
    if (all.reaches_tile(op))
      longest = std::min<std::int64_t>(longest, SharedLayout::chunk / std::max(1U, size_of(op.type)));
    if (op.code != Opcode::store) return;
    for (const std::size_t axis : {0, 1}) widths[axis] = std::max(widths[axis], runs[axis].width_of(op));
  });
  const Pair<std::int64_t> extents = all.steps.at(step).extents;
  const std::size_t axis = extents[1] == 1 || (widths[0] > widths[1] && extents[0] > 1) ? 0 : 1;
  return {axis, std::clamp<std::int64_t>(widths[axis], 1, std::min(longest, extents[axis]))};
}

void TilePlan::find_spills(Value value, const TileSteps::Step& step) {
  std::map<Value, SharedLayout>& own = spills[value];
  const auto spill = [&](Value tile, std::size_t axis) {
    const TileSteps::Tile& facts = all.tiles.at(tile);
    const bool pairs = step.kind == TileStep::output && axis == 1 && size_of(facts.type) == 4;
    if (!supplies.contains(tile)) own.try_emplace(tile, SharedLayout{facts.extents, facts.type, axis, pairs});
  };
  if (step.kind == TileStep::product) {
    spill(step.factors[1], is_half(all.tiles.at(step.factors[1]).type) ? 1 : 0);
    if (!products.at(value).takes_registers) spill(step.factors[0], 1);
  } else if (step.kind == TileStep::reduction) {
    // The subgroups on that side leave a line each.
    const Type type = all.tiles.at(step.result).type;
    if (layout.subgroups[step.axis] > 1)
      own[step.result] = {step.extents, is_half(type) ? Type::f32 : type, 1 - step.axis};
  } else {
    const std::size_t axis = step.kind == TileStep::output ? runs_of_output(value).first : 1;
    for (const Value read : step.reads) {
      if (!all.is_aligned(read, value)) spill(nest_[read].memory(), axis);
    }
  }
}

void TilePlan::lay_out(std::int64_t stages) {
  Arena arena;
  const auto visit = [&](const auto& self, const ir::Block& block) -> void {
    std::vector<Value> alive;
    for (const Value value : block.ops) {
      if (const auto step = all.steps.find(value); step != all.steps.end()) {
        const Value tile = step->second.result;
        const auto around = pipelines.find(nest_.owner(value));
        if (homes.contains(tile) &&
            (around == pipelines.end() || std::ranges::count(around->second.tiles, tile) == 0))
          arena.take(homes.at(alive.emplace_back(tile)));
        for (auto& [spilled, place] : spills.at(value)) arena.take(place);
        for (const auto& [spilled, place] : spills.at(value)) arena.release(place);
      } else if (const auto found = pipelines.find(value); found != pipelines.end()) {
        Pipeline& pipeline = found->second;
        pipeline.lags = stages > 2 && can_lag(value);
        const auto waits = [&](Value tile) { return supplies.at(tile).route == Supply::Route::registers; };
        // Registers hold only the next round's.
        pipeline.stages = std::ranges::all_of(pipeline.tiles, waits) ? (pipeline.lags ? 3 : 2) : stages;
        for (const Value tile : pipeline.tiles) arena.take(homes.at(tile), pipeline.stages);
        self(self, nest_[value].body());
        for (const Value tile : pipeline.tiles) arena.release(homes.at(tile));
      } else {
        for (const ir::Block& inner : nest_[value].blocks) self(self, inner);
      }
      // A statement has a higher number than all that is inside it.
      std::erase_if(alive, [&](Value tile) {
        if (nest_[value].blocks.empty() || all.tiles.at(tile).readers.back() > value) return false;
        arena.release(homes.at(tile));
        return true;
      });
    }
  };
  visit(visit, nest_.loop().body());
  arena_bytes = arena.size;
}

void TilePlan::fit(std::int64_t stages) {
  constexpr std::int64_t most_stages = 8, usual_stages = 4;
  const TargetInfo& target = nest_.setting.target;
  std::int64_t others = 0;
  for (const ir::Op& op : nest_.function.ops) {
    if (op.code == Opcode::allocate && (op.as<Space>() == Space::shared || op.as<Space>() == Space::per_item))
      others += nest_.function.constant(op.count()).value_or(0) * size_of(op.type);
  }
  const bool lags = std::ranges::any_of(pipelines, [&](const auto& each) { return can_lag(each.first); });
  // Blocks on one multiprocessor hide each other's waits, and its registers are enough for about 16
  // subgroups.
  const std::int64_t most_blocks =
      std::min<std::int64_t>(16 / (layout.subgroups[0] * layout.subgroups[1]), 4);
  for (std::int64_t blocks = stages == 0 ? most_blocks : 1; blocks > 0; --blocks) {
    const std::int64_t fewest = blocks > 1 && lags ? 3 : 2;
    for (auto count = std::clamp(stages == 0 ? usual_stages : stages, fewest, most_stages); count >= fewest;
         --count) {
      lay_out(count);
      if (arena_bytes + others <= room_for_tiles(target, blocks)) return;
    }
  }
  pipelines.clear();
  supplies.clear();
  for (const auto& [tile, home] : homes) supplies.emplace(tile, find_supply(all, tile, Fetched::once));
  lay_out(0);
  if (arena_bytes + others <= room_for_tiles(target)) return;
  const Program& program = nest_.setting.plan.program;
  throw BuildError(fmt::format(
      "{}a group's tiles need {} KiB of shared memory, and {} has room for {}\n  {}\nUse smaller tiles.",
      heading("BuildError", program), (arena_bytes + others) / 1024, target.name,
      room_for_tiles(target) / 1024, place_of(program.sites[nest_.loop().site])));
}

}  // namespace sublet::detail
