// Subgroups: 32 neighbouring items of a phase, which exchange values with no memory and no barrier.
//
// A subgroup has 32 lanes on every device, so results do not depend on the device. The number of items in the
// phase must be a multiple of 32, and all lanes of a subgroup must reach each call together.
#pragma once

#include <sublet/bit.hpp>
#include <sublet/group.hpp>

namespace sublet {
namespace detail {
namespace trace {

SUBLET_API Handle lane(Location where);
/// Of a uint32.
SUBLET_API Handle shuffle(Handle value, Handle lane, Location where);
SUBLET_API Handle ballot(Handle condition, Location where);

}  // namespace trace

template <std::size_t Bytes>
using UnsignedOfSize =
    std::conditional_t<Bytes == 1, std::uint8_t,
                       std::conditional_t<Bytes == 2, std::uint16_t,
                                          std::conditional_t<Bytes == 4, std::uint32_t, std::uint64_t>>>;

template <class Op, class T>
concept CombinesValues = requires(const Op& op, const Val<T>& x) { Val<T>(op(x, x)); };

}  // namespace detail

namespace subgroup {

inline constexpr int width = 32;

/// The item's place in its subgroup: its row-major position in the phase, modulo `width`.
inline Val<int> lane(detail::Location where = detail::Location::current()) {
  return detail::value<int>(detail::trace::lane(where));
}

/// The `x` of the lane `from`, which counts modulo `width`.
template <detail::Traced X, detail::IntegerOperand Lane>
Val<detail::ValueOf<X>> shuffle(const X& x, const Lane& from,
                                detail::Location where = detail::Location::current()) {
  using T = detail::ValueOf<X>;
  const auto word = [&](const auto& bits) {
    return detail::value<std::uint32_t>(
        detail::trace::shuffle(detail::as<std::uint32_t>(bits), detail::as<std::int64_t>(from), where));
  };
  if constexpr (std::same_as<T, bool>) {
    return word(x) != 0;
  } else if constexpr (sizeof(T) <= 4) {
    using Bits = detail::UnsignedOfSize<sizeof(T)>;
    return bit_cast<T>(cast<Bits>(word(bit_cast<Bits>(x))));
  } else {
    const auto bits = bit_cast<std::uint64_t>(x);
    const auto low = cast<std::uint64_t>(word(bits));
    return bit_cast<T>(low | cast<std::uint64_t>(word(bits >> 32)) << 32);
  }
}

/// Bit `k` is the `condition` of lane `k`.
inline Val<std::uint32_t> ballot(const Val<bool>& condition,
                                 detail::Location where = detail::Location::current()) {
  return detail::value<std::uint32_t>(detail::trace::ballot(detail::as<bool>(condition), where));
}
inline Val<bool> any(const Val<bool>& condition, detail::Location where = detail::Location::current()) {
  return ballot(condition, where) != 0;
}
inline Val<bool> all(const Val<bool>& condition, detail::Location where = detail::Location::current()) {
  return !any(!condition, where);
}

/// The `x` of the lanes up to this one, combined in their order. `op` must be associative.
template <detail::Traced X, detail::CombinesValues<detail::ValueOf<X>> Op>
Val<detail::ValueOf<X>> inclusive_scan(const X& x, const Op& op,
                                       detail::Location where = detail::Location::current()) {
  using V = Val<detail::ValueOf<X>>;
  const Val<int> own = lane(where);
  Var<detail::ValueOf<X>> result = x;
  for (int distance = 1; distance < width; distance *= 2) {
    const V below = shuffle(result, own - distance, where);
    result = select(own >= distance, V(op(below, V(result))), result);
  }
  return result;
}

/// The same for the lanes before this one. Lane 0 gets `identity`.
template <detail::Traced X, detail::Fits<detail::ValueOf<X>> Identity,
          detail::CombinesValues<detail::ValueOf<X>> Op>
Val<detail::ValueOf<X>> exclusive_scan(const X& x, const Identity& identity, const Op& op,
                                       detail::Location where = detail::Location::current()) {
  const Val<int> own = lane(where);
  const auto below = shuffle(subgroup::inclusive_scan(x, op, where), own - 1, where);
  return select(own == 0, Val<detail::ValueOf<X>>(identity), below);
}

/// The same for all lanes. Each gets the same bits.
template <detail::Traced X, detail::CombinesValues<detail::ValueOf<X>> Op>
Val<detail::ValueOf<X>> reduce(const X& x, const Op& op,
                               detail::Location where = detail::Location::current()) {
  return shuffle(subgroup::inclusive_scan(x, op, where), width - 1, where);
}

// The three with `+`.

template <detail::Traced X>
Val<detail::ValueOf<X>> inclusive_scan(const X& x, detail::Location where = detail::Location::current()) {
  return subgroup::inclusive_scan(x, [](const auto& a, const auto& b) { return a + b; }, where);
}
template <detail::Traced X>
Val<detail::ValueOf<X>> exclusive_scan(const X& x, detail::Location where = detail::Location::current()) {
  return subgroup::exclusive_scan(x, 0, [](const auto& a, const auto& b) { return a + b; }, where);
}
template <detail::Traced X>
Val<detail::ValueOf<X>> sum(const X& x, detail::Location where = detail::Location::current()) {
  return shuffle(subgroup::inclusive_scan(x, where), width - 1, where);
}

}  // namespace subgroup
}  // namespace sublet
