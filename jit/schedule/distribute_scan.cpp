// Maps a scan to two entries. Each block owns a run of tiles: the first entry sums each run, and the second
// scans it, starting from the sums of the runs before. No block waits for another, so sums are reproducible.
//
// A warp's part of a tile is a few rows, and a thread takes 16 bytes of each, so all accesses are coalesced.
// Only the carry from tile to tile grows with the length, so only it is kept in the running type.
#include <algorithm>
#include <utility>

#include "jit/schedule/distributor.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

enum class Pass : std::uint8_t { sums, prefixes };

class ScanDistributor : public Distributor {
 public:
  ScanDistributor(const Nest& given, const LoopSchedule& schedule, Pass pass)
      : Distributor(given, whole_warps(given.setting.target, schedule.threads)),
        pass_(pass),
        type_(std::ranges::find(source.ops, Opcode::prefix, &ir::Op::code)->type),
        adjacent_(std::min<std::int64_t>(schedule.items[0], 16 / size_of(type_))),
        rows_(schedule.items[0] / adjacent_) {}

 private:
  /// On the CPU, a shorter run is not worth a thread.
  static constexpr std::int64_t shortest_cpu_run = 16384;

  Value emit_loop(const ir::Op& loop) override {
    const Value count = counts_of(loop)[0];
    const Value tiles = b.ceil_div(count, b.index(rows_ * adjacent_ * team.threads()));
    const Value shortest = b.index(team.is_gpu() ? 1 : shortest_cpu_run);
    const Value run =
        b.max(b.ceil_div(tiles, team.is_gpu() ? grid.resident_blocks() : b.index(256)), shortest);

    const Reducers::Accumulator carry = reducers.new_accumulator(Reduction::sum, type_);
    if (pass_ == Pass::prefixes)
      add_to(carry, reducers.gather_partials(0, Reduction::sum, type_, grid.block_id()).value);
    const Value begin = b.mul(grid.block_id(), run);
    const Value end = b.min(b.add(begin, run), tiles);
    b.loop(begin, end, b.index(1), [&](Value turn) {
      // The sums end where the prefixes start, which then find that data in the GPU's cache.
      const bool backwards = pass_ == Pass::sums && team.is_gpu();
      emit_tile(loop, backwards ? b.sub(b.add(begin, end), b.add(turn, Imm{1})) : turn, count, carry);
    });

    if (pass_ == Pass::sums) {
      const Value sum = team.reduce(Reduction::sum, reducers.current(carry)).value;
      const Value memory = reducers.partials();
      b.when(team.is_first(),
             [&] { b.store(memory, reducers.partial_offset(0, grid.block_id(), type_), sum); });
    }
    return b.ceil_div(tiles, run);
  }

  void add_to(const Reducers::Accumulator& carry, Value term) {
    ir::accumulate(b, Reduction::sum, carry.variables, {term});
  }

  void emit_tile(const ir::Op& loop, Value tile, Value count, const Reducers::Accumulator& carry) {
    const std::vector<Values> items = items_of(tile);
    cells_.clear();
    for (std::size_t k = 0; k < items.size(); ++k) cells_.push_back(b.variable(b.constant(type_, 0)));
    emit_step(loop, items, count, Pass::sums);

    Values rows;
    for (std::int64_t row = 0; row < rows_; ++row) {
      Value sum = b.get(cells_of(row)[0]);
      for (const Value cell : cells_of(row).subspan(1)) sum = b.add(sum, b.get(cell));
      rows.push_back(sum);
    }
    if (pass_ == Pass::sums) {
      Value total = rows[0];
      for (const Value sum : std::span(rows).subspan(1)) total = b.add(total, sum);
      return add_to(carry, total);
    }

    const Value total = team.scan(rows), before = reducers.current(carry).value;
    add_to(carry, total);
    for (std::int64_t row = 0; row < rows_; ++row) {
      Value running = team.is_gpu() ? b.add(before, rows[row]) : before;
      for (const Value cell : cells_of(row)) b.set(cell, std::exchange(running, b.add(running, b.get(cell))));
    }
    emit_step(loop, items, count, Pass::prefixes);
  }

  std::vector<Values> items_of(Value tile) {
    const std::int64_t row_length = adjacent_ * team.subgroup_width();
    const Value warp = b.add(b.mul(tile, Imm{team.warps()}), b.convert(Type::i64, team.warp()));
    const Value start = b.mul(warp, Imm{rows_ * row_length});
    const Value first = b.add(start, b.mul(b.convert(Type::i64, team.lane()), Imm{adjacent_}));
    std::vector<Values> items;
    for (std::int64_t row = 0; row < rows_; ++row) {
      for (std::int64_t k = 0; k < adjacent_; ++k) items.push_back({b.add(first, Imm{row * row_length + k})});
    }
    return items;
  }

  std::span<const Value> cells_of(std::int64_t row) const {
    return std::span(cells_).subspan(row * adjacent_, adjacent_);
  }

  void emit_step(const ir::Op& loop, const std::vector<Values>& items, Value count, Pass step) {
    step_ = step;
    current_item = 0;
    if (!team.is_gpu()) return emit_items(loop, items);
    b.when(
        b.lt(items.back()[0], count), [&] { emit_items(loop, items); },
        [&] {
          for (current_item = 0; current_item < items.size(); ++current_item)
            b.when(b.lt(items[current_item][0], count), [&] { emit_items(loop, {items[current_item]}); });
        });
  }

  /// The body runs twice: first to put each item's value in its cell, then with its prefix there.
  Value rewrite(Value value, const ir::Op& op) override {
    if (op.code == Opcode::prefix) {
      if (step_ == Pass::sums) b.set(cells_[current_item], map[op.value()]);
      return b.get(cells_[current_item]);
    }
    if (step_ == Pass::sums && (op.code == Opcode::store || op.code == Opcode::report)) return ir::no_value;
    return Distributor::rewrite(value, op);
  }

  Pass pass_, step_ = Pass::prefixes;
  Type type_;
  std::int64_t adjacent_, rows_;
  Values cells_;
};

}  // namespace

std::vector<Distributed> distribute_scan(const Nest& nest, const LoopSchedule& schedule) {
  return {ScanDistributor(nest, schedule, Pass::sums).distribute(),
          ScanDistributor(nest, schedule, Pass::prefixes).distribute()};
}

}  // namespace sublet::detail
