// What the algorithms have in common: their scratch, their choice of form, and the order of keys.
#pragma once

#include <deque>
#include <limits>
#include <sublet/atomic.hpp>
#include <sublet/debug.hpp>
#include <sublet/detail/algorithm/trace.hpp>
#include <sublet/math.hpp>
#include <sublet/reduce.hpp>
#include <sublet/subgroup.hpp>

namespace sublet::detail::algorithms {

// `detail` has a function of this name, which would hide the public ones.
using sublet::parallel_for;

/// A `Local` or a `Shared` array that is not cleared.
template <class T, Space Where = Space::local, class... Extent>
Mut<T, sizeof...(Extent)> unset(Location where, const Extent&... extents) {
  return Inside::make<Mut<T, sizeof...(Extent)>>(
      trace::unset_array(Where, type_of<T>(), std::array{as<std::int64_t>(extents)...}, where));
}

/// How many elements an algorithm works on. The device may have decided that, but scratch is sized by the
/// launch.
struct Length {
  template <class T, Borrow Kind>
  Length(const View<T, 1, Kind>& view, Location location)
      : exact(view.size(location)),
        bound(value<std::int64_t>(trace::extent_bound(Inside::handle(view), location))),
        where(location) {}

  /// Scratch of this length, not cleared.
  template <class T>
  Mut<T> scratch() const {
    const Mut<T> whole = unset<T>(where, bound);
    return Inside::handle(exact).id == Inside::handle(bound).id ? whole : whole.slice(0, exact);
  }

  Index exact, bound;
  /// The user's call.
  Location where;
};

/// For a count that is not negative.
template <class Size>
Index pieces_of(const Index& count, const Size& size) {
  return (count + (size - 1)) / size;
}

/// Records both forms of an algorithm. Only the one for the device is compiled.
template <class OnGpu, class Elsewhere>
void by_device(const OnGpu& on_gpu, const Elsewhere& elsewhere) {
  when(value<bool>(trace::on_gpu()), on_gpu).otherwise(elsewhere);
}

/// Whether `unchecked(view)` would waive nothing but the algorithm's own scatter, in a loop that reaches
/// `others`.
template <class T, class... Other>
bool stands_alone(const Mut<T>& view, const Other&... others) {
  return trace::stands_alone(Inside::handle(view),
                             std::array<Handle, sizeof...(Other)>{Inside::handle(others)...});
}

template <class T, Borrow Kind>
void copy(const View<T, 1, Kind>& from, const Mut<T>& to, Location where) {
  parallel_for(from.size(), [&](Index i) { to[{i, where}] = from[{i, where}]; }, where);
}

/// Calls `body(k, first + k * stride)` for each `k` below `count` whose index is below `end`. Where all are,
/// no test stands between them, so that their loads are on their way together.
template <class Body>
void for_each_below(const Index& end, const Index& first, int stride, int count, const Body& body) {
  when(first + (count - 1) * stride < end, [&] {
    for (int k = 0; k < count; ++k) body(k, first + k * stride);
  }).otherwise([&] {
    for (int k = 0; k < count - 1; ++k) when(first + k * stride < end, [&] { body(k, first + k * stride); });
  });
}

/// Several values for each item of a group.
template <class T>
std::deque<PerItem<T>> per_item(int count, const Val<T>& initial) {
  std::deque<PerItem<T>> values;
  for (int k = 0; k < count; ++k) values.emplace_back(initial);
  return values;
}

/// A scalar as an unsigned number of its size, and back from one that may be wider.
template <Scalar T>
Val<UnsignedOfSize<sizeof(T)>> bits_of(const Val<T>& x) {
  if constexpr (std::same_as<T, bool>) {
    return cast<std::uint8_t>(x);
  } else {
    return bit_cast<UnsignedOfSize<sizeof(T)>>(x);
  }
}
template <Scalar T, class Word>
Val<T> from_bits(const Val<Word>& word) {
  if constexpr (std::same_as<T, bool>) {
    return word != 0;
  } else {
    return bit_cast<T>(cast<UnsignedOfSize<sizeof(T)>>(word));
  }
}

/// No narrower than 32 bits, in which GPUs compute.
template <class Key>
using Order = UnsignedOfSize<(sizeof(Key) < 4 ? 4 : sizeof(Key))>;

/// A number of the key's own width that orders as the key does. -0.0 equals 0.0, and every NaN is the
/// highest.
template <Arithmetic Key>
Val<Order<Key>> order_of(const Val<Key>& key) {
  using Bits = UnsignedOfSize<sizeof(Key)>;
  constexpr Order<Key> highest = std::numeric_limits<Bits>::max(), sign = highest / 2 + 1;
  const auto bits = cast<Order<Key>>(bits_of(key));
  if constexpr (Floating<Key>) {
    const auto infinity = cast<Order<Key>>(bit_cast<Bits>(Val<Key>(std::numeric_limits<float>::infinity())));
    const auto magnitude = bits & (sign - 1);
    return select(magnitude > infinity, highest, select(bits >= sign, sign - magnitude, sign + magnitude));
  } else {
    return std::is_signed_v<Key> ? bits ^ sign : bits;
  }
}

/// A key that none comes after.
template <Arithmetic Key>
Val<Key> last_key() {
  if constexpr (Floating<Key>) {
    return std::numeric_limits<float>::quiet_NaN();
  } else {
    return std::numeric_limits<Key>::max();
  }
}

}  // namespace sublet::detail::algorithms
