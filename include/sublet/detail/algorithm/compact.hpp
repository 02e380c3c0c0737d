// Keeps some elements, in their order. It is the filter that a user would write: the three loops become one
// scan, and its scratch vanishes.
#pragma once

#include <sublet/detail/algorithm/support.hpp>

namespace sublet::detail::algorithms {

/// Copies each `x[i]` for which `keeps(i)` holds, and returns how many there are.
template <class T, Borrow Kind, class Keeps>
Index compact(const View<T, 1, Kind>& x, const Mut<T>& out, const Keeps& keeps, Location where) {
  const Length length(x, where);
  const bool may_scatter = stands_alone(out, x);
  const Mut<T> packed = may_scatter ? out : length.scratch<T>();
  const auto flags = length.scratch<std::uint8_t>();
  const auto places = length.scratch<std::int64_t>();
  parallel_for(length.exact, [&](Index i) { flags[i] = cast<std::uint8_t>(Val<bool>(keeps(i))); }, where);
  sublet::exclusive_scan(flags, places, where);
  Sum<std::int64_t> kept;
  parallel_for(
      length.exact,
      [&](Index i) {
        when(flags[i] != 0, [&] {
          packed[{places[i], where}] = x[{i, where}];
          kept += 1;
        });
      },
      where);
  if (!may_scatter) {
    parallel_for(
        length.exact, [&](Index i) { when(i < kept.value(), [&] { out[{i, where}] = packed[i]; }); }, where);
  }
  return kept.value();
}

}  // namespace sublet::detail::algorithms
