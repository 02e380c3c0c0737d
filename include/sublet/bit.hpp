// <bit> for kernels. Signed values are taken as their bits.
#pragma once

#include <sublet/value.hpp>

namespace sublet {
namespace detail {

template <TracedInteger X>
using UnsignedOf = std::make_unsigned_t<ValueOf<X>>;
template <TracedInteger X>
inline constexpr int bits_in = 8 * sizeof(ValueOf<X>);

}  // namespace detail

template <detail::Arithmetic To, detail::Traced X>
  requires detail::Arithmetic<detail::ValueOf<X>> && (sizeof(To) == sizeof(detail::ValueOf<X>))
Val<To> bit_cast(const X& x) {
  return detail::value<To>(detail::trace::apply(detail::Operation::bitcast, detail::type_of<To>(),
                                                {detail::as<detail::ValueOf<X>>(x)}));
}

template <detail::TracedInteger X>
Val<int> popcount(const X& x) {
  return cast<int>(detail::apply<detail::UnsignedOf<X>>(detail::Operation::popcount, x));
}
template <detail::TracedInteger X>
Val<int> countl_zero(const X& x) {
  return cast<int>(detail::apply<detail::UnsignedOf<X>>(detail::Operation::leading_zeros, x));
}
template <detail::TracedInteger X>
Val<int> countr_zero(const X& x) {
  return cast<int>(detail::apply<detail::UnsignedOf<X>>(detail::Operation::trailing_zeros, x));
}
template <detail::TracedInteger X>
Val<int> countl_one(const X& x) {
  return countl_zero(~x);
}
template <detail::TracedInteger X>
Val<int> countr_one(const X& x) {
  return countr_zero(~x);
}
template <detail::TracedInteger X>
Val<int> bit_width(const X& x) {
  return detail::bits_in<X> - countl_zero(x);
}
template <detail::TracedInteger X>
Val<bool> has_single_bit(const X& x) {
  return popcount(x) == 1;
}

template <detail::TracedInteger X>
detail::Combined<X> bit_floor(const X& x) {
  return select(x == 0, 0, Val<detail::ValueOf<X>>(1) << (bit_width(x) - 1));
}
/// Gives 1 if the result does not fit.
template <detail::TracedInteger X>
detail::Combined<X> bit_ceil(const X& x) {
  return Val<detail::ValueOf<X>>(1) << bit_width(x - 1);
}

template <detail::TracedInteger X, detail::IntegerOperand Count>
detail::Combined<X> rotl(const X& x, const Count& count) {
  const auto bits = cast<detail::UnsignedOf<X>>(x);
  return cast<detail::ValueOf<X>>((bits << count) | (bits >> -cast<int>(count)));
}
template <detail::TracedInteger X, detail::IntegerOperand Count>
detail::Combined<X> rotr(const X& x, const Count& count) {
  return rotl(x, -cast<int>(count));
}

template <detail::TracedInteger X>
detail::Combined<X> byteswap(const X& x) {
  const auto bits = cast<detail::UnsignedOf<X>>(x);
  Var<detail::UnsignedOf<X>> swapped;
  for (int low = 0; low < detail::bits_in<X>; low += 8) {
    swapped |= ((bits >> low) & 0xff) << (detail::bits_in<X> - 8 - low);
  }
  return cast<detail::ValueOf<X>>(swapped);
}

}  // namespace sublet
