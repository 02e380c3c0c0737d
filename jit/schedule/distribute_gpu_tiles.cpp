// Tiles in a GPU's shared memory. Each operand has two: while the threads read one, the next rounds' values
// are on their way to the other, so one barrier serves a whole tile.
#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "jit/schedule/tile_distributor.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

/// The lanes of a subgroup form a rectangle this wide, so that few of them read different values.
constexpr std::int64_t lanes_across = 8;

class GpuTileDistributor : public TileDistributor {
 public:
  using TileDistributor::TileDistributor;

 private:
  /// How the threads copy one operand. A tile has a row for each round, which holds the values of all items.
  struct Copy {
    std::int64_t extent = 1, pitch = 1;
    /// A thread loads `run` neighbours in memory at once, which are rounds or else items.
    bool along_rounds = true;
    std::int64_t run = 1;
  };
  /// A value on its way to a tile.
  struct Fetched {
    std::size_t operand;
    Value value, offset, exists;
  };

  Sides<std::int64_t> extents() const override { return {threads(0) * items(0), threads(1) * items(1)}; }
  std::int64_t threads(std::size_t side) const { return schedule.block[axis_of(side)]; }
  std::int64_t items(std::size_t side) const { return schedule.items[axis_of(side)]; }

  /// A thread's items come in runs of neighbours, which it reads from a tile with one wide load.
  std::int64_t run_of_items(std::size_t side) const {
    unsigned widest = 4;
    for (const Operand& operand : shape.operands)
      widest = std::max(widest, size_of(source[operand.value].type));
    return std::gcd(items(side), std::int64_t{setting.target.vector_bytes / widest});
  }

  Copy plan_copy(const Operand& operand) const {
    const Motion& motion = nest.motion(source[operand.load].offset());
    const auto stride = [&](std::size_t dim) {
      return motion.slope(dim) == 0 ? HUGE_VAL : std::abs(motion.slope(dim));
    };
    Copy copy;
    if (operand.side) {
      copy.extent = extents()[*operand.side];
      copy.along_rounds = stride(nest.dim_of(shape.loop)) < stride(axis_of(*operand.side));
      // Threads that store neighbouring rounds would meet in one bank.
      copy.pitch = copy.extent + (copy.along_rounds ? 16 / size_of(source[operand.value].type) : 0);
    }
    const Count& count =
        copy.along_rounds ? nest.count(shape.loop) : nest.count(nest.root, axis_of(*operand.side));
    const std::int64_t widest = setting.target.vector_bytes / size_of(source[operand.load].type);
    copy.run = std::gcd(std::min(widest, count.multiple), copy.along_rounds ? schedule.depth : copy.extent);
    while (copy.run > 1 && copy.extent * schedule.depth / copy.run < schedule.threads) copy.run /= 2;
    return copy;
  }

  Sides<Value> thread_places() {
    const std::int64_t lanes_down = team.subgroup_width() / lanes_across;
    const auto split = [&](Value number, std::int64_t width) {
      const Value row = b.div(number, Imm{width});
      return Sides<Value>{row, b.sub(number, b.mul(row, Imm{width}))};
    };
    if (threads(0) % lanes_down != 0 || threads(1) % lanes_across != 0)
      return split(team.thread(), threads(1));
    const Sides<Value> warp = split(team.warp(), threads(1) / lanes_across),
                       lane = split(team.lane(), lanes_across);
    return {b.add(b.mul(warp[0], Imm{lanes_down}), lane[0]),
            b.add(b.mul(warp[1], Imm{lanes_across}), lane[1])};
  }

  void emit_block() override {
    tiles.clear();
    copies_.clear();
    for (const Operand& operand : shape.operands) {
      copies_.push_back(plan_copy(operand));
      tiles.push_back(
          team.shared_array(source[operand.value].type, 2 * schedule.depth * copies_.back().pitch));
    }
    const Sides<Value> thread = thread_places();
    for (const std::size_t side : {0, 1}) {
      const std::int64_t run = run_of_items(side);
      const Value first = b.mul(b.convert(Type::i64, thread[side]), Imm{run});
      places_[side].clear();
      for (std::int64_t k = 0; k < items(side); ++k)
        places_[side].push_back(b.add(first, Imm{k / run * run * threads(side) + k % run}));
    }

    Items own = start_items(places_);
    b.when(nest.count(shape.loop).range.low > 0 ? b.boolean(true) : b.lt(b.index(0), rounds),
           [&] { emit_rounds(own); });
    finish_items(
        own, static_cast<std::size_t>(std::gcd(run_of_items(1), nest.count(nest.root, axis_of(1)).multiple)));
  }

  void emit_rounds(Items& own) {
    const Imm depth{schedule.depth};
    const auto half_for = [&](Value tile) { return b.mul(b.both(tile, Imm{1}), depth); };
    const auto round = [&](Value tile, Value k) {
      row_ = b.add(half_for(tile), k);
      emit_round(own, b.add(b.mul(tile, depth), k));
    };
    stash(fetch(b.index(0)), b.index(0));
    const Value whole = b.div(rounds, depth);
    grid.loop_like(source[shape.loop], b.index(0), whole, b.index(1), [&](Value tile) {
      const Value next = b.add(tile, Imm{1});
      const std::vector<Fetched> fetched = fetch(b.mul(next, depth));
      for (std::int64_t k = 0; k < depth.value; ++k) round(tile, b.index(k));
      stash(fetched, half_for(next));
    });
    grid.loop_like(source[shape.loop], b.index(0), b.sub(rounds, b.mul(whole, depth)), b.index(1),
                   [&](Value k) { round(whole, k); });
    // The block may go on to another rectangle.
    team.barrier();
  }

  /// The start of a run, or of the last one before `end`. As a product, it shows the compiler that it is
  /// aligned.
  Value within(Value start, Value end, std::int64_t run, const ir::Op& loop) {
    const Imm bits{std::countr_zero(static_cast<Bits>(run))};
    return b.mul(grid.least(b.shr(start, bits), b.sub(b.shr(end, bits), Imm{1}), loop), Imm{run});
  }

  /// Past the last round, or the last item, a thread loads the last again. Nothing uses those values.
  std::vector<Fetched> fetch(Value first_round) {
    std::vector<Fetched> fetched;
    for (std::size_t k = 0; k < copies_.size(); ++k) {
      const Operand& operand = shape.operands[k];
      const auto& [extent, pitch, along_rounds, run] = copies_[k];
      const std::int64_t across = (along_rounds ? schedule.depth : extent) / run,
                         runs = extent * schedule.depth / run;
      for (std::int64_t start = 0; start < runs; start += schedule.threads) {
        // Split so, the runs of one thread lie constant distances apart.
        const bool even = schedule.threads % across == 0;
        const Value number = b.add(team.thread(), Imm{even ? 0 : start});
        const Value slow =
            b.add(b.convert(Type::i64, b.div(number, Imm{across})), Imm{even ? start / across : 0});
        const Value fast = b.mul(b.convert(Type::i64, b.apply(Opcode::rem, number, Imm{across})), Imm{run});
        const Value exists =
            start + schedule.threads <= runs ? b.boolean(true) : b.lt(team.thread(), Imm{runs - start});
        const Value round = along_rounds ? fast : slow, place = along_rounds ? slow : fast;
        const Value real_round =
            within(b.add(first_round, round), rounds, along_rounds ? run : 1, source[shape.loop]);
        const Value real_place =
            operand.side ? within(place, left[*operand.side], along_rounds ? 1 : run, nest.loop()) : place;
        for (std::int64_t next = 0; next < run; ++next) {
          const Imm rounds_on{along_rounds ? next : 0}, places_on{along_rounds ? 0 : next};
          const Value value =
              compute_operand(operand, b.add(real_place, places_on), b.add(real_round, rounds_on));
          fetched.push_back(
              {k, value, b.add(b.mul(b.add(round, rounds_on), Imm{pitch}), b.add(place, places_on)), exists});
        }
      }
    }
    return fetched;
  }

  void stash(const std::vector<Fetched>& fetched, Value first_row) {
    for (const auto& [operand, value, offset, exists] : fetched) {
      const Value at = b.add(b.mul(first_row, Imm{copies_[operand].pitch}), offset);
      b.emit({Opcode::store, Type::none, {tiles[operand], at, exists, value}});
    }
    team.barrier();
  }

  Value offset_in_tile(std::size_t operand, std::size_t item) override {
    const Value start = b.mul(row_, Imm{copies_[operand].pitch});
    const auto side = shape.operands[operand].side;
    const std::size_t columns = places_[1].size();
    return side ? b.add(start, places_[*side][*side == 0 ? item / columns : item % columns]) : start;
  }

  std::vector<Copy> copies_;
  /// Of this thread's items in the block.
  Sides<Values> places_;
  /// Of the tiles, for the round that is being emitted.
  Value row_ = ir::no_value;
};

}  // namespace

Distributed distribute_gpu_tiles(const Nest& nest, const LoopSchedule& schedule) {
  return GpuTileDistributor(nest, schedule).distribute();
}

}  // namespace sublet::detail
