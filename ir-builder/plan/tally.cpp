#include "plan/tally.hpp"

#include <cmath>
#include <limits>

namespace sublet::detail {
namespace {

ir::Bits from_double(Type type, double value) {
  return ir::evaluate({Opcode::convert, type, Type::f64}, number(value).bits);
}

bool seeks_least(Reduction reduction) {
  return reduction == Reduction::min || reduction == Reduction::min_loc;
}

}  // namespace

ir::Bits combine(Opcode code, Type type, ir::Bits a, ir::Bits b) {
  const bool compares = ir::is_comparison(code);
  if (!ir::is_half(type)) return ir::evaluate({code, compares ? Type::boolean : type, type}, a, b);
  const ir::Arithmetic widen{Opcode::convert, Type::f32, type};
  const ir::Bits result = combine(code, Type::f32, ir::evaluate(widen, a), ir::evaluate(widen, b));
  return compares ? result : ir::evaluate({Opcode::convert, type, Type::f32}, result);
}

Tally::Tally(Reduction reduction, Type type) : reduction_(reduction), type_(type) {
  // Conversion saturates, so this is the far end of an integer type too.
  constexpr double infinity = std::numeric_limits<double>::infinity();
  if (reduction != Reduction::sum) value_ = from_double(type, seeks_least(reduction) ? infinity : -infinity);
}

void Tally::feed(ir::Bits value, std::int64_t index) {
  switch (reduction_) {
    case Reduction::sum:
      if (ir::is_floating(type_)) return add_compensated(ir::to_double(type_, value));
      value_ = combine(Opcode::add, type_, value_, value);
      return;
    case Reduction::min: value_ = combine(Opcode::min, type_, value_, value); return;
    case Reduction::max: value_ = combine(Opcode::max, type_, value_, value); return;
    case Reduction::min_loc:
    case Reduction::max_loc: break;
  }
  const Opcode beats = !index_ || index < *index_ ? Opcode::le : Opcode::lt;
  const ir::Bits wins =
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

ir::Bits Tally::value() const {
  if (reduction_ != Reduction::sum || !ir::is_floating(type_)) return value_;
  return from_double(type_, std::isfinite(sum_) ? sum_ + lost_ : sum_);
}

}  // namespace sublet::detail
