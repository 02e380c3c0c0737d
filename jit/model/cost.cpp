#include "jit/model/cost.hpp"

#include <cmath>

namespace sublet::detail {

double Cost::total() const {
  double cubes = 0;
  for (const double part : {memory, cache, accesses, instructions, latency}) cubes += part * part * part;
  return std::cbrt(cubes) + fixed;
}

std::int64_t tile_bytes(const Nest& nest, const LoopSchedule& schedule, const TileShape& tiles) {
  const bool gpu = nest.setting.target.is_gpu();
  const auto extent = [&](std::size_t side) {
    const std::size_t axis = schedule.block.size() - 2 + side;
    return gpu ? schedule.block[axis] * schedule.items[axis] : schedule.block[axis];
  };
  // A GPU fills one tile while it reads another, and pads their rows.
  std::int64_t bytes = 0;
  for (const TileShape::Operand& operand : tiles.operands) {
    const std::int64_t row = (operand.side ? extent(*operand.side) : 1) * size_of(nest[operand.value].type);
    bytes += schedule.depth * (gpu ? 2 * (row + 16) : row);
  }
  // The CPU also puts its items' variables aside between tiles.
  for (const ir::Value value : tiles.before.ops) {
    if (!gpu && nest[value].code == Opcode::variable)
      bytes += extent(0) * extent(1) * size_of(stored_type(nest[value]));
  }
  return bytes;
}

bool is_staged(const Summary& summary, const Summary::Stream& stream, const LoopSchedule& schedule,
               const TileShape* tiles) {
  if (tiles == nullptr || summary.levels[stream.level].loop != tiles->loop) return false;
  const std::size_t rank = schedule.order.size();
  const Dims sides = bit_of(schedule.order[rank - 2]) | bit_of(schedule.order[rank - 1]);
  return (stream.motion.depends & sides) != sides;
}

}  // namespace sublet::detail
