// Overloads that exist only so that the compiler's first message about a common mistake gives its cure.
//
// They must change no valid program. So they are deleted, and concepts answer as if they were absent. Each is
// also a template that takes its operands through a conversion, and so loses to any overload that a program
// has. No implicit conversion to a number is among them: even a deleted one would make calls ambiguous.
#pragma once

#include <sublet/detail/operand.hpp>

namespace sublet::detail {

struct AnyOperand {
  template <class X>
    requires Traced<X> || Scalar<X>
  AnyOperand(const X&);
  AnyOperand(const view_mistakes::ViewBase&);
};

namespace view_mistakes {

// clang-format off
#define SUBLET_OPERATOR(op) SUBLET_MISTAKE(SUBLET_CURE_VIEW, void operator op(AnyOperand, AnyOperand));
SUBLET_OPERATOR(+) SUBLET_OPERATOR(-) SUBLET_OPERATOR(*) SUBLET_OPERATOR(/) SUBLET_OPERATOR(%)
SUBLET_OPERATOR(+=) SUBLET_OPERATOR(-=) SUBLET_OPERATOR(*=) SUBLET_OPERATOR(/=)
SUBLET_OPERATOR(<) SUBLET_OPERATOR(<=) SUBLET_OPERATOR(>) SUBLET_OPERATOR(>=)
SUBLET_OPERATOR(==) SUBLET_OPERATOR(!=)
#undef SUBLET_OPERATOR

#define SUBLET_FUNCTION(name, arity) SUBLET_MISTAKE(SUBLET_CURE_VIEW, void name(AnyOperand, ...));
SUBLET_MATH_FUNCTIONS(SUBLET_FUNCTION)
SUBLET_FUNCTION(min, 2) SUBLET_FUNCTION(max, 2) SUBLET_FUNCTION(abs, 1)
#undef SUBLET_FUNCTION
// clang-format on

}  // namespace view_mistakes

namespace value_mistakes {

struct HostNumber {
  template <Scalar X>
  HostNumber(const X&);
};
struct FixedValue {
  template <class X>
    requires Traced<std::remove_cvref_t<X>> && (!Assignable<X>)
  FixedValue(X&&);
};
struct Operand {
  template <class X>
    requires Traced<X> || Scalar<X>
  Operand(const X&);
};

#define SUBLET_OPERATOR(op)                                                       \
  SUBLET_MISTAKE(SUBLET_CURE_HOST_NUMBER, void operator op(HostNumber, Operand)); \
  SUBLET_MISTAKE(SUBLET_CURE_FIXED, void operator op(FixedValue, Operand));
SUBLET_OPERATOR(+=)
SUBLET_OPERATOR(-=)
SUBLET_OPERATOR(*=)
SUBLET_OPERATOR(/=)
#undef SUBLET_OPERATOR

template <class X>
concept NamedIndex = std::is_lvalue_reference_v<X> && std::same_as<std::remove_cvref_t<X>, Val<std::int64_t>>;

/// Does what the built-in comma does, but warns. In `y[i, j] = x[i, j]` that comes well before any error.
template <NamedIndex A, class B>
  requires std::same_as<std::remove_cvref_t<B>, Val<std::int64_t>> || Integer<std::remove_cvref_t<B>>
[[deprecated("write x(i, j) for an element: to C++20, x[i, j] means x[j]")]] B operator,(A&&, B&& right) {
  return std::forward<B>(right);
}

}  // namespace value_mistakes
}  // namespace sublet::detail
