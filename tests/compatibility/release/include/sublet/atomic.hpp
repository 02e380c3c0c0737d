// Atomic updates of 32- and 64-bit elements: `atomic_add(bins[k], 1)`. Each returns the old value.
//
// A loop that updates a buffer atomically may do so anywhere, and may not touch it in any other way.
#pragma once

#include <sublet/view.hpp>

namespace sublet {
namespace detail {

template <class T>
concept AtomicArithmetic = Arithmetic<T> && sizeof(T) >= 4;
template <class T>
concept AtomicInteger = Integer<T> && sizeof(T) >= 4;

}  // namespace detail

#define SUBLET_ATOMIC(name, op, Accepts)                                                                 \
  template <detail::Accepts T, detail::Fits<T> X>                                                        \
  Val<T> name(Element<T>&& element, const X& x) {                                                        \
    const detail::Handle operand = detail::as<T>(x);                                                     \
    return detail::value<T>(                                                                             \
        detail::trace::update(detail::AtomicOp::op, detail::Inside::handle(element), operand, operand)); \
  }
SUBLET_ATOMIC(atomic_add, add, AtomicArithmetic)
SUBLET_ATOMIC(atomic_min, min, AtomicArithmetic)
SUBLET_ATOMIC(atomic_max, max, AtomicArithmetic)
SUBLET_ATOMIC(atomic_exchange, exchange, AtomicArithmetic)
SUBLET_ATOMIC(atomic_and, bit_and, AtomicInteger)
SUBLET_ATOMIC(atomic_or, bit_or, AtomicInteger)
SUBLET_ATOMIC(atomic_xor, bit_xor, AtomicInteger)
#undef SUBLET_ATOMIC

template <detail::AtomicArithmetic T, detail::Fits<T> X>
Val<T> atomic_sub(Element<T>&& element, const X& x) {
  return atomic_add(std::move(element), -Val<T>(x));
}

/// Stores `desired` if the element equals `expected`.
template <detail::AtomicInteger T, detail::Fits<T> Expected, detail::Fits<T> Desired>
Val<T> atomic_compare_exchange(Element<T>&& element, const Expected& expected, const Desired& desired) {
  return detail::value<T>(detail::trace::update(detail::AtomicOp::compare_exchange,
                                                detail::Inside::handle(element), detail::as<T>(desired),
                                                detail::as<T>(expected)));
}

}  // namespace sublet
