// The cost model: how long a loop would take under a schedule.
#pragma once

#include "jit/model/loop_schedule.hpp"
#include "jit/model/summary.hpp"
#include "jit/model/tile_shape.hpp"

namespace sublet::detail {

/// In cycles. Each part is the time if nothing else held the loop back.
struct Cost {
  double memory = 0, cache = 0, accesses = 0, instructions = 0, latency = 0;
  /// What overlaps nothing, such as a launch.
  double fixed = 0;
  /// Of a GPU's thread, and of its block.
  double registers = 0, shared_bytes = 0;

  /// The parts overlap, though never perfectly.
  double total() const;
};

// `tiles` is for a schedule of that kind.
Cost cost_on_gpu(const Summary& summary, const LoopSchedule& schedule, const TileShape* tiles);
Cost cost_on_cpu(const Summary& summary, const LoopSchedule& schedule, const TileShape* tiles);

/// What the tiles of one block take: of shared memory, or of the stack of a CPU's thread.
std::int64_t tile_bytes(const Nest& nest, const LoopSchedule& schedule, const TileShape& tiles);

/// Whether a stream is read through a tile.
bool is_staged(const Summary& summary, const Summary::Stream& stream, const LoopSchedule& schedule,
               const TileShape* tiles);

}  // namespace sublet::detail
