// Maps a scan to two entries. Each block owns a run of tiles: the first entry sums each run, and the second
// scans it, starting from the sums of the runs before. No block waits for another, so sums are reproducible.
//
// A warp's part of a tile is a few rows, and a thread takes 16 bytes of each, so all accesses are coalesced.
// Where the terms are flags, a row is one item of each thread instead: a ballot counts it, and the items that
// a filter keeps from it are stored side by side.
//
// Only the carry from tile to tile grows with the length, so only it is kept in the running type.
#include <algorithm>
#include <numeric>
#include <utility>

#include "jit/schedule/distributor.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

enum class Pass : std::uint8_t { sums, prefixes };

/// The bool that a scan's terms are made of, if they are integers that count it.
Value flag_of(const ir::Function& function, const ir::Op& prefix) {
  if (!is_integer(prefix.type)) return ir::no_value;
  Value term = prefix.value();
  while (function[term].code == Opcode::convert && is_integer(function[term].type))
    term = function[term].input();
  const ir::Op& op = function[term];
  if (op.code == Opcode::select && is_integer(op.type) && function.constant(op.if_true()) == 1 &&
      function.constant(op.if_false()) == 0)
    return op.condition();
  return op.type == Type::boolean ? term : ir::no_value;
}

class ScanDistributor : public Distributor {
 public:
  ScanDistributor(const Nest& given, const LoopSchedule& schedule, Pass pass)
      : Distributor(given, whole_warps(given.setting.target, schedule.threads)),
        pass_(pass),
        step_(pass),
        prefix_(*std::ranges::find(source.ops, Opcode::prefix, &ir::Op::code)),
        type_(prefix_.type),
        flag_(team.is_gpu() ? flag_of(source, prefix_) : ir::no_value),
        term_type_(flag_ == ir::no_value ? type_
                   : pass == Pass::sums  ? Type::u32
                                         : Type::boolean),
        adjacent_(term_type_ == Type::boolean
                      ? 1
                      : std::gcd<std::int64_t>(schedule.items[0], 16 / size_of(term_type_))),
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

    // The loop's own reducers take the first places among the partial results.
    const auto place =
        static_cast<std::size_t>(std::ranges::count(source.ops, Opcode::accumulator, &ir::Op::code));
    const Reducers::Accumulator carry = reducers.new_accumulator(Reduction::sum, type_);
    if (pass_ == Pass::prefixes)
      add_to(carry, reducers.gather_partials(place, Reduction::sum, type_, grid.block_id()).value);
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
             [&] { b.store(memory, reducers.partial_offset(2 * place, grid.block_id(), type_), sum); });
    }
    return b.max(b.ceil_div(tiles, run), Imm{grid.has_fixed_cost ? 1 : 0});
  }

  void add_to(const Reducers::Accumulator& carry, Value term) {
    ir::accumulate(b, Reduction::sum, carry.variables, {term});
  }

  /// A whole tile is one run of code, so what its terms load is still in registers when the sums are used.
  void emit_tile(const ir::Op& loop, Value tile, Value count, const Reducers::Accumulator& carry) {
    const std::vector<Values> items = items_of(tile);
    if (!team.is_gpu()) return scan_items(carry, [&] { emit_items(loop, items); });
    const Value end = b.mul(b.add(tile, Imm{1}), Imm{rows_ * adjacent_ * team.threads()});
    const auto those_in_range = [&] {
      for (current_item = 0; current_item < items.size(); ++current_item)
        b.when(b.lt(items[current_item][0], count), [&] { emit_items(loop, {items[current_item]}); });
    };
    b.when(
        b.le(end, count), [&] { scan_items(carry, [&] { emit_items(loop, items); }); },
        [&] { scan_items(carry, those_in_range); });
  }

  /// The body runs twice: first with no effects, to find each item's term, and then with its prefix.
  void scan_items(const Reducers::Accumulator& carry, FunctionRef<void()> run_body) {
    const auto emit_step = [&](Pass step) {
      step_ = step;
      current_item = 0;
      run_body();
    };
    cells_.clear();
    for (std::int64_t k = 0; k < rows_ * adjacent_; ++k)
      cells_.push_back(b.variable(b.constant(term_type_, 0)));
    emit_step(Pass::sums);

    Values rows;
    for (std::int64_t row = 0; row < rows_; ++row) {
      Value sum = b.get(cells_of(row)[0]);
      for (const Value cell : cells_of(row).subspan(1)) sum = b.add(sum, b.get(cell));
      rows.push_back(sum);
    }
    if (pass_ == Pass::sums) {
      Value total = rows[0];
      for (const Value sum : std::span(rows).subspan(1)) total = b.add(total, sum);
      return add_to(carry, b.convert(type_, total));
    }

    const Value total = flag_ != ir::no_value ? team.count(rows) : team.scan(rows);
    const Value before = reducers.current(carry).value;
    add_to(carry, b.convert(type_, total));
    prefixes_.clear();
    for (std::int64_t row = 0; row < rows_; ++row) {
      Value running = team.is_gpu() ? b.add(before, b.convert(type_, rows[row])) : before;
      for (const Value cell : cells_of(row))
        prefixes_.push_back(std::exchange(running, b.add(running, b.convert(type_, b.get(cell)))));
    }
    emit_step(Pass::prefixes);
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
  return {ScanDistributor(nest, schedule, Pass::sums).distribute(),
          ScanDistributor(nest, schedule, Pass::prefixes).distribute()};
}

}  // namespace sublet::detail
