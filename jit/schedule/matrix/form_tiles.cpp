// Writes a contraction as a user of tiles would: each group loads tiles of the factors and adds up their
// products, and then runs its items with those sums in place of their loops. With `parts`, several groups
// share each tile's sums and leave them in the workspace, and a second entry runs the items.
#include "ir/canonicalize.hpp"
#include "ir/narrow_floats.hpp"
#include "ir/tiles.hpp"
#include "jit/model/matrix_schedules.hpp"
#include "jit/schedule/distributor.hpp"
#include "jit/schedule/matrix/recomputer.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::TileStep;
using ir::Value;

/// Groups go down so many rows of tiles before the next column, so those that run together share both
/// factors.
constexpr std::int64_t band_rows = 8;

/// What both entries have in common: items that are numbered from 0 on each axis, and get their sums
/// elsewhere.
class ContractionRewriter : public ir::Rewriter {
 public:
  ContractionRewriter(const Nest& given, const Contraction& found, const LoopSchedule& chosen)
      : Rewriter(given.function), nest(given), contraction(found), schedule(chosen) {
    merge_loads();
  }

 protected:
  virtual void emit_loop() = 0;
  /// The present item's sum for one of the contraction's variables.
  virtual Value sum_of(std::size_t number) = 0;

  Value rewrite(Value value, const ir::Op& op) override {
    if (value == nest.root) {
      for (std::size_t axis = 0; axis < op.rank(); ++axis) {
        const auto [begin, end, step] = op.bounds(axis);
        counts.push_back(b.any_trip_count(map[begin], map[end], map[step]));
      }
      emit_loop();
    } else if (value == contraction.loops[0]) {
      for (std::size_t number = 0; number < contraction.variables.size(); ++number)
        ir::accumulate(b, Reduction::sum, {map[contraction.variables[number]]}, {sum_of(number)});
    } else {
      return copy(op);
    }
    return ir::no_value;
  }

  Value counter_at(std::size_t axis, Value position) {
    const ir::Bounds bounds = nest.loop().bounds(axis);
    return b.add(b.mul(position, map[bounds.step]), map[bounds.begin]);
  }
  void run_item(const Values& position) {
    for (std::size_t axis = 0; axis < position.size(); ++axis)
      map[nest.loop().body().counters[axis]] = counter_at(axis, position[axis]);
    rewrite_block(nest.loop().body());
  }

  void emit_parallel(Bits kind, const Values& extents, FunctionRef<void(const Values&)> body) {
    ir::Op loop{
        Opcode::parallel, Type::none, {}, kind | ir::mark::bounded, source[contraction.loops.back()].site};
    for (const Value extent : extents)
      loop.operands.insert(loop.operands.end(), {b.index(0), extent, b.index(1)});
    loop.blocks.push_back(b.block([&] {
      Values counters;
      while (counters.size() < extents.size()) counters.push_back(b.counter(Type::i64));
      body(counters);
    }));
    b.emit(std::move(loop));
  }

  Type type_of(std::size_t number) const { return source[contraction.variables[number]].type; }
  Value workspace() {
    return b.emit({Opcode::buffer, Type::none, {}, nest.setting.plan.memory_of(Reserved::workspace)});
  }
  Value partial_at(Value part, std::size_t number, const Values& position) {
    Value offset =
        b.add(b.mul(part, Imm{std::ssize(contraction.variables)}), Imm{static_cast<std::int64_t>(number)});
    for (std::size_t axis = 0; axis < position.size(); ++axis)
      offset = b.add(b.mul(offset, counts[axis]), position[axis]);
    return offset;
  }

  const Nest& nest;
  const Contraction& contraction;
  const LoopSchedule& schedule;
  /// Of the items, on each axis.
  Values counts;
};

class TileFormer : public ContractionRewriter {
 public:
  using ContractionRewriter::ContractionRewriter;

 private:
  struct Tile {
    Value memory;
    Pair<std::int64_t> extents;
  };

  /// An entry that only leaves partial sums has no use for the stage's reducers, or for what follows its
  /// loop.
  Value rewrite(Value value, const ir::Op& op) override {
    if (schedule.parts > 1 && (op.code == Opcode::accumulator || has_ended_)) return ir::no_value;
    if (loaded_.contains(value)) return loaded_.at(value);
    return ContractionRewriter::rewrite(value, op);
  }

  Tile declare(Type type, Pair<std::int64_t> extents) {
    return {
        b.emit({Opcode::allocate, type, {b.index(extents[0] * extents[1])}, static_cast<Bits>(Space::tile)}),
        extents};
  }
  Value offset_in(const Tile& tile, const Values& at) {
    return b.emit({Opcode::address, Type::i64, {at[0], b.index(tile.extents[1]), at[1]}});
  }
  Value read(const Tile& tile, const Values& at) {
    return b.load(b.type(tile.memory), tile.memory, offset_in(tile, at));
  }
  void emit_step(TileStep step, Pair<std::int64_t> extents, FunctionRef<void(const Values&)> body) {
    emit_parallel(static_cast<Bits>(LoopKind::phase) | ir::bits_of(step),
                  {b.index(extents[0]), b.index(extents[1])}, body);
  }
  void fill(TileStep step, const Tile& tile, FunctionRef<Value(const Values&)> element) {
    emit_step(step, tile.extents, [&](const Values& at) {
      const Value value = element(at);
      b.store(tile.memory, offset_in(tile, at), value);
    });
  }

  void emit_loop() override {
    const std::size_t batches = counts.size() - 2;
    const Pair<std::int64_t> extents{schedule.block[batches], schedule.block[batches + 1]};
    const Pair<Value> tiles{b.ceil_div(counts[batches], b.index(extents[0])),
                            b.ceil_div(counts[batches + 1], b.index(extents[1]))};
    Values groups(counts.begin(), counts.end() - 2);
    groups.insert(groups.end(), {b.index(schedule.parts), b.mul(tiles[0], tiles[1])});
    emit_parallel(static_cast<Bits>(LoopKind::groups), groups, [&](const Values& group) {
      corner_.assign(group.begin(), group.end() - 2);
      part_ = group[batches];
      const Pair<Value> tile = in_bands(group.back(), tiles);
      for (const std::size_t side : {0, 1}) corner_.push_back(b.mul(tile[side], Imm{extents[side]}));
      for (std::size_t number = 0; number < contraction.variables.size(); ++number)
        fill(TileStep::map, sums_.emplace_back(declare(type_of(number), extents)),
             [&](const Values&) { return b.constant(type_of(number), 0); });

      Recomputer values(b, nest, map, nest.root);
      for (std::size_t axis = 0; axis < batches; ++axis)
        values.bind(nest.loop().body().counters[axis], counter_at(axis, group[axis]));
      emit_sums(0, values);
      emit_step(TileStep::output, extents, [&](const Values& at) { emit_result(at); });
    });
    has_ended_ = true;
  }

  Pair<Value> in_bands(Value number, Pair<Value> tiles) {
    const Type type = nest.setting.known.narrow ? Type::u32 : Type::u64;
    const Value own = b.convert(type, number), size = b.mul(b.convert(type, tiles[1]), Imm{band_rows});
    const Value band = b.div(own, size), within = b.sub(own, b.mul(band, size)),
                top = b.mul(band, Imm{band_rows});
    const Value height = b.min(b.sub(b.convert(type, tiles[0]), top), Imm{band_rows}),
                column = b.div(within, height);
    return {b.convert(Type::i64, b.add(top, b.sub(within, b.mul(column, height)))),
            b.convert(Type::i64, column)};
  }

  /// The innermost loop takes a tile's depth of rounds at a time, and each part takes a run of those steps.
  void emit_sums(std::size_t level, Recomputer values) {
    const ir::Op& loop = source[contraction.loops[level]];
    const Value begin = values(loop.begin()), step = values(loop.step());
    const Value rounds = b.any_trip_count(begin, values(loop.end()), step);
    const auto at_round = [&](Recomputer outer, Value round) {
      outer.bind(loop.body().counters[0], b.add(b.mul(round, step), begin));
      return outer;
    };
    if (level + 1 < contraction.loops.size())
      return b.loop(rounds, [&](Value round) { emit_sums(level + 1, at_round(values, round)); });

    const auto pieces = [&](Value count, std::int64_t each) {
      return b.convert(Type::i64, b.ceil_div(b.convert(Type::u64, count), b.constant(Type::u64, each)));
    };
    const Value steps = pieces(rounds, schedule.depth), each = pieces(steps, schedule.parts);
    const Value first = schedule.parts > 1 ? b.mul(part_, each) : b.index(0);
    ir::Op outer{Opcode::loop,
                 Type::none,
                 {b.index(0), b.min(each, b.sub(steps, first)), b.index(1)},
                 loop.immediate & ir::mark::bounded,
                 loop.site};
    outer.blocks.push_back(b.block([&] {
      const Value start = b.mul(b.add(b.counter(Type::i64), first), Imm{schedule.depth});
      for (const Contraction::Term& term : contraction.terms) {
        const Tile& sums =
            sums_[std::ranges::find(contraction.variables, term.variable) - contraction.variables.begin()];
        std::vector<Tile> factors;
        for (const std::size_t side : {0, 1}) {
          Pair<std::int64_t> extents{schedule.depth, schedule.depth};
          extents[side] = sums.extents[side];
          fill(TileStep::map, factors.emplace_back(declare(source[term.factors[side]].type, extents)),
               [&](const Values& at) {
                 const Value round = b.add(start, at[1 - side]);
                 return factor(term.factors[side], side, at[side], b.lt(round, rounds),
                               at_round(values, round));
               });
        }
        fill(TileStep::product, sums,
             [&](const Values& at) { return add_products(factors, read(sums, at), at); });
      }
    }));
    b.emit(std::move(outer));
  }

  /// Past an edge it is 0, whatever function of its loads it is.
  Value factor(Value value, std::size_t side, Value within, Value has_round, Recomputer values) {
    const std::size_t axis = contraction.sides[side];
    const Value position = b.add(corner_[axis], within),
                exists = b.both(b.lt(position, counts[axis]), has_round);
    values.bind(nest.loop().body().counters[axis], counter_at(axis, position));
    values.guard(exists);
    const Value element = values(value);
    return source[value].code == Opcode::load ? element
                                              : b.select(exists, element, b.constant(source[value].type, 0));
  }

  Value add_products(const std::vector<Tile>& factors, Value start, const Values& at) {
    const Value total = b.variable(start);
    b.loop(b.index(schedule.depth), [&](Value k) {
      const Value left = ir::widen(b, b.type(start), read(factors[0], {at[0], k}));
      ir::accumulate(b, Reduction::sum, {total},
                     {b.mul(left, ir::widen(b, b.type(start), read(factors[1], {k, at[1]})))});
    });
    return b.get(total);
  }

  /// A bias is the same for a whole row or column of items. The group's first row and column always exist, so
  /// its load needs only the other side's condition, and a thread's items can share it.
  void load_shared_operands(const Values& position, Pair<Value> exists) {
    Recomputer values(b, nest, map, nest.root);
    for (std::size_t axis = 0; axis < position.size(); ++axis)
      values.bind(nest.loop().body().counters[axis], counter_at(axis, position[axis]));
    for (const Value value : nest.loop().body().ops) {
      const auto has = [&](std::size_t side) {
        return (nest.motion(value).depends & bit_of(contraction.sides[side])) != 0;
      };
      if (source[value].code != Opcode::load || !nest.is_recomputable(value) || (has(0) && has(1))) continue;
      values.guard(has(0) ? exists[0] : has(1) ? exists[1] : b.boolean(true));
      loaded_[value] = values(value);
    }
  }

  void emit_result(const Values& at) {
    at_ = at;
    Values position = corner_;
    Pair<Value> exists{};
    for (const std::size_t side : {0, 1}) {
      Value& own = position[contraction.sides[side]];
      own = b.add(own, at[side]);
      exists[side] = b.lt(own, counts[contraction.sides[side]]);
    }
    if (schedule.parts == 1) load_shared_operands(position, exists);
    b.when(b.both(exists[0], exists[1]), [&] {
      if (schedule.parts == 1) return run_item(position);
      for (std::size_t number = 0; number < sums_.size(); ++number) {
        const Value sum = sum_of(number);
        b.store(workspace(), partial_at(part_, number, position), sum);
      }
    });
  }

  Value sum_of(std::size_t number) override { return read(sums_[number], at_); }

  /// The position of the group's first item, and that of the present item in the tile.
  Values corner_, at_;
  Value part_ = ir::no_value;
  std::vector<Tile> sums_;
  std::map<Value, Value> loaded_;
  bool has_ended_ = false;
};

class PartJoiner : public ContractionRewriter {
 public:
  using ContractionRewriter::ContractionRewriter;

 private:
  void emit_loop() override {
    emit_parallel(nest.loop().immediate, counts,
                  [&](const Values& position) { run_item(position_ = position); });
  }

  Value sum_of(std::size_t number) override {
    const Value total = b.variable(b.constant(type_of(number), 0));
    ir::Op loop{Opcode::loop,
                Type::none,
                {b.index(0), b.index(schedule.parts), b.index(1)},
                ir::mark::written_by_user | ir::mark::bounded};
    loop.blocks.push_back(b.block([&] {
      const Value offset = partial_at(b.counter(Type::i64), number, position_);
      ir::accumulate(b, Reduction::sum, {total}, {b.load(type_of(number), workspace(), offset)});
    }));
    b.emit(std::move(loop));
    return b.get(total);
  }

  Values position_;
};

Contraction contraction_in(const Nest& nest) {
  return find_contraction(nest, {nest.loop().rank() - 2, nest.loop().rank() - 1}).value();
}

}  // namespace

ir::Function form_tiles(const Nest& nest, const LoopSchedule& schedule) {
  return canonicalize(TileFormer(nest, contraction_in(nest), schedule).run());
}

std::vector<Distributed> distribute_matrices(const Nest& nest, const LoopSchedule& schedule) {
  std::vector entries{distribute_tile_groups(nest.setting, form_tiles(nest, schedule), schedule)};
  if (schedule.parts == 1) return entries;

  const Contraction contraction = contraction_in(nest);
  entries[0].workspace_bytes = static_cast<std::size_t>(workspace_for(nest, contraction, schedule.parts));
  const ir::Function joined = canonicalize(PartJoiner(nest, contraction, schedule).run());
  constexpr std::int64_t threads = 128;
  entries.push_back(distribute_items(Nest(nest.setting, joined),
                                     {.threads = threads, .items = Extents(nest.loop().rank(), 1)}));
  return entries;
}

}  // namespace sublet::detail
