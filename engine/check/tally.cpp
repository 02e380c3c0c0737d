#include "engine/check/tally.hpp"

#include <cmath>
#include <limits>

namespace sublet::detail {
namespace {

Bits from_double(Type type, double value) {
  return evaluate({Operation::convert, type, Type::f64}, number(value).bits);
}

bool seeks_least(Reduction reduction) {
  return reduction == Reduction::min || reduction == Reduction::min_loc;
}

}  // namespace

Bits combine(Operation code, Type type, Bits a, Bits b) {
  if (!is_half(type)) return evaluate({code, compares(code) ? Type::boolean : type, type}, a, b);
  const ScalarOp widen{Operation::convert, Type::f32, type};
  const Bits result = combine(code, Type::f32, evaluate(widen, a), evaluate(widen, b));
  return compares(code) ? result : evaluate({Operation::convert, type, Type::f32}, result);
}

Tally::Tally(Reduction reduction, Type type) : reduction_(reduction), type_(type) {
  // Conversion saturates, so this is the far end of an integer type too.
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (reduction != Reduction::sum) value_ = from_double(type, seeks_least(reduction) ? infinity : -infinity);
}

void Tally::feed(Bits value, std::int64_t index) {
  switch (reduction_) {
    case Reduction::sum:
      if (is_floating(type_)) return add_compensated(to_double(type_, value));
      value_ = combine(Operation::add, type_, value_, value);
      return;
    case Reduction::min: value_ = combine(Operation::min, type_, value_, value); return;
    case Reduction::max: value_ = combine(Operation::max, type_, value_, value); return;
    case Reduction::min_loc:
    case Reduction::max_loc: break;
  }
  const Operation beats = !index_ || index < *index_ ? Operation::le : Operation::lt;
  const Bits wins =
      seeks_least(reduction_) ? combine(beats, type_, value, value_) : combine(beats, type_, value_, value);
  if (wins != 0) {
    value_ = value;
    index_ = index;
  }
}

void Tally::add_compensated(double term) {
  const double next = sum_ + term;
  lost_ += std::abs(sum_) >= std::abs(term) ? (sum_ - next) + term : (term - next) + sum_;
  sum_ = next;
}

Bits Tally::value() const {
  if (reduction_ != Reduction::sum || !is_floating(type_)) return value_;
  return from_double(type_, std::isfinite(sum_) ? sum_ + lost_ : sum_);
}

}  // namespace sublet::detail
