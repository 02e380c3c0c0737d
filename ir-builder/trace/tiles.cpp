// Records operations on tiles, each as a phase: see ir/tiles.hpp.
#include "ir/tiles.hpp"

#include <sublet/tile.hpp>

#include "ir/narrow_floats.hpp"
#include "ir/views.hpp"
#include "trace/storage.hpp"
#include "trace/tracer.hpp"

namespace sublet::detail {
namespace {

using ir::TileStep;
using ir::Value;

std::int64_t extent_of(const Tracer& t, Value tile, std::size_t axis) {
  return t.b.constant_of(t[tile].repeated()[axis]).value();
}

void require_group(Tracer& t, Location where) {
  t.site(where);
  if (t.innermost_parallel() == Tracer::ScopeKind::groups) return;
  t.fail(
      "an operation on tiles stands outside a group, or inside a phase",
      "Put it in the body of tile::parallel_groups. A phase or an element's function can read tile(r, c).");
}

Value declare(Tracer& t, Type type, std::int64_t rows, std::int64_t columns, Location where) {
  require_group(t, where);
  const std::array extents{t.handle(t.b.index(rows)), t.handle(t.b.index(columns))};
  return t.use(trace::array(Space::tile, type, extents, where));
}

Value read(Tracer& t, Value tile, Value row, Value column) {
  return record_access(t, {Opcode::read, t.b.type(tile), {tile, row, column}, 0, t.site({})});
}

/// A phase over the elements of `tile`.
void record_phase(Tracer& t, TileStep step, Value tile, FunctionRef<void(Value, Value)> body,
                  Location where) {
  require_group(t, where);
  const Handle zero = t.handle(t.b.index(0)), one = t.handle(t.b.index(1));
  const std::array axes{Bounds{zero, t.handle(t[tile].repeated()[0]), one},
                        Bounds{zero, t.handle(t[tile].repeated()[1]), one}};
  trace::parallel(LoopKind::phase, axes, [&](Handles at) { body(t.use(at[0]), t.use(at[1])); }, where);
  ir::Op phase = t.b.retract();
  phase.immediate |= ir::bits_of(step);
  t.b.emit(std::move(phase));
}

/// A GPU may compute an element in several threads, or ahead of its time.
void refuse_effects(Tracer& t, Value first) {
  const ir::Function& function = t.b.function();
  for (Value value = first; value < function.size(); ++value) {
    const ir::Op& op = function[value];
    const bool writes = op.code == Opcode::write || op.code == Opcode::update;
    if ((writes && ir::root_of(function, op.view()) < first) || op.code == Opcode::feed ||
        op.code == Opcode::print || op.code == Opcode::parallel) {
      t.fail(
          "the function of a tile's elements writes memory, feeds a reducer, prints or holds a parallel loop",
          "Let it only compute its element. Do the rest in a phase, which can read tile(r, c).");
    }
    if (ir::crosses_lanes(op)) {
      t.fail("the function of a tile's elements uses a subgroup operation",
             "The engine chooses which lane makes an element. Read tile(r, c), or use it in a phase.");
    }
  }
}

Handle fill(Tracer& t, TileStep step, Value tile, FunctionRef<Value(Value, Value)> element, Location where) {
  const auto body = [&](Value row, Value column) {
    const Value first = t.b.function().size(), value = element(row, column);
    refuse_effects(t, first);
    record_access(t, {Opcode::write, Type::none, {tile, row, column, value}, 0, t.site(where)});
  };
  record_phase(t, step, tile, body, where);
  return t.handle(tile);
}

/// `initial`, combined with each `term` in turn.
Value fold(Tracer& t, Reduction reduction, Value initial, std::int64_t count,
           FunctionRef<Value(Value)> term) {
  const Value total = t.declare({Opcode::variable, t.b.type(initial), {initial}});
  t.b.loop(t.b.index(count), [&](Value k) { ir::accumulate(t.b, reduction, {total}, {term(k)}); });
  return t.b.get(total);
}

/// A matrix as `View::tiles` cuts it. The subscripts that picked the matrix out of a larger array stay
/// subscripts, so that all groups have one view.
class TiledMatrix {
 public:
  TiledMatrix(Tracer& tracer, trace::TilePlace place, std::int64_t rows, std::int64_t columns, Location where)
      : t(tracer), operands_{t.use(place.i), ir::no_value, t.use(place.j), ir::no_value} {
    require_group(t, where);
    Value view = t.use(place.matrix);
    for (; t[view].code == Opcode::row; view = t[view].parent())
      operands_.insert(operands_.begin(), t[view].subscript());
    const std::size_t axis = operands_.size() - 4;
    const Handle by_rows = trace::split(t.handle(view), axis, t.handle(t.b.index(rows)), where);
    operands_.insert(operands_.begin(),
                     t.use(trace::split(by_rows, axis + 2, t.handle(t.b.index(columns)), where)));

    const Value zero = t.b.index(0), is_missing = t.b.negate(access(Opcode::contains, zero, zero));
    t.b.emit({Opcode::report,
              Type::none,
              {is_missing, zero, zero},
              0,
              t.site(where, "a tile lies wholly outside its matrix")});
    site_ = t.site(where);
  }

  /// `value` is what a `write` stores, or what a `read_or` falls back on.
  Value access(Opcode code, Value row, Value column, Value value = ir::no_value) {
    std::vector<Value> operands = operands_;
    operands.end()[-3] = row;
    operands.back() = column;
    if (value != ir::no_value) operands.push_back(value);
    const Type type = code == Opcode::contains ? Type::boolean
                      : code == Opcode::write  ? Type::none
                                               : t.b.type(value);
    return record_access(t, {code, type, std::move(operands), 0, site_});
  }

 private:
  Tracer& t;
  std::vector<Value> operands_;
  ir::SiteId site_ = 0;
};

}  // namespace

Handle trace::tile(Type type, int rows, int columns, TileBody element, Location where) {
  Tracer& t = Tracer::current();
  const Handle made = t.handle(declare(t, type, rows, columns, where));
  assign_tile(made, element, where);
  return made;
}

void trace::assign_tile(Handle tile, TileBody element, Location where) {
  Tracer& t = Tracer::current();
  const auto value = [&](Value row, Value column) { return t.use(element(t.handle(row), t.handle(column))); };
  fill(t, TileStep::map, t.use(tile), value, where);
}

Handle trace::multiply_tiles(Type sum, Handle a, Handle b, const Handle* start, Location where) {
  Tracer& t = Tracer::current();
  const Value left = t.use(a), right = t.use(b);
  const auto element = [&](Value row, Value column) {
    const Value initial = start != nullptr ? read(t, t.use(*start), row, column) : t.b.constant(sum, 0);
    return fold(t, Reduction::sum, initial, extent_of(t, left, 1), [&](Value k) {
      const Value factor = t.convert(sum, read(t, left, row, k));
      return t.b.mul(factor, t.convert(sum, read(t, right, k, column)));
    });
  };
  const Value result = declare(t, sum, extent_of(t, left, 0), extent_of(t, right, 1), where);
  return fill(t, TileStep::product, result, element, where);
}

Handle trace::reduce_tile(Reduction reduction, Handle tile, std::size_t axis, Location where) {
  Tracer& t = Tracer::current();
  const Value whole = t.use(tile);
  const Type type = t.b.type(whole), running = is_half(type) ? Type::f32 : type;
  const auto element = [&](Value row, Value column) {
    const auto term = [&](Value k) {
      return t.convert(running, axis == 0 ? read(t, whole, k, column) : read(t, whole, row, k));
    };
    const Value nothing = ir::identity(t.b, reduction, running).value;
    return t.convert(type, fold(t, reduction, nothing, extent_of(t, whole, axis), term));
  };
  const Value result =
      declare(t, type, axis == 0 ? 1 : extent_of(t, whole, 0), axis == 1 ? 1 : extent_of(t, whole, 1), where);
  return fill(t, TileStep::reduction, result, element, where);
}

Handle trace::load_tile(TilePlace place, int rows, int columns, Handle filling, Location where) {
  Tracer& t = Tracer::current();
  TiledMatrix matrix(t, place, rows, columns, where);
  const Value fallback = t.use(filling);
  const auto element = [&](Value row, Value column) {
    return matrix.access(Opcode::read_or, row, column, fallback);
  };
  return fill(t, TileStep::map, declare(t, t.b.type(fallback), rows, columns, where), element, where);
}

void trace::store_tile(TilePlace place, Handle tile, Location where) {
  Tracer& t = Tracer::current();
  const Value values = t.use(tile);
  TiledMatrix matrix(t, place, extent_of(t, values, 0), extent_of(t, values, 1), where);
  const auto body = [&](Value row, Value column) {
    const Value value = read(t, values, row, column);
    when(
        t.handle(matrix.access(Opcode::contains, row, column)),
        [&] { matrix.access(Opcode::write, row, column, value); }, where);
  };
  record_phase(t, TileStep::output, values, body, where);
}

Handle trace::to_tf32(Handle value) {
  Tracer& t = Tracer::current();
  return t.handle(ir::to_tf32(t.b, t.use(value)));
}

}  // namespace sublet::detail
