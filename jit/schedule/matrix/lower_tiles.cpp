// Turns the steps on tiles into code that all threads of a block run between the phases, each on its own
// elements. What is left is a loop over groups like any other.
#include <set>

#include "ir/canonicalize.hpp"
#include "ir/narrow_floats.hpp"
#include "jit/model/independence.hpp"
#include "jit/schedule/distributor.hpp"
#include "jit/schedule/matrix/multiplier.hpp"
#include "jit/schedule/matrix/pipeline.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::TileStep;
using ir::Value;
using Step = TileSteps::Step;

class TileLowering : public Jammer {
 public:
  TileLowering(const Nest& nest, std::int64_t stages)
      : Jammer(nest.function),
        nest_(nest),
        plan_(nest, stages),
        all_(plan_.all),
        code_(b, nest.setting.target, plan_.layout, plan_.arena_bytes) {
    merge_loads();
    for (const Value extent : nest.loop().group_shape()) group_items_ *= source.constant(extent).value_or(1);
  }

 private:
  /// The step whose elements are being emitted.
  struct Elements {
    Value step = ir::no_value;
    /// Of each item.
    std::vector<Spot> spots{};
    /// What they store.
    Values made{};
    /// For an output, which takes a run at a time: what is known of runs, the latest value of each condition,
    /// and the loads that were made ahead.
    const Runs* runs = nullptr;
    std::map<Value, Value> conditions{};
    std::map<Value, Values> loaded{};
  };

  bool rewrite_together(const ir::Op&, const std::vector<Map>&) override { return false; }

  Value rewrite(Value value, const ir::Op& op) override {
    if (elements_.step != ir::no_value) return rewrite_element(value, op);
    if (value == nest_.root) {
      ir::Op loop = op;
      loop.operands.resize(3 * op.rank());
      ir::Op groups = mapped(loop);
      groups.operands.push_back(b.index(code_.team.threads()));
      groups.blocks.push_back(b.block([&] {
        for (const Value counter : op.body().counters) map[counter] = b.counter(Type::i64);
        rewrite_block(op.body());
      }));
      return b.emit(std::move(groups));
    }
    if (ir::is_tile(op)) return declare(value);
    // A thread may now have several of the group's items.
    if (op.code == Opcode::allocate && op.as<Space>() == Space::per_item &&
        group_items_ > code_.team.threads())
      return b.emit({op.code, op.type, mapped(op).operands, static_cast<Bits>(Space::shared)});
    if (all_.steps.contains(value)) return emit_step(value, all_.steps.at(value));
    if (plan_.pipelines.contains(value)) return emit_pipeline(value);
    if (!op.blocks.empty() && !is_stop_test(source, op)) settle();
    return copy(op);
  }

  // Tiles in registers. One that is made only once needs no variables.

  Value declare(Value tile) {
    const TileSteps::Tile& facts = all_.tiles.at(tile);
    if (facts.writers.size() == 1) return ir::no_value;
    const auto [rows, columns] = plan_.layout.counts(facts.extents);
    Values& variables = registers_[tile] = Values(rows * columns);
    for (Value& variable : variables) variable = b.variable(b.constant(facts.type, 0));
    return ir::no_value;
  }

  Value element_of(Value tile, std::size_t k) {
    const Value held = registers_.at(tile)[k];
    return all_.tiles.at(tile).writers.size() == 1 ? held : b.get(held);
  }
  Values elements_of(Value tile) {
    Values elements;
    for (std::size_t k = 0; k < registers_.at(tile).size(); ++k) elements.push_back(element_of(tile, k));
    return elements;
  }
  void assign(Value tile, const Values& elements) {
    if (all_.tiles.at(tile).writers.size() == 1) registers_[tile] = elements;
    for (std::size_t k = 0; all_.tiles.at(tile).writers.size() > 1 && k < elements.size(); ++k)
      b.set(registers_.at(tile)[k], elements[k]);
  }

  // The arena is reused, so writing to it takes a barrier before and one after. The second is put off, and
  // several tiles share both.

  void begin_writing() {
    if (!std::exchange(is_unsettled_, true)) code_.team.barrier();
  }
  void settle() {
    if (!std::exchange(is_unsettled_, false)) return;
    if (has_async_copies(code_.target)) b.statement(Opcode::copy_wait);
    publish_stores(code_);
    code_.team.barrier();
  }

  Value emit_step(Value value, const Step& step) {
    if (plan_.supplies.contains(step.result)) {
      if (!fetched_ahead_.contains(step.result)) fetch(step.result);
      return ir::no_value;
    }
    if (step.kind == TileStep::reduction) {
      assign(step.result, reduce(value, step));
      return ir::no_value;
    }
    for (const auto& [tile, place] : plan_.spills.at(value)) {
      begin_writing();
      code_.spill(code_.at_start(place), elements_of(tile));
    }
    if (step.kind != TileStep::map || !plan_.spills.at(value).empty()) settle();
    if (step.kind == TileStep::product) {
      multiply(value, step);
      return ir::no_value;
    }

    Value result = ir::no_value;
    elements_.step = value;
    if (step.kind == TileStep::map) emit_map(value, step);
    if (step.kind == TileStep::output) emit_output(value, step);
    if (step.kind == TileStep::none) result = rewrite_element(value, source[value]);
    elements_ = {};
    return result;
  }

  void fetch(Value tile) {
    const Supply& supply = plan_.supplies.at(tile);
    const Recomputer values(b, nest_, map, supply.step);
    Fetcher fetcher(code_, all_, supply, plan_.homes.at(tile), values);
    const SharedTile home = code_.at_start(fetcher.home);
    if (supply.route == Supply::Route::registers) fetcher.load(values);
    begin_writing();
    fetcher.store(home);
    if (supply.route == Supply::Route::registers) return;
    fetcher.start_copies(values, home);
    b.statement(Opcode::copy_commit);
  }

  Value emit_pipeline(Value value) {
    const ir::Op& loop = source[value];
    const TilePlan::Pipeline& pipeline = plan_.pipelines.at(value);
    PipelineWriter writer(code_, plan_, value, map);
    writer.open();
    is_unsettled_ = false;
    ir::Block body = loop.body();
    const auto ends = [&](Value each) { return is_stop_test(source, source[each]); };
    // A group that has had a fault leaves between two rounds.
    const auto test = std::ranges::find_if(body.ops, ends);
    const ir::Block before{.ops = {body.ops.begin(), test == body.ops.end() ? body.ops.begin() : test + 1}};
    body.ops.erase(body.ops.begin(), body.ops.begin() + std::ssize(before.ops));

    ir::Op counted{Opcode::loop,
                   Type::none,
                   {b.index(0), writer.rounds(), b.index(1)},
                   loop.immediate & ir::mark::bounded};
    counted.blocks.push_back(b.block([&] {
      const Value round = b.counter(Type::i64);
      map[loop.body().counters[0]] = writer.counter(round);
      rewrite_block(before);
      fetched_ahead_.merge(writer.begin_round(round));
      rewrite_block(body);
      writer.end_round();
    }));
    b.emit(std::move(counted));
    for (const Value tile : pipeline.tiles) fetched_ahead_.erase(tile);
    for (const Value tile : std::exchange(running_, {}))
      assign(tile, await_products(code_, elements_of(tile)));
    writer.close();
    return ir::no_value;
  }

  void multiply(Value value, const Step& step) {
    const TilePlan::Product& plan = plan_.products.at(value);
    TileProduct product{.plan = plan,
                        .extents = step.extents,
                        .depth = all_.tiles.at(step.factors[0]).extents[1],
                        .sum_type = all_.tiles.at(step.result).type};
    for (const std::size_t side : {0, 1}) {
      const Value tile = step.factors[side];
      if (side == 0 && plan.takes_registers) {
        product.held = elements_of(tile);
      } else if (fetched_ahead_.contains(tile)) {
        product.factors[side] = fetched_ahead_.at(tile);
      } else {
        product.factors[side] =
            code_.at_start((plan_.homes.contains(tile) ? plan_.homes : plan_.spills.at(value)).at(tile));
      }
    }
    if (step.start != ir::no_value) product.start = elements_of(step.start);
    Values sums = multiply_tiles(code_, product);
    if (const auto around = plan_.pipelines.find(nest_.owner(value));
        around != plan_.pipelines.end() && around->second.lags) {
      running_.insert(step.result);
    } else if (plan.is_wide) {
      b.statement(Opcode::wide_commit);
      sums = await_products(code_, sums);
    }
    assign(step.result, sums);
  }

  /// In each thread, then across a subgroup's lanes, and then across the subgroups.
  Values reduce(Value value, const Step& step) {
    const Value whole = source[step.reads[0]].memory();
    const TileSteps::Tile& tile = all_.tiles.at(whole);
    const Values elements = elements_of(whole);
    const std::size_t axis = step.axis;
    if (tile.extents[axis] == 1) return elements;
    const Type running = is_half(tile.type) ? Type::f32 : tile.type;
    const auto combined = [&](Value x, Value y) {
      return x == ir::no_value ? y : ir::combine(b, step.reduction, {x}, {y}).value;
    };

    const Pair<std::int64_t> counts = plan_.layout.counts(tile.extents);
    Values totals(counts[1 - axis], ir::no_value);
    for (std::size_t k = 0; k < elements.size(); ++k) {
      Value& total = totals[axis == 0 ? k % counts[1] : k / counts[1]];
      total = combined(total, ir::widen(b, running, elements[k]));
    }
    const Dealing& dealing = plan_.layout.dealings[axis];
    for (Value& total : totals)
      total =
          code_.team
              .reduce_warp(step.reduction, {total}, static_cast<unsigned>(dealing.lanes), 1U << dealing.shift)
              .value;

    if (plan_.layout.subgroups[axis] > 1) {
      const SharedTile lines = code_.at_start(plan_.spills.at(value).at(step.result));
      const auto spot = [&](std::int64_t k, Value line) {
        Spot at = code_.spot_of(step.extents, k);
        at.own[axis] = line;
        return at;
      };
      Pair<std::int64_t> lanes = step.extents;
      lanes[axis] = slab;
      begin_writing();
      b.when(b.both(b.eq(code_.turn(dealing), Imm{0}), code_.is_first_holder(lanes)), [&] {
        for (std::int64_t k = 0; k < std::ssize(totals); ++k)
          code_.store(lines, spot(k, code_.subgroup(axis)), totals[k]);
      });
      settle();
      for (std::int64_t k = 0; k < std::ssize(totals); ++k) {
        totals[k] = ir::no_value;
        for (std::int64_t line = 0; line < plan_.layout.subgroups[axis]; ++line)
          totals[k] = combined(totals[k], code_.load(lines, spot(k, code_.word(line)), running));
      }
    }
    // The step starts from this, and so drops a NaN that is alone.
    const Value nothing = ir::identity(b, step.reduction, running).value;
    for (Value& total : totals) {
      total = step.reduction == Reduction::sum ? total : combined(nothing, total);
      total = tile.type == Type::bf16 ? ir::to_bfloat16(b, total) : b.convert(tile.type, total);
    }
    return totals;
  }

  void emit_elements(Value value) {
    std::vector<Values> items;
    for (const Spot& spot : elements_.spots) items.push_back(code_.indices_of(spot));
    std::vector<Map> maps = enter(source[value], items);
    jam(source[value].body(), maps);
  }

  void emit_map(Value value, const Step& step) {
    const auto [rows, columns] = plan_.layout.counts(step.extents);
    for (std::int64_t k = 0; k < rows * columns; ++k)
      elements_.spots.push_back(code_.spot_of(step.extents, k));
    emit_elements(value);
    assign(step.result, elements_.made);
  }

  /// Makes the loads that an output's run begins with, ahead of the branch that they stand in.
  std::map<Value, Values> load_ahead(Value value, const TileCode::Piece& piece, std::int64_t run) {
    std::map<Value, Values> loaded;
    const ir::Op& phase = source[value];
    const ir::Op& last = source[phase.body().ops.back()];
    if (last.code != Opcode::branch || elements_.runs->steady_for(last.condition()) < run ||
        !all_.is_derived(last.condition(), value))
      return loaded;
    Recomputer element(b, nest_, map, value);
    const Values indices = code_.indices_of(piece.spot);
    for (const std::size_t axis : {0, 1}) element.bind(phase.body().counters[axis], indices[axis]);
    element.follow(*elements_.runs);
    element.guard(piece.exists);
    element.guard(b.both(piece.exists, element(last.condition())));
    for (const Value each : last.blocks[0].ops) {
      const ir::Op& op = source[each];
      if (ir::writes_memory(op.code) || !op.blocks.empty()) break;
      const auto is_derived = [&](Value operand) { return all_.is_derived(operand, value); };
      if (op.code != Opcode::load || source[op.memory()].code != Opcode::buffer ||
          !std::ranges::all_of(op.operands, is_derived))
        continue;
      for (std::int64_t k = 0; k < run; ++k) loaded[each].push_back(element.at(k, each));
    }
    return loaded;
  }

  /// The tiles are in shared memory by now, so threads can take the elements in the order of the buffer.
  void emit_output(Value value, const Step& step) {
    const auto [axis, run] = plan_.runs_of_output(value);
    const Runs runs(nest_, value, axis);
    elements_.runs = &runs;
    // A band of lines gives each thread a few runs, whose loads are on their way together.
    Pair<std::int64_t> band = step.extents;
    std::int64_t& lines = band[1 - axis];
    constexpr std::int64_t most_elements = 16;
    while (lines % 2 == 0 && band[0] * band[1] > most_elements * code_.team.threads()) lines /= 2;

    ir::Op phase{Opcode::parallel,
                 Type::none,
                 {b.index(0), b.index(code_.team.threads()), b.index(1)},
                 static_cast<Bits>(LoopKind::phase),
                 source[value].site};
    phase.blocks.push_back(b.block([&, axis = axis, run = run] {
      b.counter(Type::i64);
      b.loop(b.index(0), b.index(step.extents[1 - axis]), b.index(lines), [&](Value first) {
        std::vector<TileCode::Piece> pieces = code_.deal(band, axis, run);
        std::vector<std::map<Value, Values>> loaded;
        for (TileCode::Piece& piece : pieces) {
          Value& line = piece.spot.own[1 - axis];
          line = b.add(b.add(line, b.convert(Type::u32, first)),
                       Imm{std::exchange(piece.spot.fixed[1 - axis], 0)});
          loaded.push_back(load_ahead(value, piece, run));
        }
        for (std::size_t n = 0; n < pieces.size(); ++n) {
          elements_.loaded = loaded[n];
          elements_.spots.assign(run, pieces[n].spot);
          for (std::int64_t k = 0; k < run; ++k) elements_.spots[k].fixed[axis] += k;
          b.when(pieces[n].exists, [&] { emit_elements(value); });
        }
      });
    }));
    b.emit(std::move(phase));
  }

  Value read(Value value, const ir::Op& load) {
    const Value tile = load.memory();
    const Step& step = all_.steps.at(elements_.step);
    if (all_.is_aligned(value, elements_.step)) {
      const Pair<std::int64_t> counts = plan_.layout.counts(all_.tiles.at(tile).extents);
      const std::size_t columns = plan_.layout.count(1, step.extents[1]);
      return element_of(tile,
                        current_item / columns % counts[0] * counts[1] + current_item % columns % counts[1]);
    }
    const SharedTile copy = code_.at_start(plan_.spills.at(elements_.step).at(tile));
    if (step.kind == TileStep::output) return code_.load(copy, elements_.spots[current_item], load.type);
    Spot spot;
    for (const std::size_t axis : {0, 1}) {
      const Value subscript = all_.subscripts_of(load)[axis];
      spot.own[axis] = subscript == ir::no_value ? code_.word(0) : b.convert(Type::u32, map[subscript]);
    }
    return code_.load(copy, spot, load.type, map[load.enabled()]);
  }

  Value rewrite_element(Value value, const ir::Op& op) {
    if (all_.reaches_tile(op)) {
      if (op.code == Opcode::load) return read(value, op);
      elements_.made.push_back(map[op.value()]);
      return ir::no_value;
    }
    if (elements_.runs == nullptr) return copy(op);
    if (elements_.loaded.contains(value)) return elements_.loaded.at(value)[current_item];
    if (op.code == Opcode::store) {
      ir::Op store = mapped(op);
      store.operand(ir::Role::value) = code_.rounded_quickly(store.value());
      return b.emit(std::move(store));
    }
    // The elements of a run share a condition that cannot change within it, and so share its branch.
    const bool is_shared = op.type == Type::boolean && ir::is_arithmetic(op.code) && is_top_level(value) &&
                           all_.is_derived(value, elements_.step) &&
                           current_item % elements_.runs->steady_for(value) != 0;
    return is_shared ? elements_.conditions.at(value) : elements_.conditions[value] = copy(op);
  }
  /// Only there are the elements sure to go through an operation one after another.
  bool is_top_level(Value value) const { return nest_.owner(value) == elements_.step; }

  const Nest& nest_;
  const TilePlan plan_;
  const TileSteps& all_;
  TileCode code_;
  std::int64_t group_items_ = 1;
  /// By tile: the thread's elements, or their variables.
  std::map<Value, Values> registers_;
  /// Where the tiles of the enclosing pipelines lie in this round.
  std::map<Value, SharedTile> fetched_ahead_;
  /// Tiles whose products run on into the next round.
  std::set<Value> running_;
  bool is_unsettled_ = false;
  Elements elements_;
};

}  // namespace

Distributed distribute_tile_groups(const Setting& setting, ir::Function function,
                                   const LoopSchedule& schedule) {
  function = fuse_tiles(setting, std::move(function));
  const ir::Function lowered = canonicalize(TileLowering(Nest(setting, function), schedule.stages).run());
  return distribute_groups(Nest(setting, lowered), schedule);
}

}  // namespace sublet::detail
