// The structs that a GPU's block stores by way of shared memory.
//
// If each thread stores its own large struct, every instruction of a subgroup writes a little of many
// sectors, and the L1 cache passes each on as it is. So the threads of a block store all their structs
// together, word by word in the order of memory. Loads need no such help: the cache keeps a line for the
// loads that follow.
#pragma once

#include "jit/model/loop_schedule.hpp"
#include "jit/model/nest.hpp"

namespace sublet::detail {

/// Stores that may wait until their item ends. They have one size and one condition, and lie side by side in
/// a buffer.
struct Exchange {
  ir::Value memory = ir::no_value;
  unsigned size = 0;
  /// By ascending offset.
  std::vector<ir::Value> stores{};

  std::int64_t words() const { return std::ssize(stores); }
};

/// No two of the stores overlap.
std::vector<Exchange> find_exchanges(const Nest& nest);

/// Exchanges of one size take turns in one array, which has a row for each thread. These are the rows'
/// lengths in words, by that size.
std::map<unsigned, std::int64_t> pitches_of(std::span<const Exchange> exchanges);
/// The shared memory that a block needs for them.
std::int64_t shared_bytes_for(std::span<const Exchange> exchanges, std::int64_t threads);

/// Whether a schedule makes these exchanges. Otherwise their stores stay as they are.
bool makes_exchanges(const LoopSchedule& schedule, std::span<const Exchange> exchanges);

}  // namespace sublet::detail
