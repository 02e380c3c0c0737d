// Sorting, filtering, scanning and searching, as statements of a kernel.
//
// They are written in the kernel language, so they run on every device, with scratch of their own. Unless it
// says otherwise, each stands outside all parallel loops. An output may be the input itself. An operation
// must be associative, need not commute, and must leave any value as it is when it meets `identity`.
#pragma once

#include <sublet/detail/algorithm/compact.hpp>
#include <sublet/detail/algorithm/scan.hpp>
#include <sublet/detail/algorithm/sort.hpp>
#include <sublet/detail/algorithm/top_k.hpp>

namespace sublet::algorithm {

/// Ascending and stable. -0.0 equals 0.0, and NaNs come last.
template <detail::Arithmetic Key>
void sort(const Mut<Key>& keys, detail::Location where = detail::Location::current()) {
  detail::trace::expect_outside_loops("sort", where);
  detail::algorithms::sort<Key, Key>({keys, std::nullopt}, where);
}

/// Sorts `keys` as `sort` does, and moves each of `values` with its key.
template <detail::Arithmetic Key, detail::Scalar Value>
void sort_by_key(const Mut<Key>& keys, const Mut<Value>& values,
                 detail::Location where = detail::Location::current()) {
  detail::trace::expect_outside_loops("sort_by_key", where);
  require(values.size() == keys.size(), "sort_by_key needs as many values as keys", where);
  detail::algorithms::sort<Key, Value>({keys, values}, where);
}

/// The `values.size()` largest elements of `x` from the largest down, and where they are. A NaN is larger
/// than any number, and of equal elements the first comes first.
template <detail::Arithmetic T, detail::Borrow Kind>
void top_k(const detail::View<T, 1, Kind>& x, const Mut<T>& values, const Mut<std::int64_t>& positions,
           detail::Location where = detail::Location::current()) {
  detail::trace::expect_outside_loops("top_k", where);
  detail::algorithms::top_k<T>(x, values, positions, where);
}

/// The first position in `sorted` whose element does not come before `key` in the order of `sort`, or else
/// its size. It is one item's search, and may stand anywhere.
template <detail::Arithmetic Key, detail::Borrow Kind>
Index lower_bound(const detail::View<Key, 1, Kind>& sorted, const std::type_identity_t<Val<Key>>& key,
                  detail::Location where = detail::Location::current()) {
  using detail::algorithms::order_of;
  Var<std::int64_t> low, high = sorted.size(where);
  while_loop([&] { return low < high; },
             [&] {
               const Index middle = (low + high) >> 1;
               const Val<bool> is_before = order_of<Key>(sorted[{middle, where}]) < order_of(key);
               low = select(is_before, middle + 1, low);
               high = select(is_before, high, middle);
             },
             where);
  return low;
}

/// Copies the elements that satisfy `predicate` to the start of `out`, in their order. Returns how many.
template <detail::Scalar T, detail::Borrow Kind, std::invocable<Val<T>> Predicate>
Index copy_if(const detail::View<T, 1, Kind>& x, const Mut<T>& out, const Predicate& predicate,
              detail::Location where = detail::Location::current()) {
  detail::trace::expect_outside_loops("copy_if", where);
  return detail::algorithms::compact(
      x, out, [&](const Index& i) { return Val<bool>(predicate(Val<T>(x[{i, where}]))); }, where);
}

/// Copies the first of each run of equal elements to the start of `out`. Returns how many.
template <detail::Scalar T, detail::Borrow Kind>
Index unique(const detail::View<T, 1, Kind>& x, const Mut<T>& out,
             detail::Location where = detail::Location::current()) {
  detail::trace::expect_outside_loops("unique", where);
  return detail::algorithms::compact(
      x, out, [&](const Index& i) { return i == 0 || x[{i - 1, where}] != x[{i, where}]; }, where);
}

/// `x[0] op x[1] op ...`, or `identity` if there are none. It may also stand in an item.
template <detail::Scalar T, detail::Borrow Kind, detail::CombinesValues<T> Op>
Val<T> reduce(const detail::View<T, 1, Kind>& x, const std::type_identity_t<Val<T>>& identity, const Op& op,
              detail::Location where = detail::Location::current()) {
  using namespace detail::algorithms;
  return scan<T>("reduce", detail::ScanKind::inclusive, x, std::nullopt, {identity, op, Segments::one},
                 where);
}

/// `out[i] = x[0] op ... op x[i]`. It may also stand in an item.
template <detail::Scalar T, detail::Widens<T> U, detail::Borrow Kind, detail::CombinesValues<T> Op>
void inclusive_scan(const detail::View<U, 1, Kind>& x, const Mut<T>& out,
                    const std::type_identity_t<Val<T>>& identity, const Op& op,
                    detail::Location where = detail::Location::current()) {
  using namespace detail::algorithms;
  scan<T>("inclusive_scan", detail::ScanKind::inclusive, x, out, {identity, op, Segments::one}, where);
}

/// `out[i] = identity op x[0] op ... op x[i - 1]`. It may also stand in an item.
template <detail::Scalar T, detail::Widens<T> U, detail::Borrow Kind, detail::CombinesValues<T> Op>
void exclusive_scan(const detail::View<U, 1, Kind>& x, const Mut<T>& out,
                    const std::type_identity_t<Val<T>>& identity, const Op& op,
                    detail::Location where = detail::Location::current()) {
  using namespace detail::algorithms;
  scan<T>("exclusive_scan", detail::ScanKind::exclusive, x, out, {identity, op, Segments::one}, where);
}

// Segment `s` holds the elements from `offsets[s]` up to `offsets[s + 1]`, as a row of `x.segments(offsets)`
// does. The time does not depend on the segments' lengths.

/// `inclusive_scan` in each segment. Elements that lie in none are left as they are in `out`.
template <detail::Scalar T, detail::Widens<T> U, detail::Borrow Kind, detail::Integer Offset,
          detail::Borrow OffsetKind, detail::CombinesValues<T> Op>
void segmented_inclusive_scan(const detail::View<U, 1, Kind>& x,
                              const detail::View<Offset, 1, OffsetKind>& offsets, const Mut<T>& out,
                              const std::type_identity_t<Val<T>>& identity, const Op& op,
                              detail::Location where = detail::Location::current()) {
  using namespace detail::algorithms;
  detail::trace::expect_outside_loops("segmented_inclusive_scan", where);
  scan_segments(detail::ScanKind::inclusive, x, offsets, out, {identity, op, Segments::several}, where);
}

/// `exclusive_scan` in each segment. Elements that lie in none are left as they are in `out`.
template <detail::Scalar T, detail::Widens<T> U, detail::Borrow Kind, detail::Integer Offset,
          detail::Borrow OffsetKind, detail::CombinesValues<T> Op>
void segmented_exclusive_scan(const detail::View<U, 1, Kind>& x,
                              const detail::View<Offset, 1, OffsetKind>& offsets, const Mut<T>& out,
                              const std::type_identity_t<Val<T>>& identity, const Op& op,
                              detail::Location where = detail::Location::current()) {
  using namespace detail::algorithms;
  detail::trace::expect_outside_loops("segmented_exclusive_scan", where);
  scan_segments(detail::ScanKind::exclusive, x, offsets, out, {identity, op, Segments::several}, where);
}

/// `out[s]` is the `reduce` of segment `s`.
template <detail::Scalar T, detail::Widens<T> U, detail::Borrow Kind, detail::Integer Offset,
          detail::Borrow OffsetKind, detail::CombinesValues<T> Op>
void segmented_reduce(const detail::View<U, 1, Kind>& x, const detail::View<Offset, 1, OffsetKind>& offsets,
                      const Mut<T>& out, const std::type_identity_t<Val<T>>& identity, const Op& op,
                      detail::Location where = detail::Location::current()) {
  using namespace detail::algorithms;
  detail::trace::expect_outside_loops("segmented_reduce", where);
  const Mut<T> running = Length(x, where).scratch<T>();
  scan_segments(detail::ScanKind::inclusive, x, offsets, running, {identity, op, Segments::several}, where);
  parallel_for(
      offsets.size() - 1,
      [&](Index s) {
        const Index begin = cast<std::int64_t>(offsets[s]), end = cast<std::int64_t>(offsets[s + 1]);
        out[{s, where}] = select(begin < end, running.get_or(end - 1, identity), identity);
      },
      where);
}

/// For each run of equal keys, puts that key and the `reduce` of its values at the start of the outputs.
/// Returns how many runs there are.
template <detail::Scalar Key, detail::Borrow KeyKind, detail::Scalar T, detail::Widens<T> U,
          detail::Borrow Kind, detail::CombinesValues<T> Op>
Index reduce_by_key(const detail::View<Key, 1, KeyKind>& keys, const detail::View<U, 1, Kind>& values,
                    const Mut<Key>& out_keys, const Mut<T>& out_values,
                    const std::type_identity_t<Val<T>>& identity, const Op& op,
                    detail::Location where = detail::Location::current()) {
  using namespace detail::algorithms;
  detail::trace::expect_outside_loops("reduce_by_key", where);
  require(values.size() == keys.size(), "reduce_by_key needs as many values as keys", where);
  const Length length(keys, where);
  const auto starts_run = [&](const Index& i) {
    return i == 0 || i == length.exact || keys[{i - 1, where}] != keys[{i, where}];
  };
  const Mut<T> running = length.scratch<T>();
  const Scanner<T> scanner(identity, op, Segments::several);
  scanner.run(
      length, [&](const Position& at) { return Partial<T>{at.in(values, where), starts_run(at.index())}; },
      [&](const Position& at, const Partial<T>& term, const Partial<T>& before) {
        at.in(running) = scanner.result(detail::ScanKind::inclusive, term, before);
      });
  compact(running, out_values, [&](const Index& i) { return starts_run(i + 1); }, where);
  return compact(keys, out_keys, starts_run, where);
}

}  // namespace sublet::algorithm
