// A scan is two entries. In the first, each warp sums a run of consecutive tiles. In the second it scans that
// run, starting from the sums of the runs before. No warp waits for another, so sums are reproducible.
//
// A tile is a few rows, and a thread takes 16 bytes of each, so all accesses are coalesced.
// Where the terms are flags, a row is one item of each thread instead: a ballot counts it, and the items that
// a filter keeps from it are stored side by side.
//
// Only the carry from tile to tile grows with the length, so only it is kept in the running type.
#include <algorithm>
#include <numeric>
#include <optional>
#include <utility>

#include "jit/model/scan_flags.hpp"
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
        step_(pass),
        prefix_(*std::ranges::find(source.ops, Opcode::prefix, &ir::Op::code)),
        type_(prefix_.type),
        flag_(team.is_gpu() ? flag_of_scan(source) : ir::no_value),
        term_type_(flag_ == ir::no_value ? type_
                   : pass == Pass::sums  ? Type::u32
                                         : Type::boolean),
        adjacent_(term_type_ == Type::boolean
                      ? 1
                      : std::gcd<std::int64_t>(schedule.items[0], 16 / size_of(term_type_))),
        rows_(schedule.items[0] / adjacent_) {}

  Distributed distribute_with_workspace() {
    Distributed result = distribute();
    if (team.warps() > 1)
      result.workspace_bytes = static_cast<std::size_t>(most_partials) * team.warps() * size_of(type_);
    return result;
  }

 private:
  /// On the CPU, a shorter run is not worth a thread.
  static constexpr std::int64_t shortest_cpu_run = 16384;

  Value emit_loop(const ir::Op& loop) override {
    const Value count = counts_of(loop)[0], length = b.index(rows_ * adjacent_ * team.subgroup_width());
    const Value tiles = b.ceil_div(count, length), warps = b.index(team.warps());
    const Value shortest = b.index(team.is_gpu() ? 1 : shortest_cpu_run);
    const Value most_runs = team.is_gpu() ? b.mul(grid.resident_blocks(), warps) : b.index(256);
    const Value run = b.max(b.ceil_div(tiles, most_runs), shortest);

    const Reducers::Accumulator carry = reducers.new_accumulator(Reduction::sum, type_);
    if (pass_ == Pass::prefixes) add_earlier_runs(carry);
    // After a shuffle, NVIDIA's assembler knows that a warp's lanes agree on the loop's bounds.
    const Value warp = team.warps() > 1
                           ? b.emit({Opcode::shuffle, Type::u32, {team.warp(), b.constant(Type::u32, 0)}})
                           : team.warp();
    const Value begin = b.mul(run_of(warp), run);
    const Value end = b.min(b.add(begin, run), tiles);
    const Value end_of_whole = b.min(end, b.div(count, length));
    b.loop(begin, end_of_whole, b.index(1), [&](Value turn) {
      // The sums end where the prefixes start, which then find that data in the GPU's cache.
      const bool backwards = pass_ == Pass::sums && team.is_gpu();
      const auto items = items_of(backwards ? b.sub(b.add(begin, end_of_whole), b.add(turn, Imm{1})) : turn);
      emit_tile(loop, items, std::nullopt, carry);
    });
    // Inside the loop, the tests of a short tile would cost the whole ones a register for each item.
    if (team.is_gpu()) {
      b.when(b.both(b.le(begin, end_of_whole), b.lt(end_of_whole, end)),
             [&] { emit_tile(loop, items_of(end_of_whole), count, carry); });
    }

    if (pass_ == Pass::sums) leave_sums(reducers.current(carry));
    return b.max(b.ceil_div(tiles, b.mul(run, warps)), Imm{grid.has_fixed_cost ? 1 : 0});
  }

  /// The number of the run that a warp of this block takes.
  Value run_of(Value warp) {
    return b.add(b.mul(grid.block_id(), Imm{team.warps()}), b.convert(Type::i64, warp));
  }

  // A block's sum lies among the partial results, behind those of the loop's own reducers. Its warps' sums
  // lie in the workspace.
  std::size_t place_of_sums() const {
    return static_cast<std::size_t>(std::ranges::count(source.ops, Opcode::accumulator, &ir::Op::code));
  }
  Value workspace() {
    return b.emit({Opcode::buffer, Type::none, {}, setting.plan.memory_of(Reserved::workspace)});
  }
  Value sum_in_warp(Value own) {
    return team.reduce_warp(Reduction::sum, {own}, team.subgroup_width()).value;
  }

  void leave_sums(ir::Partial own) {
    if (team.warps() > 1) {
      const Value sum = sum_in_warp(own.value), memory = workspace();
      b.when(b.eq(team.lane(), Imm{0}), [&] { b.store(memory, run_of(team.warp()), sum); });
    }
    const Value sum = team.reduce(Reduction::sum, own).value, memory = reducers.partials();
    b.when(team.is_first(), [&] {
      b.store(memory, reducers.partial_offset(2 * place_of_sums(), grid.block_id(), type_), sum);
    });
  }

  void add_earlier_runs(const Reducers::Accumulator& carry) {
    add_to(carry, reducers.gather_partials(place_of_sums(), Reduction::sum, type_, grid.block_id()).value);
    if (team.warps() == 1) return;
    const Value is_earlier = b.lt(team.lane(), team.warp());
    const Value sum =
        b.load(type_, workspace(), run_of(b.min(team.lane(), team.warp())), ir::Coherence::coherent);
    add_to(carry, sum_in_warp(b.select(is_earlier, sum, b.constant(type_, 0))));
  }

  void add_to(const Reducers::Accumulator& carry, Value term) {
    ir::accumulate(b, Reduction::sum, carry.variables, {term});
  }

  /// The body runs twice: first with no effects, to find each item's term, and then with its prefix. A whole
  /// tile, which has no `limit`, is one run of code, so what its terms load is still in registers the second
  /// time.
  void emit_tile(const ir::Op& loop, const std::vector<Values>& items, std::optional<Value> limit,
                 const Reducers::Accumulator& carry) {
    const auto emit_one = [&](std::size_t k) {
      current_item = k;
      b.when(limit ? b.lt(items[k][0], *limit) : b.boolean(true), [&] { emit_items(loop, {items[k]}); });
    };
    const auto emit_all = [&] {
      current_item = 0;
      if (!limit) return emit_items(loop, items);
      for (std::size_t k = 0; k < items.size(); ++k) emit_one(k);
    };

    cells_.clear();
    prefixes_.clear();
    for (std::size_t k = 0; k < items.size(); ++k) cells_.push_back(b.variable(b.constant(term_type_, 0)));
    step_ = Pass::sums;
    emit_all();
    if (pass_ == Pass::sums) return add_to(carry, b.convert(type_, sum_of(cells_)));

    step_ = Pass::prefixes;
    if (flag_ != ir::no_value) return count_flags(carry, emit_one);
    scan_terms(carry);
    emit_all();
  }

  Value sum_of(std::span<const Value> cells) {
    const auto term = [&](Value cell) {
      return b.convert(flag_ != ir::no_value ? Type::u32 : type_, b.get(cell));
    };
    Value sum = term(cells.front());
    for (const Value cell : cells.subspan(1)) sum = b.add(sum, term(cell));
    return sum;
  }

  void scan_terms(const Reducers::Accumulator& carry) {
    Values rows;
    for (std::int64_t row = 0; row < rows_; ++row) rows.push_back(sum_of(cells_of(row)));
    const Value total = team.scan(rows), before = reducers.current(carry).value;
    add_to(carry, total);
    for (std::int64_t row = 0; row < rows_; ++row) {
      Value running = team.is_gpu() ? b.add(before, rows[row]) : before;
      for (const Value cell : cells_of(row))
        prefixes_.push_back(std::exchange(running, b.add(running, b.get(cell))));
    }
  }

  /// Each row is counted just before its item runs, so that a thread holds one prefix at a time.
  void count_flags(const Reducers::Accumulator& carry, FunctionRef<void(std::size_t)> emit_item) {
    const Value before = reducers.current(carry).value;
    const Type mask_type = team.subgroup_width() > 32 ? Type::u64 : Type::u32;
    const Value below = b.sub(b.shl(b.constant(mask_type, 1), b.convert(mask_type, team.lane())), Imm{1});
    const auto ones = [&](Value mask) { return b.convert(Type::u32, b.apply(Opcode::popcount, mask)); };
    Value counted = b.constant(Type::u32, 0);
    for (std::size_t k = 0; k < cells_.size(); ++k) {
      const Value votes = b.convert(mask_type, b.emit({Opcode::ballot, Type::i64, {b.get(cells_[k])}}));
      prefixes_.push_back(b.add(before, b.convert(type_, b.add(counted, ones(b.both(votes, below))))));
      counted = b.add(counted, ones(votes));
      emit_item(k);
    }
    add_to(carry, b.convert(type_, counted));
  }

  std::vector<Values> items_of(Value tile) {
    const std::int64_t row_length = adjacent_ * team.subgroup_width();
    const Value start = b.mul(tile, Imm{rows_ * row_length});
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

  Value rewrite(Value value, const ir::Op& op) override {
    if (step_ == Pass::prefixes)
      return op.code == Opcode::prefix ? prefixes_[current_item] : Distributor::rewrite(value, op);
    switch (op.code) {
      case Opcode::prefix:
        b.set(cells_[current_item], b.convert(term_type_, map[flag_ != ir::no_value ? flag_ : op.value()]));
        return b.constant(type_, 0);
      case Opcode::store:
      case Opcode::atomic:
      case Opcode::report:
      case Opcode::print:
      case Opcode::feed: return op.type == Type::none ? ir::no_value : b.constant(op.type, 0);
      // The first entry leaves the reducers to the second. These stay unused, and go in the end.
      case Opcode::accumulator:
      case Opcode::total: return copy(op);
      default: return Distributor::rewrite(value, op);
    }
  }

  bool rewrite_together(const ir::Op& op, const std::vector<Map>& items) override {
    return step_ == Pass::prefixes && Distributor::rewrite_together(op, items);
  }

  Pass pass_, step_;
  const ir::Op& prefix_;
  Type type_;
  Value flag_;
  Type term_type_;
  std::int64_t adjacent_, rows_;
  /// For each item of the thread, a variable with its term, and the sum before it.
  Values cells_, prefixes_;
};

}  // namespace

std::vector<Distributed> distribute_scan(const Nest& nest, const LoopSchedule& schedule) {
  return {ScanDistributor(nest, schedule, Pass::sums).distribute_with_workspace(),
          ScanDistributor(nest, schedule, Pass::prefixes).distribute()};
}

}  // namespace sublet::detail
