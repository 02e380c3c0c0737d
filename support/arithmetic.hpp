// What each arithmetic operation means. Folding, launch plans and the interpreter all ask here, and every
// back end must agree.
#pragma once

#include <array>
#include <optional>
#include <string>

#include "support/scalar.hpp"

namespace sublet::detail {

/// An arithmetic operation, apart from its operands.
struct ScalarOp {
  Operation code{};
  Type type = Type::none;
  /// Of the first operand.
  Type from = Type::none;
  MathFunction function{};
};

constexpr bool compares(Operation code) {
  return code == Operation::eq || code == Operation::ne || code == Operation::lt || code == Operation::le;
}

/// - Integers wrap. `div` and `rem` by zero give 0; the lowest value over -1 gives itself, remainder 0.
/// - Shift counts are taken modulo the width. `mul_high` is the upper half of an unsigned product.
/// - `leading_zeros` and `trailing_zeros` of 0 give the width.
/// - Floating `min` and `max` are IEEE 754's minimumNumber and maximumNumber. Only `ne` holds for a NaN.
/// - `convert` to bool tests for non-zero; from floating to integer it saturates, and NaN gives 0.
/// - The 16-bit floating types occur only in `bitcast`, `select`, and `convert` between half and float.
Bits evaluate(ScalarOp operation, Bits a, Bits b = 0, Bits c = 0);

/// A host number as a value of `type`, unless it is floating and `type` is not, or it does not fit.
/// A finite number that would round to infinity does not fit.
std::optional<Bits> convert_number(Number number, Type type);

/// The value of floating bits.
double to_double(Type type, Bits bits);
/// The shortest decimal that reads back as the same value.
std::string to_text(Type type, Bits bits);

}  // namespace sublet::detail
