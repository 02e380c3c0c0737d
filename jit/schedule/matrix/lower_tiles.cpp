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
    /// For an output, which takes runs of them.
    const Runs* runs = nullptr;
    std::int64_t run = 1;
    /// While code is emitted ahead of its branch: whether each item would reach it.
    Values guards{};
    std::span<const TileCode::Piece> pieces{};
    /// What the previous item has made of the operation.
    Value latest = ir::no_value;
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
    if (ir::is_control(op.code) && !is_stop_test(source, op)) settle();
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
    if (std::exchange(has_new_factors_, false)) publish_factors(code_, 0);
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
      has_new_factors_ |= step.kind == TileStep::product;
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
    has_new_factors_ = true;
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
    if (std::exchange(has_new_factors_, false)) publish_factors(code_, writer.batches_ahead());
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
    Values elements = elements_of(whole);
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

  std::vector<Map> enter_elements(Value step, const std::vector<Spot>& spots) {
    elements_.spots = spots;
    std::vector<Values> items;
    for (const Spot& spot : spots) items.push_back(code_.indices_of(spot));
    return enter(source[step], items);
  }

  void emit_map(Value value, const Step& step) {
    const auto [rows, columns] = plan_.layout.counts(step.extents);
    std::vector<Spot> spots;
    for (std::int64_t k = 0; k < rows * columns; ++k) spots.push_back(code_.spot_of(step.extents, k));
    std::vector<Map> maps = enter_elements(value, spots);
    jam(source[value].body(), maps);
    assign(step.result, elements_.made);
  }

  /// An output's body, which as a rule ends in a branch that keeps it within a matrix.
  struct OutputParts {
    /// What stands before the branch, and the start of the branch's block. Neither has an effect.
    ir::Block before, ahead;
    Value condition = ir::no_value;
    ir::Block rest;
  };
  OutputParts parts_of(Value step) const {
    const auto has_effect = [&](Value each) {
      return ir::is_statement(source[each].code) && source[each].code != Opcode::set;
    };
    const std::vector<Value>& body = source[step].body().ops;
    const ir::Op& last = source[body.back()];
    if (last.code != Opcode::branch || !last.blocks[1].ops.empty() ||
        std::ranges::count_if(body, has_effect) != 1 || !all_.is_derived(last.condition(), step) ||
        elements_.runs->steady_for(last.condition()) < elements_.run)
      return {{}, {}, ir::no_value, {.ops = body}};
    const std::vector<Value>& inner = last.blocks[0].ops;
    const auto first = std::ranges::find_if(inner, has_effect);
    return {{.ops = {body.begin(), body.end() - 1}},
            {.ops = {inner.begin(), first}},
            last.condition(),
            {.ops = {first, inner.end()}}};
  }

  /// All that has no effect is done for all the runs at once, so their loads are on their way together.
  void emit_runs(Value step, const std::vector<TileCode::Piece>& pieces, std::size_t axis) {
    const OutputParts parts = parts_of(step);
    const std::int64_t run = elements_.run;
    std::vector<Spot> spots;
    for (const TileCode::Piece& piece : pieces) {
      for (std::int64_t k = 0; k < run; ++k) spots.emplace_back(piece.spot).fixed[axis] += k;
      elements_.guards.insert(elements_.guards.end(), run, piece.exists);
    }
    elements_.pieces = pieces;
    std::vector<Map> maps = enter_elements(step, spots);
    jam(parts.before, maps);
    for (std::size_t k = 0; parts.condition != ir::no_value && k < maps.size(); ++k)
      elements_.guards[k] = b.both(elements_.guards[k], maps[k][parts.condition]);
    jam(parts.ahead, maps);

    const Values guards = std::exchange(elements_.guards, {});
    elements_.pieces = {};
    for (std::int64_t first = 0; first < std::ssize(maps); first += run) {
      std::vector<Map> own(maps.begin() + first, maps.begin() + first + run);
      elements_.spots.assign(spots.begin() + first, spots.begin() + first + run);
      b.when(guards[first], [&] { jam(parts.rest, own); });
    }
  }

  /// The tiles are in shared memory by now, so threads can take the elements in the order of the buffer.
  void emit_output(Value value, const Step& step) {
    const auto [axis, run] = plan_.runs_of_output(value);
    const Runs runs(nest_, value, axis);
    elements_.runs = &runs;
    elements_.run = run;
    // A band of lines gives each thread a few runs.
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
        for (TileCode::Piece& piece : pieces) {
          Value& line = piece.spot.own[1 - axis];
          line = b.add(b.add(line, b.convert(Type::u32, first)),
                       Imm{std::exchange(piece.spot.fixed[1 - axis], 0)});
        }
        emit_runs(value, pieces, axis);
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
    if (step.kind == TileStep::output) {
      const Value exists =
          elements_.pieces.empty() ? ir::no_value : elements_.pieces[current_item / elements_.run].exists;
      return code_.load(copy, elements_.spots[current_item], load.type, exists);
    }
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
    const bool is_ahead = !elements_.guards.empty();
    ir::Op made = op.blocks.empty() ? mapped(op) : ir::Op{};
    if (op.code == Opcode::store) made.operand(ir::Role::value) = code_.rounded_quickly(made.value());
    if (op.code == Opcode::load && is_ahead)
      made.operand(ir::Role::enabled) = b.both(made.enabled(), elements_.guards[current_item]);
    // The elements of a run share a condition that cannot change within it, and so share its branch. Outside
    // all blocks, they are sure to go through an operation one after another.
    const bool is_shared = op.type == Type::boolean && ir::is_arithmetic(op.code) &&
                           (is_ahead || nest_.owner(value) == elements_.step) &&
                           all_.is_derived(value, elements_.step) &&
                           current_item % std::min(elements_.runs->steady_for(value), elements_.run) != 0;
    if (!is_shared) elements_.latest = op.blocks.empty() ? b.emit(std::move(made)) : copy(op);
    return elements_.latest;
  }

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
  /// Whether the arena has been written since the last barrier, and with factors.
  bool is_unsettled_ = false, has_new_factors_ = false;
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
