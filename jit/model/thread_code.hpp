// The code that a schedule would give one thread, counted and not made. Both cost models start from it.
#pragma once

#include "jit/model/loop_schedule.hpp"
#include "jit/model/summary.hpp"

namespace sublet::detail {

inline double real(std::int64_t number) { return static_cast<double>(number); }

/// Some places along one dimension, a fixed number of items or rounds apart.
struct Spread {
  std::size_t dim = 0;
  double count = 1, step = 1;
};
using Spreads = std::vector<Spread>;

class ThreadCode {
 public:
  /// `items` are those of one thread.
  ThreadCode(const Summary& summary, const LoopSchedule& schedule, Spreads items);

  struct Level {
    /// The items and the unrolled rounds that stand side by side in the code.
    Spreads copies;
    /// How often that code runs, for a thread.
    double trips = 1;
    /// Whether a loop is left of it.
    bool loops = false;
    /// The level around it, or itself, whose rounds a team shares; or 0.
    std::size_t shared = 0;
    /// Whether a team takes all its rounds at once, and so has in registers what earlier loops have loaded.
    bool is_held = false;
  };
  const Level& operator[](std::size_t level) const { return levels_[level]; }

  /// Of arithmetic, for one trip.
  double instructions(std::size_t level) const;
  /// How many copies of the level's code run one after another, since their items may part ways.
  double turns(std::size_t level, Dims diverges) const;

  /// The distinct accesses of a stream in one trip: `repeats` times those at `offsets`.
  struct Accesses {
    std::vector<std::int64_t> offsets;
    double repeats = 1;
    /// Fewer than its level's, if it does not change in a loop.
    double trips = 1;
  };
  Accesses accesses(const Summary::Stream& stream) const;

  /// The rounds of each loop around a level, whole.
  Spreads rounds_around(std::size_t level) const;

 private:
  const Summary& summary_;
  std::vector<Level> levels_;
};

/// The memory that a stream reaches from a box of items and rounds: some pieces of one length.
struct Reach {
  double pieces = 1, bytes = 0;

  /// Of a size such as a cache line's. A piece that is not aligned takes half of one more.
  double granules(double size) const;
};
Reach reach_of(const Summary::Stream& stream, Spreads box);

}  // namespace sublet::detail
