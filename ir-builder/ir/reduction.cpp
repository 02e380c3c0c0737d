#include "ir/reduction.hpp"

#include <limits>

namespace sublet::detail::ir {
namespace {

bool seeks_lowest(Reduction reduction) {
  return reduction == Reduction::min || reduction == Reduction::min_loc;
}

}  // namespace

Partial identity(Builder& b, Reduction reduction, Type type) {
  if (reduction == Reduction::sum) return {b.constant(type, 0)};
  // Conversion saturates, so an infinity gives the far end of any type.
  const double far = std::numeric_limits<double>::infinity() * (seeks_lowest(reduction) ? 1 : -1);
  const Value value = b.convert(type, b.constant(Type::f64, std::bit_cast<std::int64_t>(far)));
  return {value, has_index(reduction) ? b.index(-1) : no_value};
}

Partial neutral(Builder& b, Reduction reduction, Type type) {
  if (!is_floating(type) || has_index(reduction)) return identity(b, reduction, type);
  const double value = reduction == Reduction::sum ? -0.0 : std::numeric_limits<double>::quiet_NaN();
  return {b.convert(type, b.constant(Type::f64, std::bit_cast<std::int64_t>(value)))};
}

Partial combine(Builder& b, Reduction reduction, Partial x, Partial y, Grouping grouping) {
  if (reduction == Reduction::sum) {
    return {b.emit({Opcode::add, b.type(x.value), {x.value, y.value}, static_cast<Bits>(grouping)})};
  }
  const bool lowest = seeks_lowest(reduction);
  if (!has_index(reduction)) return {b.apply(lowest ? Opcode::min : Opcode::max, x.value, y.value)};

  // The empty -1 loses every tie.
  const auto rank = [&](Value index) {
    const Value empty = b.eq(index, Imm{-1});
    return b.select(empty, b.index(INT64_MAX), index);
  };
  const Value x_rank = rank(x.index);
  const Value earlier = b.lt(rank(y.index), x_rank);
  const Value tie = b.both(b.eq(x.value, y.value), earlier);
  const Value wins = b.either(lowest ? b.lt(y.value, x.value) : b.lt(x.value, y.value), tie);
  return {b.select(wins, y.value, x.value), b.select(wins, y.index, x.index)};
}

void accumulate(Builder& b, Reduction reduction, Partial variables, Partial x, Grouping grouping) {
  const Partial before = each_part(variables, [&](Value variable) { return b.get(variable); });
  x.value = b.convert(b.type(before.value), x.value);
  const Partial after = combine(b, reduction, before, x, grouping);
  b.set(variables.value, after.value);
  if (has_index(reduction)) b.set(variables.index, after.index);
}

}  // namespace sublet::detail::ir
