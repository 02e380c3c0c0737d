#include "jit/model/thread_code.hpp"

#include <algorithm>
#include <cmath>

namespace sublet::detail {
namespace {

/// Past this many, accesses are taken to be distinct.
constexpr double most_compared = 1024;
/// The share of accesses through an index list that land far from their neighbours. Real lists are mostly in
/// order.
constexpr double scattering = 0.15;

}  // namespace

ThreadCode::ThreadCode(const Summary& summary, const LoopSchedule& schedule, Spreads items)
    : summary_(summary), levels_(summary.levels.size()) {
  const auto is_shared = [&](std::size_t level) {
    return schedule.kind == LoopSchedule::Kind::teams && summary.team->is_shared(summary.levels[level].loop);
  };
  std::vector<bool> holds_loops(levels_.size());
  for (std::size_t k = levels_.size(); k-- > 1;) {
    const Summary::Level& level = summary.levels[k];
    levels_[k].loops = holds_loops[k] || is_shared(k) || !level.is_fixed || level.jumps ||
                       level.count.typical > real(schedule.whole_unroll);
    if (levels_[k].loops) holds_loops[level.parent] = true;
  }

  std::erase_if(items, [](const Spread& spread) { return spread.count == 1; });
  levels_[0].copies = std::move(items);
  for (std::size_t k = 1; k < levels_.size(); ++k) {
    const Summary::Level& level = summary.levels[k];
    const Level& parent = levels_[level.parent];
    Level& own = levels_[k];
    own.copies = parent.copies;
    own.shared = is_shared(k) ? k : parent.shared;
    const double rounds = level.count.typical;
    if (!is_shared(k)) {
      const double factor = !own.loops                      ? rounds
                            : holds_loops[k] || level.jumps ? 1
                                                            : std::min(real(schedule.unroll), rounds);
      own.copies.push_back({level.dim, factor});
      own.trips = parent.trips * (std::floor(rounds / factor) + std::min(std::fmod(rounds, factor), 2.0));
      continue;
    }
    const double run = real(std::min(summary.team->run, level.count.multiple));
    const double members = real(schedule.team * schedule.parts), each = rounds / run / members;
    own.is_held = level.count.range.low > 0 &&
                  static_cast<double>(level.count.range.high) <= run * members * real(schedule.depth);
    // What is left after the last whole trip goes a run at a time.
    const double depth = own.is_held                    ? std::ceil(each)
                         : each >= real(schedule.depth) ? real(schedule.depth)
                                                        : 1;
    own.copies.insert(own.copies.end(), {{level.dim, run}, {level.dim, depth, run * members}});
    const double rest =
        level.count.is_ragged ? 0.5 + depth / 4 : std::min(std::ceil(std::fmod(each, depth)), 1.0);
    own.trips = parent.trips * (own.is_held ? 1 : std::floor(each / depth) + rest);
  }
}

double ThreadCode::instructions(std::size_t level) const {
  double total = 0;
  for (const Summary::Work& work : summary_.levels[level].work) {
    double copies = turns(level, work.diverges);
    if (copies == 1) {
      for (const Spread& spread : levels_[level].copies)
        copies *= (work.depends & bit_of(spread.dim)) != 0 ? spread.count : 1;
    } else {
      copies = 1;
      for (const Spread& spread : levels_[level].copies) copies *= spread.count;
    }
    total += work.instructions * copies;
  }
  return total;
}

double ThreadCode::turns(std::size_t level, Dims diverges) const {
  double items = 1;
  bool part = false;
  for (const Spread& spread : levels_[level].copies) {
    if (spread.dim >= summary_.axes.size()) continue;
    items *= spread.count;
    part = part || (diverges & bit_of(spread.dim)) != 0;
  }
  return part ? items : 1;
}

ThreadCode::Accesses ThreadCode::accesses(const Summary::Stream& stream) const {
  const Motion& motion = stream.motion;
  std::size_t level = stream.level;
  if (stream.code == Opcode::load && !summary_.nest.is_written(stream.memory)) {
    while (level != 0 && (motion.depends & bit_of(summary_.levels[level].dim)) == 0)
      level = summary_.levels[level].parent;
  }
  Accesses result{stream.offsets, turns(stream.level, stream.diverges), levels_[level].trips};
  const bool in_turn = result.repeats > 1;
  for (const auto& [dim, count, step] : levels_[level].copies) {
    if (count == 1 || (in_turn && dim < summary_.axes.size())) continue;
    if (stream.code == Opcode::atomic || ((motion.scattered | motion.bent) & bit_of(dim)) != 0 ||
        static_cast<double>(result.offsets.size()) * count > most_compared) {
      result.repeats *= count;
    } else if (const auto distance =
                   static_cast<std::int64_t>(std::clamp(motion.slope(dim) * step, -0x1p40, 0x1p40))) {
      const std::size_t before = result.offsets.size();
      for (std::int64_t k = 1; real(k) < count; ++k) {
        for (std::size_t old = 0; old < before; ++old)
          result.offsets.push_back(result.offsets[old] + k * distance);
      }
      std::ranges::sort(result.offsets);
      result.offsets.erase(std::ranges::unique(result.offsets).begin(), result.offsets.end());
    }
  }
  std::ranges::sort(result.offsets);
  return result;
}

Spreads ThreadCode::rounds_around(std::size_t level) const {
  Spreads rounds;
  for (; level != 0; level = summary_.levels[level].parent)
    rounds.push_back({summary_.levels[level].dim, summary_.levels[level].count.typical});
  return rounds;
}

double Reach::granules(double size) const {
  return pieces * (std::fmod(bytes, size) == 0 ? bytes / size : std::max(bytes / size + 0.5, 1.0));
}

Reach reach_of(const Summary::Stream& stream, Spreads box) {
  constexpr double sector = 32;
  const Motion& motion = stream.motion;
  const auto distance = [&](const Spread& spread) {
    return std::abs(motion.slope(spread.dim)) * spread.step * stream.size;
  };
  std::ranges::sort(box, {}, distance);
  Reach reach{.bytes = stream.width * stream.size};
  for (const Spread& spread : box) {
    const double count = spread.count + (spread.dim < stream.halo.size() ? stream.halo[spread.dim] : 0);
    if ((motion.scattered & bit_of(spread.dim)) != 0) {
      reach.pieces *= 1 + (spread.count - 1) * scattering;
    } else if (distance(spread) <= reach.bytes + sector) {
      reach.bytes += distance(spread) * (count - 1);
    } else {
      reach.pieces *= count;
    }
  }
  // Accesses that follow data meet one another, the more so in a small buffer.
  reach.bytes = std::min(reach.bytes, std::max(stream.buffer_bytes, sector));
  reach.pieces = std::clamp(stream.buffer_bytes / std::max(reach.bytes, sector), 1.0, reach.pieces);
  return reach;
}

}  // namespace sublet::detail
