// <cmath> for kernels. The 16-bit types are computed in float and rounded once.
#pragma once

#include <limits>
#include <sublet/value.hpp>

namespace sublet {

namespace detail::trace {
SUBLET_API Handle rsqrt(Handle value);
}

#define SUBLET_FUNCTION(name, arity)                                                                 \
  template <class... X>                                                                              \
    requires(sizeof...(X) == (arity) && detail::Floating<detail::Common<X...>>)                      \
  Val<detail::Common<X...>> name(const X&... x) {                                                    \
    using T = detail::Common<X...>;                                                                  \
    return detail::value<T>(detail::trace::math(detail::MathFunction::name, {detail::as<T>(x)...})); \
  }
SUBLET_MATH_FUNCTIONS(SUBLET_FUNCTION)
#undef SUBLET_FUNCTION

// A NaN loses to any number, and -0.0 counts as less than 0.0. The second overload outranks std::min.
#define SUBLET_EXTREME(name, opcode, Accepts)                \
  template <class A, class B>                                \
    requires detail::Accepts<detail::Common<A, B>>           \
  detail::Combined<A, B> name(const A& a, const B& b) {      \
    return detail::combine(detail::Operation::opcode, a, b); \
  }                                                          \
  template <class A>                                         \
    requires detail::Accepts<detail::Common<A>>              \
  detail::Combined<A> name(const A& a, const A& b) {         \
    return detail::combine(detail::Operation::opcode, a, b); \
  }
SUBLET_EXTREME(min, min, Arithmetic)
SUBLET_EXTREME(max, max, Arithmetic)
SUBLET_EXTREME(fmin, min, Floating)
SUBLET_EXTREME(fmax, max, Floating)
#undef SUBLET_EXTREME

template <class X, class Low, class High>
  requires detail::Arithmetic<detail::Common<X, Low, High>>
detail::Combined<X, Low, High> clamp(const X& x, const Low& low, const High& high) {
  using M = detail::Meeting<X, Low, High>;
  const auto take = [](const auto& y) {
    return detail::value<typename M::type>(M::operand(detail::Operation::max, y));
  };
  return sublet::min(sublet::max(take(x), take(low)), take(high));
}
template <class X>
  requires detail::Arithmetic<detail::Common<X>>
detail::Combined<X> clamp(const X& x, const X& low, const X& high) {
  return sublet::min(sublet::max(x, low), high);
}

template <class X>
  requires detail::Arithmetic<detail::Common<X>>
detail::Combined<X> abs(const X& x) {
  return detail::combine(detail::Operation::abs, x);
}

/// The quotient of two integers, rounded up.
template <class A, class B>
  requires detail::Integer<detail::Common<A, B>>
detail::Combined<A, B> ceil_div(const A& a, const B& b,
                                detail::Location where = detail::Location::current()) {
  using M = detail::Meeting<A, B>;
  constexpr auto code = detail::Operation::div;
  return detail::Inside::make<detail::Combined<A, B>>(
      detail::trace::ceil_div(M::operand(code, a), M::operand(code, b), where));
}

template <detail::TracedFloating X>
Val<detail::Common<X>> fabs(const X& x) {
  return abs(x);
}
template <detail::TracedFloating X>
Val<detail::Common<X>> nearbyint(const X& x) {
  return rint(x);
}
template <detail::TracedFloating X>
Val<detail::Common<X>> rsqrt(const X& x) {
  using Wide = std::conditional_t<sizeof(detail::Common<X>) == 2, float, detail::Common<X>>;
  return cast<detail::Common<X>>(detail::value<Wide>(detail::trace::rsqrt(detail::as<Wide>(x))));
}
template <class A, class B, class F>
  requires detail::Floating<detail::Common<A, B, F>>
Val<detail::Common<A, B, F>> lerp(const A& a, const B& b, const F& fraction) {
  using V = Val<detail::Common<A, B, F>>;
  return sublet::fma(V(fraction), b, sublet::fma(-V(fraction), a, a));
}

template <detail::TracedFloating X>
Val<bool> isnan(const X& x) {
  return x != x;  // NOLINT(misc-redundant-expression)
}
template <detail::TracedFloating X>
Val<bool> isinf(const X& x) {
  return abs(x) == std::numeric_limits<float>::infinity();
}
template <detail::TracedFloating X>
Val<bool> isfinite(const X& x) {
  return abs(x) < std::numeric_limits<float>::infinity();
}
template <detail::TracedFloating X>
Val<bool> signbit(const X& x) {
  return copysign(1, x) < 0;
}

}  // namespace sublet
