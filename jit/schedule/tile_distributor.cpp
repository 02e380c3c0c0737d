#include "jit/schedule/tile_distributor.hpp"

namespace sublet::detail {

using ir::Imm;
using ir::Value;

TileDistributor::TileDistributor(const Nest& given, const LoopSchedule& chosen)
    : Distributor(given, static_cast<unsigned>(chosen.threads)),
      schedule(chosen),
      shape(find_tile_shape(given, {axis_of(0), axis_of(1)}).value()) {}

Value TileDistributor::emit_loop(const ir::Op& loop) {
  const Values counts = counts_of(loop);
  Values blocks = counts;
  for (const std::size_t side : {0, 1})
    blocks[axis_of(side)] = b.ceil_div(counts[axis_of(side)], b.index(extents()[side]));
  return grid.for_each_piece(grid.product(blocks), [&](Value position) {
    corner_ = grid.coordinates(position, blocks, team.is_gpu() ? grid.width() : Grid::Width::wide);
    for (const std::size_t side : {0, 1}) {
      Value& first = corner_[axis_of(side)];
      first = b.mul(first, Imm{extents()[side]});
      left[side] = b.sub(counts[axis_of(side)], first);
    }
    Map values = map;
    const auto [begin, end, step] = source[shape.loop].bounds();
    const Value from = recompute(values, begin), to = recompute(values, end);
    rounds = b.any_trip_count(from, to, recompute(values, step));
    emit_block();
  });
}

Value TileDistributor::rewrite(Value value, const ir::Op& op) {
  if (op.code == Opcode::load && inside_ != nullptr) return copy_if((*inside_)[current_item], op);
  return Distributor::rewrite(value, op);
}

TileDistributor::Items TileDistributor::start_items(const Sides<Values>& places) {
  Items items;
  std::vector<Values> positions;
  for (const Value row : places[0]) {
    for (const Value column : places[1]) {
      Values& position = positions.emplace_back(corner_);
      position[axis_of(0)] = b.add(position[axis_of(0)], row);
      position[axis_of(1)] = b.add(position[axis_of(1)], column);
      const Value has_row = grid.is_below(row, left[0]);
      items.inside.push_back(b.both(has_row, grid.is_below(column, left[1])));
    }
  }
  items.maps = enter(nest.loop(), positions);
  inside_ = &items.inside;
  jam(shape.before, items.maps);
  inside_ = nullptr;
  return items;
}

void TileDistributor::emit_round(Items& items, Value number) {
  const ir::Op& loop = source[shape.loop];
  std::map<std::pair<std::size_t, Value>, Value> loaded;
  for (std::size_t item = 0; item < items.maps.size(); ++item) {
    Map& values = items.maps[item];
    values[loop.body().counters[0]] = b.add(b.mul(number, values[loop.step()]), values[loop.begin()]);
    for (std::size_t k = 0; k < tiles.size(); ++k) {
      const Value offset = offset_in_tile(k, item), operand = shape.operands[k].value;
      const auto [entry, added] = loaded.try_emplace({k, offset});
      if (added) entry->second = b.load(source[operand].type, tiles[k], offset);
      values[operand] = entry->second;
    }
  }
  inside_ = &items.inside;
  jam(shape.round, items.maps);
  inside_ = nullptr;
}

void TileDistributor::finish_items(Items& items, std::size_t run) {
  for (auto first = items.maps.begin(); first != items.maps.end();
       first += static_cast<std::ptrdiff_t>(run)) {
    std::vector<Map> neighbours(first, first + static_cast<std::ptrdiff_t>(run));
    b.when(items.inside[first - items.maps.begin()], [&] { jam(shape.after, neighbours); });
  }
}

Value TileDistributor::compute_operand(const Operand& operand, Value place, Value round) {
  Values position = corner_;
  if (operand.side) position[axis_of(*operand.side)] = b.add(position[axis_of(*operand.side)], place);
  Map values = enter(nest.loop(), {position})[0];
  const ir::Op& loop = source[shape.loop];
  const Value begin = recompute(values, loop.begin());
  values[loop.body().counters[0]] = b.add(b.mul(round, recompute(values, loop.step())), begin);
  return recompute(values, operand.value);
}

}  // namespace sublet::detail
