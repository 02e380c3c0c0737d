// Counter-based random numbers (Philox4x32-10). A draw is a pure function of a seed, a counter and a
// stream, so it does not depend on the device, the schedule or the order in which items run.
#pragma once

#include <numbers>
#include <sublet/math.hpp>

namespace sublet {
namespace detail {

/// Any integer, as its 64 bits.
struct Word {
  template <IntegerOperand X>
  Word(const X& x) : handle(as<std::uint64_t>(cast<std::uint64_t>(x))) {}

  Handle handle;
};

SUBLET_API Handle philox(Handle seed, Handle counter, Handle stream, std::size_t half);

/// One half of the 128-bit block for these inputs.
inline Val<std::uint64_t> random_word(Word seed, Word counter, Word stream, std::size_t half) {
  return value<std::uint64_t>(philox(seed.handle, counter.handle, stream.handle, half));
}

template <std::floating_point T>
Val<T> unit_interval(const Val<std::uint64_t>& bits) {
  constexpr int digits = std::numeric_limits<T>::digits;
  return cast<T>(bits >> (64 - digits)) * (T{1} / static_cast<T>(std::uint64_t{1} << digits));
}

}  // namespace detail

/// 64 random bits, the same on every back end.
inline Val<std::uint64_t> random_bits(detail::Word seed, detail::Word counter, detail::Word stream = 0) {
  return detail::random_word(seed, counter, stream, 0);
}

/// A `float` or `double` in [0, 1), the same on every back end.
template <std::floating_point T>
Val<T> random_uniform(detail::Word seed, detail::Word counter, detail::Word stream = 0) {
  return detail::unit_interval<T>(random_bits(seed, counter, stream));
}

/// A standard normal deviate. Back ends agree on it as far as they do on `log` and `cos`.
template <std::floating_point T>
Val<T> random_normal(detail::Word seed, detail::Word counter, detail::Word stream = 0) {
  const Val<T> radius = sqrt(-2 * log(1 - random_uniform<T>(seed, counter, stream)));
  const Val<T> turn = detail::unit_interval<T>(detail::random_word(seed, counter, stream, 1));
  return radius * cos(2 * std::numbers::pi * turn);
}

}  // namespace sublet
