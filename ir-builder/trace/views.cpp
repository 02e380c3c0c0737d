// Records views.
#include "ir/views.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "support/limits.hpp"
#include "trace/revisions.hpp"
#include "trace/tracer.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

constexpr std::int64_t farthest_end = std::int64_t{1} << 62;

Handle record_view(Tracer& t, ir::Op op) {
  std::size_t depth = 0;
  for (Value view = op.parent(); ir::is_view(t[view].code); view = t[view].parent()) ++depth;
  if (depth >= limit::view_depth) {
    t.fail(fmt::format("views are stacked deeper than the limit of {}", limit::view_depth),
           "Make each from the buffer.");
  }
  if (op.code != Opcode::field) op.type = t.b.type(op.parent());
  return t.handle(t.b.emit(std::move(op)));
}

/// The extent of `axis` where the subscripts are `given`; those not given are `no_value`.
std::optional<Value> extent_at(Tracer& t, Value view, std::size_t axis, std::vector<Value> given) {
  const ir::Op op = t[view];
  ir::Builder& b = t.b;
  const bool in_row = axis > 0 && given[axis - 1] != ir::no_value;
  switch (op.code) {
    case Opcode::row:
      given.insert(given.begin(), op.subscript());
      return extent_at(t, op.parent(), axis + 1, given);
    case Opcode::unchecked: return extent_at(t, op.parent(), axis, given);
    case Opcode::slice: {
      Value& subscript = given[op.immediate];
      if (subscript != ir::no_value) subscript = b.add(op.begin(), b.mul(subscript, op.step()));
      const auto whole = extent_at(t, op.parent(), axis, given);
      return axis == op.immediate ? ir::clipped_count(b, op, whole) : whole;
    }
    case Opcode::mirror:
      if (const Value subscript = given[op.immediate]; subscript != ir::no_value) {
        given[op.immediate] =
            revise(b, subscript, [&] { return b.add(op.begin(), b.mul(subscript, op.step())); });
      }
      return extent_at(t, op.parent(), axis, given);
    case Opcode::transpose: {
      std::vector<Value> moved(given.size());
      for (std::size_t k = 0; k < given.size(); ++k) moved[t[op.repeated()[k]].immediate] = given[k];
      return extent_at(t, op.parent(), t[op.repeated()[axis]].immediate, moved);
    }
    case Opcode::field:
      if (axis == ir::rank_of(b.function(), op.parent())) break;
      return extent_at(t, op.parent(), axis, given);
    case Opcode::through:
      if (axis != 0) break;
      return extent_at(t, op.list(), 0, {ir::no_value});
    case Opcode::split: {
      const Value length = op.length(), block = given[op.immediate], position = given[op.immediate + 1];
      const Value start = block == ir::no_value ? block : b.mul(block, length);
      given.erase(given.begin() + static_cast<std::ptrdiff_t>(op.immediate));
      given[op.immediate] =
          start == ir::no_value || position == ir::no_value ? ir::no_value : b.add(start, position);
      const auto whole = extent_at(t, op.parent(), axis > op.immediate ? axis - 1 : axis, given);
      if (axis == op.immediate + 1)
        return whole && in_row ? b.max(b.min(b.sub(*whole, start), length), Imm{0}) : length;
      return whole && axis == op.immediate ? b.trip_count(b.index(0), *whole, length) : whole;
    }
    case Opcode::segments:
      if (axis == 1 && in_row) {
        const auto offset = [&](Value i) {
          return b.convert(Type::i64,
                           b.emit({Opcode::read, b.type(op.list()), {op.list(), i}, 0, t.site({})}));
        };
        const Value begin = offset(given[0]);
        return b.sub(offset(b.add(given[0], Imm{1})), begin);
      }
      break;
    default: break;
  }
  return ir::extent_of(b, view, axis);
}

Value extent(Tracer& t, Value view, std::size_t axis) {
  const std::size_t rank = ir::rank_of(t.b.function(), view);
  if (axis >= rank)
    t.fail(fmt::format("a view of rank {} has no axis {}", rank, axis), "Axes are counted from 0.");
  const auto found = extent_at(t, view, axis, std::vector(rank, ir::no_value));
  if (!found)
    t.fail("the rows of `segments` have no common extent", "Ask one row for its size: view[i].size().");
  return *found;
}

/// `step`, or 1 with the fault `problem` if it is not positive.
Value positive(Tracer& t, Value step, std::string problem, Location where) {
  const Value safe = t.b.max(step, Imm{1});
  return t.expect(t.b.lt(t.b.index(0), step), safe, std::move(problem), where);
}

Handle record_slice(Tracer& t, Value view, std::size_t axis, Value begin, Value end, Value step,
                    Location where, std::string_view problem = "is 0") {
  if (t.b.constant_of(step).value_or(0) >= 0)
    step = positive(t, step, fmt::format("the step of a view {}", problem), where);
  const Value count =
      t.b.constant_of(step) == 1 ? t.b.max(t.b.sub(end, begin), Imm{0}) : t.b.trip_count(begin, end, step);
  return record_view(t, {Opcode::slice, Type::none, {view, begin, count, step}, axis});
}

/// A traced step counts up through a view that is mirrored if the step is negative. The axis is `size` long.
Handle record_traced_slice(Tracer& t, Value view, std::size_t axis, Value begin, Value end, Value step,
                           Value size, Location where) {
  ir::Builder& b = t.b;
  const auto by_direction = [&](std::int64_t up, FunctionRef<Value()> down) {
    return revise(b, b.index(up), [&] { return b.select(b.lt(step, Imm{0}), down(), b.index(up)); });
  };
  const Value first = by_direction(0, [&] { return b.sub(size, Imm{1}); });
  const Value sign = by_direction(1, [&] { return b.index(-1); });
  const Value mirrored = t.use(record_view(t, {Opcode::mirror, Type::none, {view, first, sign}, axis}));
  const Value length = revise(b, step, [&] { return b.apply(Opcode::abs, b.max(step, Imm{-INT64_MAX})); });
  return record_slice(t, mirrored, axis, begin, end, length, where);
}

}  // namespace

Handle trace::extent(Handle view, std::size_t axis, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  return t.handle(detail::extent(t, t.use(view), axis));
}

Handle trace::slice(Handle view, std::size_t axis, Bounds bounds, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  const Value parent = t.use(view);
  const Value step = t.use(bounds.step);
  if (t.b.constant_of(step).value_or(1) < 0) {
    const Value last = t.b.sub(detail::extent(t, parent, axis), Imm{1});
    const Value begin = t.b.min(t.use(bounds.begin), last);
    return record_slice(t, parent, axis, begin, t.b.max(t.use(bounds.end), Imm{-1}), step, where);
  }
  const auto position = [&](Handle bound) {
    const Value value = t.use(bound);
    if (t.b.constant_of(value).value_or(0) >= 0) return value;
    return t.b.max(t.b.add(detail::extent(t, parent, axis), value), Imm{0});
  };
  ir::Builder& b = t.b;
  Value begin = position(bounds.begin), end = position(bounds.end);
  // An end such as INT64_MAX means "all the rest". Its distance from a negative begin must not overflow.
  if (b.constant_of(end) > farthest_end && !b.constant_of(begin))
    end = revise(b, end, [&] { return b.index(farthest_end); });
  if (b.constant_of(step)) return record_slice(t, parent, axis, begin, end, step, where);

  bool ragged = false;
  const Value size = revise(b, end, [&] {
    const auto found =
        extent_at(t, parent, axis, std::vector(ir::rank_of(b.function(), parent), ir::no_value));
    ragged = !found;
    return found.value_or(end);
  });
  if (ragged)
    return record_slice(t, parent, axis, begin, end, step, where, "must be positive on a ragged axis");

  // Where a bound of a slice that counts down lies in the mirrored axis.
  const auto by_direction = [&](Value up, Handle bound) {
    return revise(b, up, [&] {
      const Value last = b.sub(size, Imm{1});
      return b.select(b.lt(step, Imm{0}), b.sub(last, b.max(b.min(t.use(bound), last), Imm{-1})), up);
    });
  };
  if (t[size].current() == end) {
    // Nothing counts down to the size, and a slice that is seen to end there needs no clipping.
    begin = revise(b, begin, [&] { return b.select(b.lt(step, Imm{0}), size, begin); });
  } else {
    begin = by_direction(begin, bounds.begin);
    end = by_direction(end, bounds.end);
  }
  return record_traced_slice(t, parent, axis, begin, end, step, size, where);
}

Handle trace::strided(Handle view, Handle step, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  const Value size = detail::extent(t, t.use(view), 0);
  const std::optional<std::int64_t> known = t.b.constant_of(t.use(step));
  if (!known) return record_traced_slice(t, t.use(view), 0, t.b.index(0), size, t.use(step), size, where);
  if (*known < 0) {
    const Value last = t.b.sub(size, Imm{1});
    return record_slice(t, t.use(view), 0, last, t.b.index(-1), t.use(step), where);
  }
  return record_slice(t, t.use(view), 0, t.b.index(0), size, t.use(step), where);
}

Handle trace::reshape(Handle view, Handles extents, Location where) {
  Tracer& t = Tracer::current();
  ir::Builder& b = t.b;
  t.site(where);
  const Value parent = t.use(view);
  Value size = b.index(1);
  for (std::size_t axis = 0; axis < ir::rank_of(b.function(), parent); ++axis) {
    const Value length = detail::extent(t, parent, axis);
    if (length != ir::extent_of(b, parent, axis)) {
      t.fail("a block that may be short is reshaped",
             "Reshape the whole buffer, and take the block afterwards.");
    }
    size = b.mul(size, length);
  }

  std::vector<Value> shape = t.use(extents);
  const Value inferred = b.index(-1);
  if (std::ranges::count(shape, inferred) > 1)
    t.fail("reshape is given -1 for more than one extent", "Give all extents but one.");
  Value others = b.index(1);
  for (const Value length : shape) others = length == inferred ? others : b.mul(others, length);
  std::ranges::replace(shape, inferred, b.div(size, others));

  // The view is one-to-one only if the product is exact.
  Value product = b.index(1);
  Value valid = b.boolean(true);
  for (const Value length : shape) {
    valid = b.both(valid, b.le(b.index(0), length));
    valid = b.both(valid, b.eq(b.apply(Opcode::mul_high, product, length), Imm{0}));
    product = b.mul(product, length);
  }
  valid = b.both(valid, b.eq(product, size));
  const Value checked = t.expect(valid, valid, "reshape changes the number of elements", where);
  // Whoever uses an extent needs the shape to be right, too.
  for (Value& length : shape)
    length = t.expect(valid, length, "reshape changes the number of elements", where);
  shape.insert(shape.begin(), {parent, checked});
  return record_view(t, {Opcode::reshape, Type::none, std::move(shape)});
}

Handle trace::transpose(Handle view, std::span<const std::size_t> axes, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  std::vector<Value> operands{t.use(view)};
  for (const std::size_t axis : axes) {
    if (axis >= axes.size() || std::ranges::count(axes, axis) != 1) {
      t.fail("the axes given to transpose are no permutation", "Name each axis once, counting from 0.");
    }
    operands.push_back(t.b.index(static_cast<std::int64_t>(axis)));
  }
  return record_view(t, {Opcode::transpose, Type::none, std::move(operands)});
}

Handle trace::split(Handle view, std::size_t axis, Handle length, Location where) {
  Tracer& t = Tracer::current();
  const Value block = positive(t, t.use(length), "the extent of a chunk or a tile must be positive", where);
  detail::extent(t, t.use(view), axis);
  return record_view(t, {Opcode::split, Type::none, {t.use(view), block}, axis});
}

Handle trace::field(Handle view, ElementType element, std::size_t offset, std::size_t count, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  ir::Op op{Opcode::field, element.type, {t.use(view)}, ir::pack(element.size, offset)};
  if (count != 0) op.operands.push_back(t.b.index(static_cast<std::int64_t>(count)));

  // Every struct on the way, and every offset, must keep a scalar on a multiple of its size.
  const std::size_t unit = std::max(1U, size_of(element.type));
  std::size_t sizes = offset;
  Value outer = op.parent();
  for (; ir::is_view(t[outer].code); outer = t[outer].parent()) {
    if (t[outer].code == Opcode::field)
      sizes |= ir::high_half(t[outer].immediate) | ir::low_half(t[outer].immediate);
  }
  if (t[outer].code == Opcode::buffer) sizes |= t.program().parameters[t[outer].immediate].element.size;
  if (sizes % unit != 0) t.fail("a field is not aligned to its size", "Do not pack the struct.");
  return record_view(t, std::move(op));
}

Handle trace::derive(Operation operation, std::initializer_list<Handle> operands, Location where) {
  const Opcode code = opcode_of(operation);
  Tracer& t = Tracer::current();
  t.site(where);
  std::vector<Value> values = t.use(operands);
  for (Value list = values.back(); code == Opcode::segments && ir::is_view(t[list].code);
       list = t[list].parent()) {
    const bool forwards = t[list].code == Opcode::slice && t.b.constant_of(t[list].step()).value_or(1) > 0;
    // Offsets that ascend in their buffer give only empty rows when they are mirrored.
    const Opcode kind = t[list].code;
    if (!forwards && kind != Opcode::field && kind != Opcode::row && kind != Opcode::mirror) {
      t.fail("the offsets of `segments` are not in the order of their buffer",
             "Use a parameter, or a slice, row or field of one.");
    }
  }
  return record_view(t, {code, Type::none, std::move(values)});
}

}  // namespace sublet::detail
