#include "jit/model/moves.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

namespace sublet::detail {
namespace {

using Kind = LoopSchedule::Kind;

/// In operations: no thread is given more code than this, nor several items if one is over a tenth of it.
constexpr std::int64_t most_code = 4096;
/// Each row that a CPU's loop walks takes a pointer and a stream of the prefetcher, and there are few of
/// both.
constexpr std::int64_t most_cpu_rows = 4;
/// Only the last few axes take several items to a thread.
constexpr std::size_t tiled_axes = 4;

class Mover {
 public:
  Mover(const Summary& summary, const LoopSchedule& from)
      : s(summary), from_(from), gpu_(summary.nest.setting.target.is_gpu()), rank_(from.order.size()) {}

  std::vector<LoopSchedule> moves() {
    if (from_.kind == Kind::teams) {
      vary_team();
    } else if (from_.kind == Kind::tiles) {
      gpu_ ? vary_gpu_tiles() : vary_cpu_tiles();
    } else {
      vary_items();
      gpu_ ? vary_threads() : vary_cache_block();
      vary_unrolling();
    }
    return std::move(moves_);
  }

 private:
  const Count& axis(std::size_t k) const { return s.axes[from_.order[k]]; }
  LoopSchedule& add() { return moves_.emplace_back(from_); }
  void vary(std::int64_t LoopSchedule::* field, std::initializer_list<std::int64_t> values) {
    for (const std::int64_t value : values) {
      if (value != from_.*field) add().*field = value;
    }
  }

  /// On a short axis a remainder wastes much of the machine, so only its divisors will do.
  Extents item_counts(std::size_t k) const {
    const Count& count = axis(k);
    const bool last = k + 1 == rank_;
    Extents counts;
    for (std::int64_t items = 1; items <= 16; ++items) {
      // Threads that are 48 bytes apart meet in no bank of a GPU's cache.
      const bool usual = std::has_single_bit(static_cast<unsigned>(items)) || (items == 6 && (last || !gpu_));
      const bool fits = count.range.is_point() && (!last || from_.lanes == 1)
                            ? count.range.low % items == 0
                            : usual && static_cast<double>(items * (last ? from_.lanes : 1)) <= count.typical;
      if (fits || items == 1) counts.push_back(items);
    }
    return counts;
  }

  void vary_items() {
    const auto size = static_cast<std::int64_t>(s.operations);
    if (size > most_code / 10) return;
    const std::int64_t most = std::min<std::int64_t>(
        s.levels.size() > 1 ? (gpu_ ? 64 : 32) : (gpu_ ? 32 : most_cpu_rows), most_code / size);
    for (std::size_t k = rank_ - std::min(rank_, tiled_axes); k < rank_; ++k) {
      // The CPU's vectoriser takes the last axis.
      if (!gpu_ && k + 1 == rank_ && from_.lanes == 1 && s.levels.size() == 1) continue;
      for (const std::int64_t items : item_counts(k)) {
        if (items == from_.items[k] || volume(from_.items) / from_.items[k] * items > most) continue;
        add().items[k] = items;
        if (!gpu_) moves_.back().block.clear();
        // Adjacent items can be a loss where updates of a table already keep the L1 cache busy.
        if (gpu_ && k + 1 == rank_ && from_.items[k] == 1 && !s.tables.empty())
          moves_.emplace_back(LoopSchedule(moves_.back())).layout = Layout::strided;
      }
    }
    // Half of one axis's items go to another.
    for (std::size_t from = 0; from < rank_; ++from) {
      for (std::size_t to = 0; to < rank_ && from_.items[from] % 2 == 0; ++to) {
        if (to == from || std::ranges::count(item_counts(to), 2 * from_.items[to]) == 0) continue;
        LoopSchedule& next = add();
        next.items[from] /= 2;
        next.items[to] *= 2;
        if (!gpu_) next.block.clear();
      }
    }
    if (gpu_ && from_.items.back() > 1)
      add().layout = from_.layout == Layout::adjacent ? Layout::strided : Layout::adjacent;
  }

  void vary_threads() {
    const auto shape = [&](std::int64_t threads, std::int64_t width, std::int64_t planes) {
      if (width * planes > threads || (rank_ == 1 && width != 0) || (rank_ < 3 && planes > 1)) return;
      Extents block(width == 0 ? 0 : rank_, 1);
      if (width != 0) {
        block[rank_ - 1] = width;
        block[rank_ - 2] = threads / width / planes;
        if (planes > 1) block[rank_ - 3] = planes;
      }
      LoopSchedule& next = add();
      next.threads = threads;
      next.block = std::move(block);
    };
    const bool shaped = rank_ > 1 && !from_.block.empty();
    const std::int64_t width = shaped ? from_.block.back() : 0;
    const std::int64_t planes = shaped && rank_ > 2 ? from_.block[rank_ - 3] : 1;
    for (std::int64_t threads = s.nest.setting.target.subgroup_width; threads <= 1024; threads *= 2)
      shape(threads, width, planes);
    for (const std::int64_t other : {0, 8, 16, 32, 64}) shape(from_.threads, other, other == 0 ? 1 : planes);
    for (const std::int64_t other : {1, 2, 4}) shape(from_.threads, shaped ? width : 32, other);
  }

  void vary_cache_block() {
    if (rank_ == 1) return;
    for (const std::int64_t width : {32, 64, 256, 1024}) {
      if (static_cast<double>(width) >= axis(rank_ - 1).typical) continue;
      Extents& block = add().block;
      block[rank_ - 2] = std::max<std::int64_t>(block[rank_ - 2] * block[rank_ - 1] / width, 1);
      block[rank_ - 1] = width;
    }
  }

  void vary_unrolling() {
    const bool unrolls = std::ranges::any_of(s.levels, [&](const Summary::Level& level) {
      return level.loop != ir::no_value && !level.jumps &&
             (!level.is_fixed || level.count.typical > static_cast<double>(from_.whole_unroll));
    });
    for (std::int64_t factor = 1; unrolls && factor <= (gpu_ ? 64 : 4); factor *= 2) {
      if (factor == 1 || factor * volume(from_.items) * static_cast<std::int64_t>(s.operations) <= most_code)
        add().unroll = factor;
    }
  }

  void vary_team() {
    // A larger team keeps its runs, or shares the same rounds more thinly.
    for (std::int64_t team = 2; team <= 1024; team *= 2) {
      const bool adjacent = from_.layout == Layout::adjacent;
      LoopSchedule& next = add();
      next.team = team;
      next.threads = adjacent ? std::max<std::int64_t>(team, 128)
                              : std::min<std::int64_t>(team * from_.threads / from_.team, 1024);
      const std::int64_t depth = from_.depth * from_.team / team;
      if (depth >= 1 && fits(depth)) moves_.emplace_back(LoopSchedule(next)).depth = depth;
    }
    vary(&LoopSchedule::threads, {64, 128, 256, 512, 1024});
    double longest = 1;
    for (const Summary::Level& level : s.levels) longest = std::max(longest, level.count.typical);
    for (const std::int64_t depth : {1, 2, 3, 4, 6, 8, 12, 16}) {
      const bool is_used = static_cast<double>((depth - 1) * from_.team * s.team->run) < longest;
      if (fits(depth) && is_used) add().depth = depth;
    }
    vary(&LoopSchedule::parts, {1, 2, 4, 8, 16, 32, 64, 128, 256, 512, 1024});
  }
  bool fits(std::int64_t depth) const {
    const std::int64_t rounds = depth * s.team->run;
    // A round that holds a loop is long enough already.
    const bool holds_loops = std::ranges::any_of(
        std::span(s.levels).subspan(1),
        [&](const Summary::Level& level) { return s.team->is_shared(s.levels[level.parent].loop); });
    return depth == 1 || (rounds <= (holds_loops ? 6 : 32) &&
                          rounds * static_cast<std::int64_t>(s.operations) <= most_code);
  }

  void vary_gpu_tiles() {
    for (const std::size_t k : {rank_ - 2, rank_ - 1}) {
      for (const std::int64_t items : {1, 2, 4, 8, 16}) add().items[k] = items;
      for (const std::int64_t threads : {1, 2, 4, 8, 16, 32, 64}) add().block[k] = threads;
      // The same tile, on twice or half the threads.
      for (const bool more : {false, true}) {
        LoopSchedule& next = add();
        next.items[k] = more ? next.items[k] / 2 : next.items[k] * 2;
        next.block[k] = more ? next.block[k] * 2 : next.block[k] / 2;
      }
    }
    vary(&LoopSchedule::depth, {8, 16, 32});
    std::erase_if(moves_, [&](const LoopSchedule& each) {
      return volume(each.items) < 1 || volume(each.items) > 128 || volume(each.block) < 64 ||
             volume(each.items) * each.depth > most_code / 2;
    });
  }

  void vary_cpu_tiles() {
    for (const std::int64_t rows : {1, 2, 3, 4, 6, 8, 12}) add().items[rank_ - 2] = rows;
    for (const std::int64_t vectors : {1, 2, 4}) add().items[rank_ - 1] = vectors;
    for (const std::int64_t rows : {24, 48, 96, 192}) add().block[rank_ - 2] = rows;
    for (const std::int64_t columns : {64, 128, 256}) add().block[rank_ - 1] = columns;
    vary(&LoopSchedule::depth, {16, 32, 64});
  }

  const Summary& s;
  const LoopSchedule& from_;
  bool gpu_;
  std::size_t rank_;
  std::vector<LoopSchedule> moves_;
};

}  // namespace

std::vector<Extents> likely_orders(const Summary& summary) {
  Extents written(summary.axes.size());
  std::iota(written.begin(), written.end(), 0);
  std::vector<Extents> orders{written};
  for (const Summary::Stream& stream : summary.streams) {
    // Axes that the access ignores go first.
    const auto stride = [&](std::int64_t axis) {
      const double slope = std::abs(stream.motion.slope(axis));
      return slope == 0 || (stream.motion.scattered & bit_of(axis)) != 0 ? HUGE_VAL : slope;
    };
    Extents order = written;
    std::ranges::stable_sort(order, std::greater(), stride);
    if (stride(order.back()) <= 2 && std::ranges::count(orders, order) == 0 && orders.size() < 4)
      orders.push_back(std::move(order));
  }
  return orders;
}

std::int64_t output_axis(const Summary& summary) {
  for (const Summary::Stream& stream : summary.streams) {
    if (stream.code != Opcode::store || stream.level != 0) continue;
    for (std::size_t axis = summary.axes.size(); axis-- > 0;) {
      if (std::abs(stream.motion.slope(axis)) == 1 && (stream.motion.scattered & bit_of(axis)) == 0)
        return static_cast<std::int64_t>(axis);
    }
  }
  return std::ssize(summary.axes) - 1;
}

std::vector<LoopSchedule> starting_points(const Summary& summary, const Extents& order) {
  const TargetInfo& target = summary.nest.setting.target;
  const std::size_t rank = order.size();
  const LoopSchedule plain{.order = order, .items = Extents(rank, 1)};
  std::vector<LoopSchedule> points{plain};
  const auto add_tiles = [&](std::array<std::int64_t, 2> block, std::array<std::int64_t, 2> items,
                             std::int64_t depth) {
    if (rank < 2 || summary.levels.size() == 1) return;
    LoopSchedule& tiles = points.emplace_back(plain);
    tiles.kind = Kind::tiles;
    tiles.block = Extents(rank, 1);
    std::ranges::copy(block, tiles.block.end() - 2);
    std::ranges::copy(items, tiles.items.end() - 2);
    tiles.depth = depth;
  };

  if (!target.is_gpu()) {
    // A vector would do that work in every lane. Jammed items keep their branches, and share the rest.
    const Interval& row = summary.axes[order.back()].range;
    if (summary.skips_work && summary.levels.size() == 1 && summary.operations <= most_code / 10 &&
        !row.is_point())
      points[0].items.back() = 4;
    if (summary.levels.size() > 1) points.emplace_back(plain).layout = Layout::strided;
    add_tiles({48, 64}, {4, 2}, 64);
    return points;
  }

  points[0].threads = 256;
  points[0].unroll = 4;
  // Wide accesses may pay only once another axis has several items too.
  const Count& row = summary.axes[order.back()];
  if (rank > 1 && summary.operations <= most_code / 10 && row.typical >= 16 && !row.range.is_point())
    points.emplace_back(LoopSchedule(points[0])).items.back() = summary.widest == 8 ? 2 : 4;
  const bool has_columns = std::ranges::any_of(summary.streams, [&](const Summary::Stream& stream) {
    return stream.level != 0 && std::abs(stream.motion.slope(order.back())) == 1;
  });
  for (const Layout layout : {Layout::adjacent, Layout::strided}) {
    if (!summary.team || (layout == Layout::strided && !has_columns)) break;
    LoopSchedule& team = points.emplace_back(plain);
    team.kind = Kind::teams;
    team.layout = layout;
    team.threads = 256;
    team.team = layout == Layout::adjacent ? target.subgroup_width : 256 / target.subgroup_width;
    team.depth = 2;
  }
  add_tiles({16, 16}, {4, 4}, 16);
  return points;
}

std::vector<LoopSchedule> moves_from(const Summary& summary, const LoopSchedule& schedule) {
  return Mover(summary, schedule).moves();
}

Extents cache_block(const Summary& summary, const LoopSchedule& schedule, std::int64_t items) {
  constexpr double most_items = 8192, worthwhile_rounds = 65'536, updates_for_each_element = 16;
  const auto tile = [&](std::size_t k) {
    return schedule.items[k] * (k + 1 == schedule.items.size() ? schedule.lanes : 1);
  };
  if (items == 0) {
    double rounds = 1;
    for (const Summary::Level& level : std::span(summary.levels).subspan(1))
      rounds += summary.nest.typical_runs(level.loop) * level.count.typical /
                summary.nest.typical_runs(summary.nest.loop().body().ops.front());
    double wanted = std::min(worthwhile_rounds / rounds, most_items);
    for (const Table& table : summary.tables)
      wanted = std::max(wanted, updates_for_each_element * static_cast<double>(table.elements) / rounds);
    items = static_cast<std::int64_t>(std::bit_ceil(static_cast<std::uint64_t>(std::max(wanted, 1.0))));
  }
  Extents block(schedule.order.size(), 1);
  for (std::size_t k = block.size(); k-- > 0;) {
    const Interval& count = summary.axes[schedule.order[k]].range;
    const auto longest =
        static_cast<std::int64_t>(count.is_point() ? count.low : std::clamp<Wide>(count.high, 1, 1024));
    block[k] = std::max(k == 0 && !count.is_point() ? items : std::min(items, longest), tile(k));
    items = std::max<std::int64_t>(items / block[k], 1);
  }
  return block;
}

}  // namespace sublet::detail
