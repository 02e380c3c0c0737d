// Maps a parallel_for to threads. A thread's items form a tile: whole tiles are jammed, and the items of
// a tile that reaches past the end run one by one.
#include <algorithm>
#include <utility>

#include "jit/schedule/distributor.hpp"
#include "jit/schedule/exchanger.hpp"
#include "jit/schedule/merged_atomics.hpp"
#include "jit/schedule/staged_arrays.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

class ItemDistributor : public Distributor {
 public:
  ItemDistributor(const Nest& given, const LoopSchedule& schedule, unsigned threads,
                  std::span<const Table> tables, MergedAtomics merged, std::vector<Exchange> exchanges)
      : Distributor(given, threads, tables),
        schedule_(schedule),
        rank_(schedule.items.size()),
        merged_(std::move(merged)),
        exchanger_(given, b, team, std::move(exchanges)),
        staged_(schedule.stages_arrays ? StagedArrays(setting, source) : StagedArrays()) {
    grid.has_fixed_cost |= !staged_.empty();
  }

 private:
  /// On each axis, the position of a thread's first item and the distance to its next.
  struct Tile {
    Values first, spacing;
  };

  Value emit_loop(const ir::Op& loop) override {
    loop_ = &loop;
    counts_ = counts_of(loop);
    if (!team.is_gpu()) return emit_cache_blocks();
    staged_.stage(b, team, map);
    return schedule_.block.empty() ? emit_flat_blocks() : emit_shaped_blocks();
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if (merged_.holds(value)) {
      merged_.hold(b, value, mapped(op));
    } else if (exchanger_.holds(value)) {
      exchanger_.hold(value, mapped(op));
    } else {
      return Distributor::rewrite(value, op);
    }
    return ir::no_value;
  }

  /// For all threads of a block, of which those `inside` the loop's range run their tile.
  void emit_piece(Value inside, FunctionRef<void()> tile) {
    merged_.open(b);
    exchanger_.open();
    b.when(inside, tile);
    exchanger_.flush(map);
    merged_.flush(b, team, map);
  }

  Imm items(std::size_t axis) const { return {schedule_.items[axis]}; }
  bool is_strided(std::size_t axis) const {
    return axis + 1 == rank_ && schedule_.layout == Layout::strided && items(axis).value > 1;
  }
  /// Whether a tile can reach past the end of this axis.
  bool can_overhang(std::size_t axis) const {
    const auto count = b.constant_of(counts_[axis]);
    return items(axis).value > 1 &&
           (!count || *count % items(axis).value != 0 || (is_strided(axis) && !schedule_.block.empty()));
  }

  Values pieces_of(FunctionRef<std::int64_t(std::size_t)> length) {
    Values pieces;
    for (std::size_t axis = 0; axis < rank_; ++axis)
      pieces.push_back(b.ceil_div(counts_[axis], b.index(length(axis))));
    return pieces;
  }

  /// Threads take consecutive tiles in row-major order, so short rows leave no lane idle.
  Value emit_flat_blocks() {
    const Values tiles = pieces_of([&](std::size_t axis) { return items(axis).value; });
    const Value total = grid.product(tiles);
    return grid.for_each_piece(b.ceil_div(total, b.index(schedule_.threads)), [&](Value block) {
      const Value position = b.add(b.mul(block, Imm{schedule_.threads}), grid.thread_id());
      emit_piece(b.both(is_working(), grid.is_below(position, total)), [&] {
        Tile tile{grid.coordinates(position, tiles, grid.width()), Values(rank_, b.index(1))};
        for (std::size_t axis = 0; axis < rank_; ++axis) {
          if (is_strided(axis)) {
            tile.spacing[axis] = tiles[axis];
          } else {
            tile.first[axis] = b.mul(tile.first[axis], items(axis));
          }
        }
        emit_tile(tile);
      });
    });
  }

  Value emit_shaped_blocks() {
    const Values blocks =
        pieces_of([&](std::size_t axis) { return items(axis).value * schedule_.block[axis]; });
    Values shape;
    for (const std::int64_t extent : schedule_.block) shape.push_back(b.index(extent));
    const Values thread = grid.coordinates(grid.thread_id(), shape, Grid::Width::narrow);

    return grid.for_each_piece(grid.product(blocks), [&](Value position) {
      Tile tile{grid.coordinates(position, blocks, grid.width()), Values(rank_, b.index(1))};
      Value inside = is_working();
      for (std::size_t axis = 0; axis < rank_; ++axis) {
        const Value corner = b.mul(tile.first[axis], Imm{items(axis).value * schedule_.block[axis]});
        if (is_strided(axis)) tile.spacing[axis] = shape[axis];
        tile.first[axis] = b.add(corner, is_strided(axis) ? thread[axis] : b.mul(thread[axis], items(axis)));
        inside = b.both(inside, grid.is_below(tile.first[axis], counts_[axis]));
      }
      emit_piece(inside, [&] { emit_tile(tile); });
    });
  }

  /// False for the threads that only fill the last warp, so that its lanes can exchange values.
  Value is_working() {
    return team.threads() == schedule_.threads ? b.boolean(true)
                                               : b.lt(team.thread(), Imm{schedule_.threads});
  }

  Value is_whole(const Tile& tile, std::size_t axes) {
    Value whole = b.boolean(true);
    for (std::size_t axis = 0; axis < axes; ++axis) {
      if (!can_overhang(axis)) continue;
      const Value last = b.add(tile.first[axis], b.mul(tile.spacing[axis], Imm{items(axis).value - 1}));
      whole = b.both(whole, grid.is_below(last, counts_[axis]));
    }
    return whole;
  }

  void emit_tile(const Tile& tile) {
    b.when(is_whole(tile, rank_), [&] { emit_whole_tile(tile); }, [&] { emit_short_tile(tile); });
  }

  void emit_short_tile(Tile tile) {
    if (volume(schedule_.items) != 2 || schedule_.layout == Layout::strided)
      return emit_one_by_one(tile, ends_of(tile));
    // What is left of a pair is the axis's last item. Named so, it shares no load with the whole tile, which
    // a compiler would take out of both and so split a 16-byte access.
    const auto axis = std::ranges::find(schedule_.items, 2) - schedule_.items.begin();
    tile.first[axis] = b.sub(counts_[axis], Imm{1});
    emit_rare_item(*loop_, tile.first);
  }

  void emit_whole_tile(const Tile& tile) {
    std::vector<Values> positions{{}};
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      std::vector<Values> longer;
      for (const Values& start : positions) {
        for (std::int64_t k = 0; k < items(axis).value; ++k) {
          longer.emplace_back(start).push_back(b.add(tile.first[axis], b.mul(tile.spacing[axis], Imm{k})));
        }
      }
      positions = std::move(longer);
    }
    emit_items(*loop_, positions);
  }

  Values ends_of(const Tile& tile) {
    Values ends(rank_, ir::no_value);
    for (std::size_t axis = 0; axis < rank_; ++axis) {
      if (items(axis).value > 1)
        ends[axis] = b.min(b.add(tile.first[axis], b.mul(tile.spacing[axis], items(axis))), counts_[axis]);
    }
    return ends;
  }

  void emit_one_by_one(const Tile& tile, const Values& ends) {
    grid.nested_loops(tile.first, ends, tile.spacing,
                      [&](const Values& item) { emit_rare_item(*loop_, item); });
  }

  /// On the CPU a block is a nest of loops over tiles, of which the innermost is left plain for the
  /// vectoriser: it has only whole tiles.
  Value emit_cache_blocks() {
    const auto length = [&](std::size_t axis) {
      const std::int64_t tile = items(axis).value * (axis + 1 == rank_ ? schedule_.lanes : 1);
      return (schedule_.block[axis] + tile - 1) / tile * tile;
    };
    const Values blocks = pieces_of(length);
    return grid.for_each_piece(grid.product(blocks), [&](Value position) {
      Values begins = grid.coordinates(position, blocks, Grid::Width::wide), ends, steps;
      for (std::size_t axis = 0; axis < rank_; ++axis) {
        begins[axis] = b.constant_of(blocks[axis]) == 1 ? b.index(0) : b.mul(begins[axis], Imm{length(axis)});
        ends.push_back(b.min(b.add(begins[axis], Imm{length(axis)}), counts_[axis]));
        steps.push_back(b.index(items(axis).value));
      }
      const Value end = std::exchange(ends.back(), ir::no_value);
      grid.nested_loops(begins, ends, steps, [&](const Values& first) {
        const Tile tile{first, Values(rank_, b.index(1))};
        schedule_.lanes == 1 ? emit_row(tile, end) : emit_row_of_vectors(tile, end);
      });
    });
  }

  void emit_row(Tile tile, Value end) {
    const std::size_t last = rank_ - 1;
    const Value begin = tile.first[last];
    const Value whole_rows = is_whole(tile, last);
    const Value tiles = b.select(whole_rows, b.div(b.sub(end, begin), items(last)), b.index(0));
    b.loop(
        tiles,
        [&](Value k) {
          tile.first[last] = b.add(b.mul(k, items(last)), begin);
          emit_whole_tile(tile);
        },
        rounds_of(*loop_));

    if (b.constant_of(whole_rows) == 1 && !can_overhang(last)) return;
    tile.first[last] = b.add(b.mul(tiles, items(last)), begin);
    Values ends = ends_of(tile);
    ends[last] = end;
    emit_one_by_one(tile, ends);
  }

  /// Each lane has a tile of its own. What whole tiles leave goes a vector at a time, under a mask.
  void emit_row_of_vectors(Tile tile, Value end) {
    const std::size_t last = rank_ - 1;
    const Value begin = tile.first[last], lanes = b.index(schedule_.lanes), span = b.mul(lanes, items(last));
    const Value tiles = b.select(is_whole(tile, last), b.div(b.sub(end, begin), span), b.index(0));
    tile.spacing[last] = lanes;
    b.loop(tiles, [&](Value k) {
      const Value start = b.add(b.mul(k, span), begin);
      b.loop(
          lanes,
          [&](Value lane) {
            tile.first[last] = b.add(start, lane);
            emit_whole_tile(tile);
          },
          ir::Rounds::lockstep);
    });

    tile.first[last] = b.add(b.mul(tiles, span), begin);
    Values ends = ends_of(tile);
    ends[last] = end;
    grid.nested_loops(tile.first, ends, tile.spacing, [&](Values item) {
      b.loop(
          lanes,
          [&](Value lane) {
            item[last] = b.add(item[last], lane);
            b.when(b.lt(item[last], end), [&] { emit_rare_item(*loop_, item); });
          },
          ir::Rounds::lockstep);
    });
  }

  const LoopSchedule& schedule_;
  std::size_t rank_;
  MergedAtomics merged_;
  Exchanger exchanger_;
  StagedArrays staged_;
  const ir::Op* loop_ = nullptr;
  Values counts_;
};

}  // namespace

Distributed distribute_items(const Nest& nest, const LoopSchedule& schedule) {
  const std::vector<Table> tables = find_tables(nest);
  MergedAtomics merged = volume(schedule.items) == 1 ? MergedAtomics(nest, tables) : MergedAtomics();
  const bool shuffles = !tables.empty() || !merged.empty() || nest.function.has(Opcode::accumulator);
  const unsigned threads =
      shuffles ? whole_warps(nest.setting.target, schedule.threads) : static_cast<unsigned>(schedule.threads);
  std::vector<Exchange> exchanges = find_exchanges(nest);
  if (!makes_exchanges(schedule, exchanges)) exchanges.clear();
  return ItemDistributor(nest, schedule, threads, tables, std::move(merged), std::move(exchanges))
      .distribute();
}

}  // namespace sublet::detail
