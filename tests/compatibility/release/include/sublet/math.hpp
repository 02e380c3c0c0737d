// <cmath> for kernels. The 16-bit types are computed in float and rounded once.
#pragma once

#include <limits>
#include <sublet/value.hpp>

namespace sublet {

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
#define SUBLET_EXTREME(name, opcode, Accepts)                                 \
  template <class A, class B>                                                 \
    requires detail::Accepts<detail::Common<A, B>>                            \
  Val<detail::Common<A, B>> name(const A& a, const B& b) {                    \
    return detail::apply<detail::Common<A, B>>(detail::Opcode::opcode, a, b); \
  }                                                                           \
  template <class A>                                                          \
    requires detail::Accepts<detail::Common<A>>                               \
  Val<detail::Common<A>> name(const A& a, const A& b) {                       \
    return detail::apply<detail::Common<A>>(detail::Opcode::opcode, a, b);    \
  }
SUBLET_EXTREME(min, min, Arithmetic)
SUBLET_EXTREME(max, max, Arithmetic)
SUBLET_EXTREME(fmin, min, Floating)
SUBLET_EXTREME(fmax, max, Floating)
#undef SUBLET_EXTREME

template <class X, class Low, class High>
  requires detail::Arithmetic<detail::Common<X, Low, High>>
Val<detail::Common<X, Low, High>> clamp(const X& x, const Low& low, const High& high) {
  return sublet::min(sublet::max(Val<detail::Common<X, Low, High>>(x), low), high);
}
template <class X>
  requires detail::Arithmetic<detail::Common<X>>
Val<detail::Common<X>> clamp(const X& x, const X& low, const X& high) {
  return sublet::min(sublet::max(x, low), high);
}

template <class X>
  requires detail::Arithmetic<detail::Common<X>>
Val<detail::Common<X>> abs(const X& x) {
  return detail::apply<detail::Common<X>>(detail::Opcode::abs, x);
}

/// The quotient of two integers, rounded up.
template <class A, class B>
  requires detail::Integer<detail::Common<A, B>>
Val<detail::Common<A, B>> ceil_div(const A& a, const B& b,
                                   detail::Location where = detail::Location::current()) {
  using T = detail::Common<A, B>;
  return detail::value<T>(detail::trace::ceil_div(detail::as<T>(a), detail::as<T>(b), where));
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
  return cast<detail::Common<X>>(1 / sqrt(cast<Wide>(x)));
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
