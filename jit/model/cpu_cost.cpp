// A core of the CPU issues vectors where it can, and waits for the lines that its caches lack.
#include <algorithm>
#include <cmath>

#include "jit/model/cost.hpp"
#include "jit/model/thread_code.hpp"

namespace sublet::detail {
namespace {

using Stream = Summary::Stream;

/// Those of a Xeon with AVX-512, in cycles: see "The cost model" in docs/scheduling.md.
namespace core {
constexpr double line = 64, instruction = 0.5, load = 0.5, store = 1, dependent = 4, trip = 1;
/// For each lane of an access whose lanes are not neighbours.
constexpr double gather = 1;
/// For a line from beyond the L2 cache, and for the start of a piece, which no prefetcher has foreseen.
constexpr double fetch = 6, piece = 12;
/// What a loop can count on finding in the L2 cache again.
constexpr double cached_bytes = 384 * 1024;
/// Pieces that lie a multiple of this apart fall into few sets of the caches, which then hold few of them.
constexpr double page = 1024, aliased_pieces = 128;
/// For each operation that is compiled: it keeps the model from unrolling for nothing.
constexpr double code = 0.0002;
}  // namespace core

class CpuModel {
 public:
  CpuModel(const Summary& summary, const LoopSchedule& schedule, const TileShape* tiles)
      : s(summary),
        schedule_(schedule),
        tiles_(tiles),
        last_(static_cast<std::size_t>(schedule.order.back())),
        width_(real(summary.lanes())),
        code_(summary, schedule, lay_out()) {}

  Cost cost() const {
    Cost cost;
    double size = 0, words = 0;
    for (std::size_t k = 0; k < s.levels.size(); ++k) {
      const double trips = tiles_in_all_ * code_[k].trips / vector_of(k).count;
      double items = 1, rounds = 1;
      for (const Spread& copy : code_[k].copies) (copy.dim < s.axes.size() ? items : rounds) *= copy.count;
      cost.instructions +=
          trips * (code_.instructions(k) * core::instruction + (code_[k].loops ? core::trip : 0));
      const bool regrouped = vector_of(k).dim == s.levels[k].dim && vector_of(k).count > 1;
      if (s.levels[k].accumulates && code_[k].loops && !regrouped)
        cost.latency += trips * rounds * code_.turns(k, s.levels[k].diverges) * core::dependent;
      words += s.levels[k].words * items * 4 / std::max(s.widest, 4U);
      size += code_.instructions(k);
    }
    for (const Stream& stream : s.streams) {
      if (!is_staged(s, stream, schedule_, tiles_)) cost.accesses += accesses_of(stream);
      if (!stream.follows) cost.cache += fetches_of(stream);
    }
    if (tiles_ != nullptr) cost.accesses += tile_accesses();

    // A register tile needs a few registers for its operands.
    const double room = std::max(s.nest.setting.target.registers - real(schedule_.items.back()) - 2, 1.0);
    if (words > room && s.levels.size() > 1) cost.instructions *= 1 + words / room;
    cost.fixed = cost.total() * core::code * size;
    return cost;
  }

 private:
  Spreads lay_out() {
    Spreads items;
    for (std::size_t k = 0; k < schedule_.order.size(); ++k) {
      const auto dim = static_cast<std::size_t>(schedule_.order[k]);
      const double lanes = dim == last_ ? real(schedule_.lanes) : 1, each = real(schedule_.items[k]);
      const double count = s.axes[dim].typical, extent = std::max(real(schedule_.block[k]), each * lanes);
      items.push_back({dim, each, lanes});
      tile_.push_back({dim, std::min(each * lanes, count)});
      box_.push_back({dim, std::min(extent, count)});
      // What is left over goes an item or a vector at a time, which is much slower than a whole tile.
      const double vectors = std::ceil(count / lanes);
      tiles_in_all_ *= std::floor(vectors / each) + std::min(std::fmod(vectors, each), 2.0);
      blocks_ *= std::ceil(count / extent);
    }
    return items;
  }

  /// Along what LLVM's vectoriser will widen a level: its own rounds, or the items if no loop is left in
  /// them.
  Spread vector_of(std::size_t level) const {
    if (schedule_.lanes > 1) return {last_, 1};
    while (level != 0 && !code_[level].loops) level = s.levels[level].parent;
    for (std::size_t inner = level + 1; inner < s.levels.size(); ++inner) {
      if (code_[inner].loops && s.is_within(inner, level)) return {last_, 1};
    }
    const Summary::Level& own = s.levels[level];
    if (s.has_reports || s.has_atomics || !s.tables.empty()) return {last_, 1};
    if (level != 0) return {own.dim, own.is_independent ? std::clamp(own.count.typical / 4, 1.0, width_) : 1};
    return {last_, schedule_.items.back() == 1 ? std::clamp(box_.back().count / 2, 1.0, width_) : 1};
  }

  double accesses_of(const Stream& stream) const {
    const auto [offsets, repeats, trips] = code_.accesses(stream);
    const Spread vector = vector_of(stream.level);
    const double lanes = vector.count * real(schedule_.lanes), slope = stream.motion.slope(vector.dim);
    const bool apart = ((stream.motion.scattered | stream.motion.bent) & bit_of(vector.dim)) != 0 ||
                       (slope != 0 && std::abs(slope) != 1);
    // A vector seldom starts where a line does.
    const double one =
        (stream.code == Opcode::load ? core::load : core::store) * (lanes > 1 && slope != 0 ? 2 : 1);
    const double each = apart && lanes > 1 ? lanes * core::gather : one;
    return tiles_in_all_ * trips / vector.count * repeats * static_cast<double>(offsets.size()) * each;
  }

  /// A block fetches a line once if it can keep all that it reads, and otherwise each register tile fetches
  /// it.
  double fetches_of(const Stream& stream) const {
    const auto reach = [&](const Spreads& items) {
      Spreads box = code_.rounds_around(stream.level);
      box.insert(box.end(), items.begin(), items.end());
      return reach_of(stream, box);
    };
    const auto is_kept = [&](const Reach& part) {
      const bool aliases = std::ranges::any_of(stream.motion.slopes, [&](double slope) {
        return slope != 0 && std::fmod(slope * stream.size, core::page) == 0;
      });
      return part.granules(core::line) * core::line <= core::cached_bytes &&
             (!aliases || part.pieces <= core::aliased_pieces);
    };
    const auto cycles = [](const Reach& part) {
      return part.granules(core::line) * core::fetch + part.pieces * core::piece;
    };
    if (stream.buffer_bytes <= core::cached_bytes / 2) return 0;
    const Reach block = reach(box_);
    if (is_kept(block) || is_staged(s, stream, schedule_, tiles_)) return blocks_ * cycles(block);

    // The tiles of a row of the block follow one another, and share what they can.
    Spreads row = tile_;
    row.back() = box_.back();
    const bool streams = stream.level == 0 || is_kept(reach(tile_));
    const double tiles_in_row = box_.back().count / tile_.back().count;
    return streams ? tiles_in_all_ / tiles_in_row * cycles(reach(row)) : tiles_in_all_ * cycles(reach(tile_));
  }

  /// Filling the tiles, reading them, and putting the variables aside between them.
  double tile_accesses() const {
    const std::size_t rank = schedule_.order.size();
    const double rounds = s.nest.count(tiles_->loop).typical;
    double cycles =
        tiles_in_all_ * std::ceil(rounds / real(schedule_.depth)) * real(volume(schedule_.items)) * 4;
    for (const TileShape::Operand& operand : tiles_->operands) {
      const std::size_t k = rank - 2 + operand.side.value_or(0);
      cycles += tiles_in_all_ * rounds * (operand.side ? real(schedule_.items[k]) : 1) * core::load;
      cycles += blocks_ * rounds * (operand.side ? box_[k].count : 1) / width_ * 4;
    }
    return cycles;
  }

  const Summary& s;
  const LoopSchedule& schedule_;
  const TileShape* tiles_;
  std::size_t last_;
  double width_;
  /// The items of a register tile, and those of a cache block.
  Spreads tile_, box_;
  double tiles_in_all_ = 1, blocks_ = 1;
  ThreadCode code_;
};

}  // namespace

Cost cost_on_cpu(const Summary& summary, const LoopSchedule& schedule, const TileShape* tiles) {
  return CpuModel(summary, schedule, tiles).cost();
}

}  // namespace sublet::detail
