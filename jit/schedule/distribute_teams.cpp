// Maps a parallel_for to teams: several threads of a GPU take one item, and share the rounds of its inner
// loops.
//
// No thread leaves the item's spine, whatever it has to do, so none can miss a barrier. One that has no item,
// or whose item takes another branch, goes along with its loads and its effects switched off.
#include <algorithm>
#include <utility>

#include "jit/schedule/distributor.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Partial;
using ir::Value;
using Role = TeamShape::Role;

/// A row that would take each member more rounds than this is left to the whole block, which takes so many at
/// once.
constexpr std::int64_t long_row = 64, long_row_depth = 4;

bool is_report(const ir::Op& op) { return op.code == Opcode::report; }

class TeamDistributor : public Distributor {
 public:
  /// An item that is spread over several blocks has an entry point for each time that they must meet, and one
  /// more. This is for the one that has `meetings` behind it.
  TeamDistributor(const Summary& summary, const LoopSchedule& schedule, std::size_t meetings)
      : Distributor(summary.nest, static_cast<unsigned>(schedule.threads), summary.tables),
        shape_(*summary.team),
        schedule_(schedule),
        parts_(schedule.parts),
        meetings_(meetings) {
    if (parts_ == 1) return;
    // The last entry may have nothing left to share.
    const bool last = meetings == shape_.meetings->size();
    const Value start = meetings == 0 ? 0 : (*shape_.meetings)[meetings - 1];
    if (last && std::ranges::none_of(shape_.roles, [&](const auto& each) {
          return each.first > start && each.second == Role::shared;
        }))
      parts_ = 1;
    for (const Count& axis : summary.axes)
      most_items_ *= std::max<std::int64_t>(static_cast<std::int64_t>(axis.range.high), 1);
  }

  Distributed distribute_with_workspace() {
    Distributed result = distribute();
    result.workspace_bytes = static_cast<std::size_t>(8 * next_slot_ * most_items_ * schedule_.parts);
    return result;
  }

 private:
  /// One thread's place in the team of one item.
  struct Place {
    Cooperation::Teams teams;
    std::int64_t depth = 1;
    Value item = ir::no_value, part = ir::no_value;
    /// False if the thread only keeps the others company.
    Value inside = ir::no_value;
  };

  Value emit_loop(const ir::Op& loop) override {
    counts_ = counts_of(loop);
    const Value items = grid.product(counts_);
    const Cooperation::Teams teams{schedule_.team, schedule_.layout};
    const std::int64_t width = schedule_.threads / teams.size;
    balances_ = shape_.ragged != ir::no_value && width > 1 && schedule_.parts == 1;
    return grid.for_each_piece(b.mul(b.ceil_div(items, b.index(width)), Imm{parts_}), [&](Value piece) {
      const Values at = parts_ == 1 ? Values{piece, b.index(0)}
                                    : grid.coordinates(piece, {items, b.index(parts_)}, grid.width());
      const Value first = b.mul(at[0], Imm{width}),
                  item = b.add(first, b.convert(Type::i64, team.slot(teams)));
      Place place{teams, schedule_.depth, item, at[1], b.boolean(true)};
      if (width > 1) {
        place.inside = grid.is_below(item, items);
        place.item = grid.least(item, b.sub(items, Imm{1}), loop);
      }
      if (!balances_) return emit_item(place);

      const Value end = b.min(b.add(first, Imm{width}), items);
      Value any_long = b.index(0);
      for (std::int64_t start = 0; start < width; start += team.subgroup_width())
        any_long = b.either(any_long, find_long_items(b.add(first, Imm{start}), end));
      place.inside = b.both(place.inside, b.negate(is_long(place.item)));
      emit_item(place);
      b.when(b.ne(any_long, Imm{0}), [&] {
        b.loop(first, end, b.index(team.subgroup_width()), [&](Value start) { emit_long_items(start, end); });
      });
    });
  }

  Map enter_item(Value item) {
    return enter(nest.loop(), {grid.coordinates(item, counts_, grid.width())})[0];
  }

  Value is_long(Value item) {
    Map values = enter_item(item);
    const auto [begin, end, step] = source[shape_.ragged].bounds();
    const Value from = recompute(values, begin), to = recompute(values, end);
    return b.lt(b.index(long_row * schedule_.team), b.any_trip_count(from, to, recompute(values, step)));
  }

  /// A bit for each item from `start` on. Every subgroup looks at all the block's items, so they agree on
  /// which are long without a word.
  Value find_long_items(Value start, Value end) {
    const Value item = b.add(start, b.convert(Type::i64, team.lane()));
    const Value exists = grid.is_below(item, end);
    return b.emit({Opcode::ballot,
                   Type::i64,
                   {b.both(exists, is_long(grid.least(item, b.sub(end, Imm{1}), nest.loop())))}});
  }

  void emit_long_items(Value start, Value end) {
    const Value due = b.variable(find_long_items(start, end));
    ir::Op repeat{Opcode::repeat};
    repeat.blocks.push_back(b.block([&] {
      const Value left = b.get(due);
      b.when(b.eq(left, Imm{0}), [&] { b.statement(Opcode::break_); });
      b.set(due, b.both(left, b.sub(left, Imm{1})));
      const Value next = b.add(start, b.apply(Opcode::trailing_zeros, left));
      const std::int64_t depth = std::max<std::int64_t>(long_row_depth / shape_.run, 1);
      emit_item({{schedule_.threads}, depth, next, b.index(0), b.boolean(true)});
    }));
    b.emit(std::move(repeat));
  }

  // The spine

  void emit_item(const Place& place) {
    place_ = place;
    member_ = b.add(b.mul(place.part, Imm{place.teams.size}), b.convert(Type::i64, team.member(place.teams)));
    faulted_ = b.variable(b.boolean(false));
    stop_ = ir::no_value;
    met_ = next_slot_ = 0;
    Map values = enter_item(place.item);
    map.swap(values);
    emit_spine(nest.loop().body(), b.boolean(true));
    map.swap(values);
  }

  /// Whether an earlier entry has run the present statement.
  bool is_done() const { return met_ < meetings_; }

  /// `active` says whether the thread's item really reaches the block.
  void emit_spine(const ir::Block& block, Value active) {
    for (const Value value : block.ops) {
      const ir::Op& op = source[value];
      if (is_stop_test(source, op)) {
        active = b.both(active, b.negate(map[op.condition()]));
        continue;
      }
      if (shape_.barriers.contains(value)) team.barrier();
      switch (shape_.roles.at(value)) {
        case Role::all: map[value] = emit_for_all(value, op, active); break;
        case Role::leader: map[value] = emit_for_leader(value, op, active); break;
        case Role::control: emit_control(value, op, active); break;
        case Role::shared:
          if (!emit_shared(value, active)) return;
          break;
      }
    }
  }

  Value emit_for_all(Value value, const ir::Op& op, Value active) {
    const Value works = b.both(active, place_.inside);
    if (op.code == Opcode::load) return copy_if(nest.is_written(op.memory()) ? works : active, op);
    if (op.code == Opcode::atomic) return copy_if(works, op);
    // A branch must keep a call from happening, and a thread that has loaded zeros has no arguments for it.
    if (op.code == Opcode::foreign && b.constant_of(works) != 1) return value_if(works, value, op);
    if (!ir::is_statement(op.code)) {
      const Value result = rewrite(value, op);
      if (is_stop_variable(op)) stop_ = result;
      return result;
    }
    if (op.code == Opcode::report && is_done()) return ir::no_value;
    b.when(op.code == Opcode::set ? active : works, [&] { rewrite(value, op); });
    return ir::no_value;
  }

  Value emit_for_leader(Value value, const ir::Op& op, Value active) {
    const Value leads = b.both(b.both(active, place_.inside), b.eq(member_, Imm{0}));
    if (op.code == Opcode::load) return copy_if(leads, op);
    if (op.code == Opcode::store && is_done()) return ir::no_value;
    if (op.type == Type::none) {
      b.when(leads, [&] { rewrite(value, op); });
      return ir::no_value;
    }
    return value_if(leads, value, op);
  }

  /// The result is 0 unless the condition holds.
  Value value_if(Value condition, Value value, const ir::Op& op) {
    const Value kept = b.variable(b.constant(op.type, 0));
    b.when(condition, [&] {
      if (const Value result = rewrite(value, op); result != ir::no_value) b.set(kept, result);
    });
    return b.get(kept);
  }

  void emit_control(Value value, const ir::Op& op, Value active) {
    if (op.code == Opcode::loop) {
      const std::vector<Carried> opened = open_parts(value, Sums::long_);
      ir::Op loop = mapped(op);
      loop.blocks.push_back(b.block([&] {
        map[op.body().counters[0]] = b.counter(Type::i64);
        emit_spine(op.body(), active);
      }));
      b.emit(std::move(loop));
      return close_parts(opened);
    }
    const Value condition = map[op.condition()];
    if (is_uniform(nest, op)) {
      return b.when(
          condition, [&] { emit_spine(op.blocks[0], active); }, [&] { emit_spine(op.blocks[1], active); });
    }
    emit_spine(op.blocks[0], b.both(active, condition));
    emit_spine(op.blocks[1], b.both(active, b.negate(condition)));
  }

  // Each thread's part of a total

  /// Whether a thread may add so many terms that a `precise` sum would drift.
  enum class Sums : std::uint8_t { short_, long_ };

  Partial new_variables(const Carried& carried, Type type) {
    return ir::each_part(ir::neutral(b, carried.reduction, type),
                         [&](Value start) { return b.variable(start); });
  }
  Partial read(Partial variables) {
    return ir::each_part(variables, [&](Value variable) { return b.get(variable); });
  }

  /// Returns those that a loop around it has not opened already.
  std::vector<Carried> open_parts(Value loop, Sums sums) {
    std::vector<Carried> opened;
    for (const Carried& carried : shape_.carried.at(loop)) {
      const Value variable = carried.variables.value;
      if (own_.contains(variable)) continue;
      own_[variable] =
          new_variables(carried, sums == Sums::long_ ? b.type(map[variable]) : source[variable].type);
      opened.push_back(carried);
    }
    return opened;
  }

  Partial team_total(const Carried& carried) {
    Partial own = read(own_.extract(carried.variables.value).mapped());
    own.value = b.convert(source[carried.variables.value].type, own.value);
    return team.reduce(carried.reduction, own, place_.teams);
  }

  void close_parts(const std::vector<Carried>& opened) {
    for (const Carried& carried : opened) {
      const Partial variables =
          ir::each_part(carried.variables, [&](Value variable) { return map[variable]; });
      ir::accumulate(b, carried.reduction, variables, team_total(carried));
    }
  }

  // Shared loops

  /// Returns whether the entry goes on after it.
  bool emit_shared(Value loop, Value active) {
    const bool meets = schedule_.parts > 1 && !shape_.carried.at(loop).empty();
    const Count& known = nest.count(loop);
    const std::int64_t run = std::min(shape_.run, known.multiple), members = place_.teams.size * parts_;
    const bool held = known.range.low > 0 && known.range.high <= Wide{run} * members * place_.depth;
    const std::vector<Carried> opened = open_parts(loop, held ? Sums::short_ : Sums::long_);
    if (!is_done()) {
      emit_rounds(loop, active, {member_, members, run, place_.depth}, held);
      if (meets) {
        for (const Carried& carried : opened) leave_total(carried);
        return false;
      }
    } else if (meets) {
      for (const Carried& carried : opened) gather_totals(carried);
      ++met_;
    }
    close_parts(opened);
    return true;
  }

  void emit_rounds(Value loop, Value active, const Grid::Share& share, bool held) {
    const ir::Op bounds = mapped(source[loop]);
    const Value count = b.any_trip_count(bounds.begin(), bounds.end(), bounds.step());
    Value works = b.both(active, place_.inside);
    if (stop_ != ir::no_value) works = b.both(works, b.negate(b.get(stop_)));
    ir::Block round = source[loop].body();
    std::erase_if(round.ops, [&](Value value) { return is_stop_test(source, source[value]); });

    if (ir::any_of(source, round, is_report)) {
      fault_ = {b.variable(b.constant(Type::u32, no_round)), b.variable(b.constant(Type::u32, 0)),
                b.variable(b.index(0)), b.variable(b.index(0))};
    }
    holds_inside_ = std::ranges::any_of(round.ops, [&](Value value) {
      return std::ranges::any_of(
          source[value].blocks, [&](const ir::Block& inner) { return ir::any_of(source, inner, is_report); });
    });
    if (held) {
      emit_held_rounds(loop, round, count, share, active, works);
    } else {
      // A team that leaves long rows to its block counts the others in 32 bits.
      ir::Op counted{Opcode::loop, Type::none, {}, source[loop].immediate};
      if (loop == shape_.ragged && balances_ && place_.teams.size < schedule_.threads)
        counted.immediate |= ir::mark::bounded;
      grid.for_each_run(b.select(works, count, b.index(0)), share, counted,
                        [&](const std::vector<Values>& rounds) {
                          std::vector<Map> maps = enter(source[loop], rounds);
                          jam_rounds(loop, round, rounds, maps, AfterFault::leave);
                        });
    }
    if (fault_) report_first_fault(round);
  }

  /// All the rounds fit in one trip. What they load and compute is then left in the spine's own block, where
  /// a later loop over the same row finds it. A thread past the row's end repeats its last run, to no effect.
  void emit_held_rounds(Value loop, const ir::Block& round, Value count, const Grid::Share& share,
                        Value active, Value works) {
    const auto [early, late] = split_round(loop, round);
    const Interval& known = nest.count(loop).range;
    std::vector<std::tuple<Value, std::vector<Values>, std::vector<Map>>> runs;
    for (std::int64_t start = 0; start < known.high; start += share.members * share.run) {
      Value first = b.add(b.mul(share.member, Imm{share.run}), Imm{start}), exists = works;
      if (start + share.members * share.run > known.low) {
        exists = b.both(works, b.lt(first, count));
        first = b.min(first, b.sub(count, Imm{share.run}));
      }
      std::vector<Values> rounds;
      for (std::int64_t k = 0; k < share.run; ++k) rounds.push_back({b.add(first, Imm{k})});
      std::vector<Map> maps = enter(source[loop], rounds);
      readable_ = active;
      jam(early, maps);
      readable_ = ir::no_value;
      runs.emplace_back(exists, std::move(rounds), std::move(maps));
    }
    for (auto& run : runs)
      b.when(std::get<0>(run), [&, &rest = late] {
        jam_rounds(loop, rest, std::get<1>(run), std::get<2>(run), AfterFault::go_on);
      });
  }

  /// What any thread may compute, and the rest.
  std::pair<ir::Block, ir::Block> split_round(Value loop, const ir::Block& round) const {
    std::set<Value> unfit;
    ir::walk(source, source[loop].body(), [&](Value, const ir::Op& op) {
      if (op.code == Opcode::set) unfit.insert(op.variable());
    });
    ir::Block early, late;
    for (const Value value : round.ops) {
      const ir::Op& op = source[value];
      const bool reads = op.code == Opcode::get || (op.code == Opcode::load && !nest.is_written(op.memory()));
      const bool fits = (ir::is_pure(op.code) || reads) &&
                        std::ranges::none_of(op.operands, [&](Value v) { return unfit.contains(v); });
      if (!fits) unfit.insert(value);
      (fits ? early : late).ops.push_back(value);
    }
    return {early, late};
  }

  enum class AfterFault : std::uint8_t { go_on, leave };

  /// Jammed rounds interleave, so each has variables of its own.
  void jam_rounds(Value loop, const ir::Block& block, const std::vector<Values>& rounds,
                  std::vector<Map>& maps, AfterFault after) {
    const std::vector<Carried>& all = shape_.carried.at(loop);
    for (Map& each : maps) {
      for (const Carried& carried : all) {
        const Partial fresh = new_variables(carried, source[carried.variables.value].type);
        each[carried.variables.value] = fresh.value;
        if (ir::has_index(carried.reduction)) each[carried.variables.index] = fresh.index;
      }
      ir::walk(source, block, [&](Value, const ir::Op& op) {
        if (op.code == Opcode::set && is_stop_variable(source[op.variable()]) && each[op.variable()] == stop_)
          each[op.variable()] = b.variable(b.boolean(false));
      });
    }
    rounds_ = &rounds;
    jam(block, maps);
    rounds_ = nullptr;
    if (fault_) {
      // One branch serves all the checks that the rounds always make.
      Value any = holds_inside_ ? b.ne(b.get(fault_->round), Imm{no_round}) : b.boolean(false);
      for (const Check& check : checks_) any = b.either(any, check.failed);
      b.when(any, [&] {
        for (const Check& check : std::exchange(checks_, {})) hold(check);
        if (after == AfterFault::leave) b.statement(Opcode::break_);
      });
    }
    for (const Carried& carried : all) {
      const auto of = [&](const Map& each) {
        return read(ir::each_part(carried.variables, [&](Value v) { return each[v]; }));
      };
      Partial total = of(maps[0]);
      for (const Map& each : std::span(maps).subspan(1))
        total = ir::combine(b, carried.reduction, total, of(each));
      ir::accumulate(b, carried.reduction, own_.at(carried.variables.value), total);
    }
  }

  // Faults. Each thread holds its earliest, and the team reports the one that a single thread would have met.

  struct HeldFault {
    Value round, report, index, extent;
  };
  /// A `report` of the source, in one round.
  struct Check {
    Value failed, round, report, index, extent;
  };
  static constexpr std::int64_t no_round = UINT32_MAX;

  Value rewrite(Value value, const ir::Op& op) override {
    if (op.code == Opcode::load && readable_ != ir::no_value) return copy_if(readable_, op);
    if (op.code != Opcode::report || faulted_ == ir::no_value) return Distributor::rewrite(value, op);
    if (rounds_ == nullptr) return copy_if(b.negate(b.get(faulted_)), op);
    const Check check{map[op.failed()], (*rounds_)[current_item][0], value, map[op.index()],
                      map[op.extent()]};
    holds_inside_ ? hold(check) : checks_.push_back(check);
    return ir::no_value;
  }

  void hold(const Check& check) {
    b.when(check.failed, [&] {
      const Value round = b.convert(Type::u32, b.min(check.round, Imm{no_round - 1}));
      b.when(b.lt(round, b.get(fault_->round)), [&] {
        b.set(fault_->round, round);
        b.set(fault_->report, b.constant(Type::u32, check.report));
        b.set(fault_->index, check.index);
        b.set(fault_->extent, check.extent);
      });
    });
  }

  void report_first_fault(const ir::Block& round) {
    const Value own = b.get(fault_->round);
    // A team within one subgroup needs no barrier, so the subgroup can skip all this by itself.
    const bool in_subgroup =
        place_.teams.layout == Layout::adjacent && place_.teams.size <= team.subgroup_width();
    const Value faults = b.ne(own, Imm{no_round});
    b.when(in_subgroup ? b.ne(b.emit({Opcode::ballot, Type::i64, {faults}}), Imm{0}) : b.boolean(true), [&] {
      const Value first = team.reduce(Reduction::min, {own}, place_.teams).value;
      b.when(b.ne(first, Imm{no_round}), [&] {
        const Value reports = b.both(b.eq(own, first), b.negate(b.get(faulted_)));
        ir::walk(source, round, [&](Value value, const ir::Op& op) {
          if (op.code != Opcode::report) return;
          const Value failed = b.both(reports, b.eq(b.get(fault_->report), Imm{value}));
          b.emit({op.code,
                  op.type,
                  {failed, b.get(fault_->index), b.get(fault_->extent)},
                  op.immediate,
                  op.site});
        });
        b.set(faulted_, b.boolean(true));
        if (stop_ != ir::no_value) b.set(stop_, b.boolean(true));
      });
    });
    fault_.reset();
  }

  // Totals that pass from one entry to the next

  Value workspace() {
    return b.emit({Opcode::buffer, Type::none, {}, setting.plan.memory_of(Reserved::workspace)});
  }
  Value offset_of(std::int64_t slot, Value part, Type type) {
    const Value row = b.add(place_.item, Imm{slot * most_items_});
    return b.mul(b.add(b.mul(row, Imm{schedule_.parts}), part), Imm{8 / size_of(type)});
  }

  void leave_total(const Carried& carried) {
    const Partial total = team_total(carried);
    const Value memory = workspace();
    b.when(b.both(place_.inside, b.eq(team.member(place_.teams), Imm{0})), [&] {
      ir::each_part(total, [&](Value part) {
        b.store(memory, offset_of(next_slot_++, place_.part, b.type(part)), part);
        return part;
      });
    });
  }

  void gather_totals(const Carried& carried) {
    const Value memory = workspace(), first = b.convert(Type::i64, team.member(place_.teams));
    b.loop(first, b.index(schedule_.parts), b.index(place_.teams.size), [&](Value part) {
      const Partial stored = ir::each_part(carried.variables, [&](Value variable) {
        return b.load(source[variable].type, memory, offset_of(next_slot_++, part, source[variable].type));
      });
      ir::accumulate(b, carried.reduction, own_.at(carried.variables.value), stored);
    });
  }

  const TeamShape& shape_;
  const LoopSchedule& schedule_;
  /// The blocks of this entry that share an item.
  std::int64_t parts_;
  std::size_t meetings_;
  std::int64_t most_items_ = 1;
  Values counts_;
  /// Whether long rows are left to the whole block.
  bool balances_ = false;

  // Of the item that is being emitted.
  Place place_;
  /// Among all the item's threads, in whichever block.
  Value member_ = ir::no_value;
  /// Variables: the item's own, if it can fault; and one that says that the team has reported a fault.
  Value stop_ = ir::no_value, faulted_ = ir::no_value;
  std::size_t met_ = 0;
  std::int64_t next_slot_ = 0;
  /// For each carried variable of the source, this thread's part.
  std::map<Value, Partial> own_;

  // Of the shared loop that is being emitted.
  const std::vector<Values>* rounds_ = nullptr;
  std::optional<HeldFault> fault_;
  /// Whether faults are held as they come, because some check stands in a branch or a loop. If not, they wait
  /// here.
  bool holds_inside_ = false;
  std::vector<Check> checks_;
  Value readable_ = ir::no_value;
};

}  // namespace

std::vector<Distributed> distribute_teams(const Summary& summary, const LoopSchedule& schedule) {
  std::vector<Distributed> entries;
  const std::size_t meetings = schedule.parts > 1 ? summary.team->meetings->size() : 0;
  for (std::size_t behind = 0; behind <= meetings; ++behind)
    entries.push_back(TeamDistributor(summary, schedule, behind).distribute_with_workspace());
  return entries;
}

}  // namespace sublet::detail
