#include "support/interval.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace sublet::detail {
namespace {

using enum Operation;

Wide magnitude(Wide value) { return value < 0 ? -value : value; }

Interval negated(const Interval& a) { return {-a.high, -a.low, a.stride, a.tight, a.dense}; }

Interval sum(const Interval& a, const Interval& b, Operands operands) {
  const bool free = operands == Operands::independent || a.is_point() || b.is_point();
  const auto& [fine, coarse] =
      std::minmax(a, b, [](const auto& x, const auto& y) { return x.stride < y.stride; });
  const bool fills_gaps = fine.is_point() || (coarse.stride % fine.stride == 0 &&
                                              coarse.stride <= fine.high - fine.low + fine.stride);
  return {a.low + b.low, a.high + b.high, gcd(a.stride, b.stride), free && a.tight && b.tight,
          free && a.dense && b.dense && fills_gaps};
}

/// For a function that is monotonic in each operand.
template <class F>
Interval corners(const Interval& a, const Interval& b, F function) {
  const auto [low, high] = std::minmax(
      {function(a.low, b.low), function(a.low, b.high), function(a.high, b.low), function(a.high, b.high)});
  return Interval::between(low, high);
}

Interval product(const Interval& a, const Interval& b, Operands operands) {
  // Anything past 2^64 is out of every type's range, so the products may saturate.
  const auto times = [](Wide x, Wide y) {
    Wide result = 0;
    return __builtin_mul_overflow(x, y, &result) ? Wide{1} << 100 : result;
  };
  Interval result = corners(a, b, times);
  const bool scales = a.is_point() || b.is_point();
  if (scales && !result.is_point())
    result.stride = magnitude(a.is_point() ? times(a.low, b.stride) : times(b.low, a.stride));
  result.tight = (scales || operands == Operands::independent) && a.tight && b.tight;
  result.dense = scales && a.dense && b.dense;
  return result;
}

Interval quotient(const Interval& a, const Interval& b) {
  if (b.low > 0 || b.high < 0) {
    Interval result = corners(a, b, [](Wide x, Wide y) { return x / y; });
    result.tight = a.tight && b.is_point();
    return result;
  }
  const Wide largest = std::max(magnitude(a.low), magnitude(a.high));
  return Interval::between(a.low >= 0 && b.low >= 0 ? 0 : -largest, largest);
}

Interval remainder(const Interval& a, const Interval& b) {
  if (a.low >= 0 && a.high < b.low) return a;
  const Wide largest = std::max(std::max(magnitude(b.low), magnitude(b.high)) - 1, Wide{0});
  return Interval::between(std::clamp(a.low, -largest, Wide{0}), std::clamp(a.high, Wide{0}, largest));
}

Interval truth(bool certain, bool impossible) {
  return certain ? Interval::point(1) : impossible ? Interval::point(0) : Interval::between(0, 1);
}

Interval bitwise(ScalarOp operation, const Interval& a, const Interval& b) {
  if (operation.type == Type::boolean && operation.code != bit_xor) {
    const bool is_and = operation.code == bit_and || operation.code == logical_and;
    return is_and ? truth(a.is(1) && b.is(1), a.is(0) || b.is(0))
                  : truth(a.is(1) || b.is(1), a.is(0) && b.is(0));
  }
  if (operation.code == bit_and && (a.low >= 0 || b.low >= 0)) {
    return Interval::between(0, a.low < 0 ? b.high : b.low < 0 ? a.high : std::min(a.high, b.high));
  }
  if (a.low < 0 || b.low < 0) return Interval::all(operation.type);
  const auto highest = static_cast<std::uint64_t>(std::max(a.high, b.high));
  return Interval::between(0, (Wide{1} << std::bit_width(highest)) - 1);
}

Interval shifted(ScalarOp operation, const Interval& a, Interval count) {
  const Interval counts = Interval::between(0, width_of(operation.type) - 1);
  if (!count.within(counts)) count = counts;
  if (operation.code == shr)
    return corners(a, count, [](Wide x, Wide by) { return x >> static_cast<int>(by); });
  const Wide lowest = Wide{1} << static_cast<int>(count.low);
  const Interval factor = count.is_point()
                              ? Interval::point(lowest)
                              : Interval::between(lowest, Wide{1} << static_cast<int>(count.high));
  return product(a, factor, Operands::related);
}

Interval unbounded(ScalarOp operation, const Interval& a, const Interval& b, Operands operands) {
  switch (operation.code) {
    case add: return sum(a, b, operands);
    case sub: return sum(a, negated(b), operands);
    case mul: return product(a, b, operands);
    case div: return quotient(a, b);
    case rem: return remainder(a, b);
    case neg: return negated(a);
    case abs: return Interval::between(std::max({a.low, -a.high, Wide{0}}), std::max(-a.low, a.high));
    case min:
      if (a.high <= b.low || b.high <= a.low) return a.high <= b.low ? a : b;
      return Interval::between(std::min(a.low, b.low), std::min(a.high, b.high));
    case max:
      if (a.high <= b.low || b.high <= a.low) return a.high <= b.low ? b : a;
      return Interval::between(std::max(a.low, b.low), std::max(a.high, b.high));
    case bit_and:
    case bit_or:
    case bit_xor:
    case logical_and:
    case logical_or: return bitwise(operation, a, b);
    case bit_not:
      return sum(negated(a), Interval::of(operation.type, wrap(operation.type, ~Bits{0})), operands);
    case shl:
    case shr: return shifted(operation, a, b);
    case popcount:
    case leading_zeros:
    case trailing_zeros: return Interval::between(0, width_of(operation.type));
    case eq: return truth(false, disjoint(a, b));
    case ne: return truth(disjoint(a, b), false);
    case lt: return truth(a.high < b.low, a.low >= b.high);
    case le: return truth(a.high <= b.low, a.low > b.high);
    case convert: return operation.type == Type::boolean ? truth(disjoint(a, Interval::point(0)), false) : a;
    case bitcast: return a;
    default: return Interval::all(operation.type);
  }
}

}  // namespace

Interval Interval::of(Type type, Bits bits) {
  return point(is_signed(type) ? Wide{static_cast<std::int64_t>(bits)} : Wide{bits});
}

Interval Interval::all(Type type) {
  const Wide count = Wide{1} << width_of(type);
  return is_signed(type) ? between(-count / 2, count / 2 - 1) : between(0, count - 1);
}

Wide gcd(Wide a, Wide b) {
  if (a == 1 || b == 1) return 1;
  while (b != 0) a = std::exchange(b, a % b);
  return magnitude(a);
}

Interval hull(const Interval& a, const Interval& b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.low, b.low), std::max(a.high, b.high), gcd(gcd(a.stride, b.stride), a.low - b.low)};
}

Interval clip(const Interval& a, Wide low, Wide high) {
  if (a.within(Interval::between(low, high))) return a;
  if (low > a.high || high < a.low || low > high) return {};
  const Wide first = a.low + (std::max(low - a.low, Wide{0}) + a.stride - 1) / a.stride * a.stride;
  const Wide last = a.low + (std::min(high, a.high) - a.low) / a.stride * a.stride;
  return {first, last, first == last ? 0 : a.stride};
}

bool disjoint(const Interval& a, const Interval& b) {
  if (a.empty() || b.empty() || a.high < b.low || b.high < a.low) return true;
  const Wide modulus = gcd(a.stride, b.stride);
  return modulus > 1 && (a.low - b.low) % modulus != 0;
}

Interval apply(ScalarOp operation, const Interval& a, const Interval& b, const Interval& c,
               Operands operands) {
  if (a.empty()) return {};
  if (operation.code == select) return a.is(1) ? b : a.is(0) ? c : hull(b, c);
  // A guarded operand is empty where its guard rules it out.
  if (b.empty()) {
    return operation.code == logical_and  ? Interval::point(0)
           : operation.code == logical_or ? Interval::point(1)
                                          : b;
  }
  if (a.is_point() && b.is_point() && c.is_point()) {
    const auto bits = [](const Interval& x) { return static_cast<Bits>(x.low); };
    return Interval::of(operation.type, evaluate(operation, bits(a), bits(b), bits(c)));
  }
  const Interval all = Interval::all(operation.type);
  if (is_floating(operation.type) || is_floating(operation.from)) return all;
  const Interval result = unbounded(operation, a, b, operands);
  return result.within(all) ? result : all;
}

Interval counter_values(const Interval& begin, const Interval& end, const Interval& step,
                        Direction direction) {
  if (begin.empty() || end.empty() || step.empty()) return {};
  if (direction == Direction::down)
    return negated(counter_values(negated(begin), negated(end), negated(step), Direction::up));
  if (step.high <= 0 || begin.low >= end.high) return {};
  const Wide stride = step.is_point() ? gcd(begin.stride, step.low) : 1;
  const Wide last = begin.low + (end.high - 1 - begin.low) / stride * stride;
  const bool exact = begin.is_point() && end.is_point() && step.is_point();
  return {begin.low, last, last == begin.low ? 0 : stride, exact, exact};
}

Interval counter_values(const Interval& begin, const Interval& end, const Interval& step) {
  return hull(counter_values(begin, end, step, Direction::up),
              counter_values(begin, end, step, Direction::down));
}

}  // namespace sublet::detail
