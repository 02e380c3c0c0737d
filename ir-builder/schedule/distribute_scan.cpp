// Maps a scan to two entries. Each block owns a run of tiles: the first entry sums each run, and the second
// scans it, starting from the sums of the runs before. No block waits for another, so sums are reproducible.
#include <utility>

#include "schedule/distributor.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

enum class Pass : std::uint8_t { sums, prefixes };

class ScanDistributor : public Distributor {
 public:
  ScanDistributor(const Setting& given, const ir::Function& function, Pass pass)
      : Distributor(given, function, whole_warps(given.machine, 256)),
        pass_(pass),
        items_(team.is_gpu() ? 4 : 1) {}

 private:
  /// On the CPU, a shorter run is not worth a thread.
  static constexpr std::int64_t shortest_cpu_run = 16384;

  Value emit_loop(const ir::Op& loop) override {
    Type type{};
    ir::walk(source, loop.blocks[0],
             [&](Value, const ir::Op& op) { type = op.code == Opcode::prefix ? op.type : type; });
    const Value count = counts_of(loop)[0];
    const std::int64_t tile_items = items_ * team.threads();
    const Value tiles = b.ceil_div(count, b.index(tile_items));
    const Value shortest = b.index(team.is_gpu() ? 1 : shortest_cpu_run);
    const Value run = b.max(b.ceil_div(tiles, team.is_gpu() ? resident_blocks() : b.index(256)), shortest);

    const Value zero = b.constant(type, 0);
    const Value carry =
        b.variable(pass_ == Pass::sums ? zero : gather_partials(0, Reduction::sum, type, block_id()).value);
    const Value begin = b.mul(block_id(), run);
    const Value end = b.min(b.add(begin, run), tiles);
    b.loop(begin, end, b.index(1), [&](Value tile) {
      const Value first = b.add(b.mul(tile, Imm{tile_items}), b.mul(thread_id(), Imm{items_}));
      cells_.clear();
      for (std::int64_t k = 0; k < items_; ++k) cells_.push_back(b.variable(zero));
      emit_tile(loop, first, count, Pass::sums);
      Value own = b.get(cells_[0]);
      for (const Value cell : std::span(cells_).subspan(1)) own = b.add(own, b.get(cell));
      if (pass_ == Pass::sums) return b.set(carry, b.add(b.get(carry), own));

      const auto [before, total] = team.scan(own);
      Value running = team.is_gpu() ? b.add(b.get(carry), before) : b.get(carry);
      b.set(carry, b.add(b.get(carry), total));
      for (const Value cell : cells_) b.set(cell, std::exchange(running, b.add(running, b.get(cell))));
      emit_tile(loop, first, count, Pass::prefixes);
    });

    if (pass_ == Pass::sums) {
      const Value sum = team.reduce(Reduction::sum, {b.get(carry)}).value;
      const Value memory = partials();
      b.when(team.is_first(), [&] { b.store(memory, partial_offset(0, block_id(), type), sum); });
    }
    return b.ceil_div(tiles, run);
  }

  void emit_tile(const ir::Op& loop, Value first, Value count, Pass step) {
    step_ = step;
    std::vector<Values> items;
    for (std::int64_t k = 0; k < items_; ++k) items.push_back({b.add(first, Imm{k})});
    lane = 0;
    if (!team.is_gpu()) return emit_items(loop, items);
    b.when(
        b.lt(items.back()[0], count), [&] { emit_items(loop, items); },
        [&] {
          for (lane = 0; lane < items.size(); ++lane)
            b.when(b.lt(items[lane][0], count), [&] { emit_items(loop, {items[lane]}); });
        });
  }

  /// The body runs twice: first to put each item's value in its cell, then with its prefix there.
  Value rewrite(Value value, const ir::Op& op) override {
    if (op.code == Opcode::prefix) {
      if (step_ == Pass::sums) b.set(cells_[lane], map[op.operands[0]]);
      return b.get(cells_[lane]);
    }
    if (step_ == Pass::sums && (op.code == Opcode::store || op.code == Opcode::report)) return ir::no_value;
    return Distributor::rewrite(value, op);
  }

  Pass pass_, step_ = Pass::prefixes;
  std::int64_t items_;
  Values cells_;
};

}  // namespace

std::vector<Distributed> distribute_scan(const Setting& setting, const ir::Function& function) {
  return {ScanDistributor(setting, function, Pass::sums).distribute(),
          ScanDistributor(setting, function, Pass::prefixes).distribute()};
}

}  // namespace sublet::detail
