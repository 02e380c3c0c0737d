// Scans and reductions with any associative operation, whole or in segments.
//
// One pass folds each tile, a short one scans the tiles' totals, and a last one scans each tile from its
// carry. No group waits for another and the operands keep their order, so the operation need not commute, and
// floating results have the same bits on every run.
#pragma once

#include <functional>
#include <optional>
#include <sublet/detail/algorithm/support.hpp>
#include <vector>

namespace sublet::detail::algorithms {

/// What some neighbouring elements come to: the value since the last segment began, and whether one began in
/// them.
template <class T>
struct Partial {
  Val<T> value;
  Val<bool> restarts = false;
};

/// An index, as a tile and a place in it. Reaching elements that way shows the borrow check who owns them.
struct Position {
  Index tile, within;
  /// 0 if there are no tiles, and `within` is the whole index.
  int length = 0;

  Index index() const { return tile * length + within; }
  template <class T, Borrow Kind>
  auto in(const View<T, 1, Kind>& view, Location where = Location::current()) const {
    return length == 0 ? view[{within, where}] : view.chunks(length)({tile, where}, within);
  }
};

enum class Segments : std::uint8_t { one, several };

template <class T>
class Scanner {
 public:
  using Operation = std::function<Val<T>(const Val<T>&, const Val<T>&)>;
  using Terms = std::function<Partial<T>(const Position&)>;
  /// Takes a position, its term, and what the terms before it come to.
  using Sink = std::function<void(const Position&, const Partial<T>&, const Partial<T>&)>;

  Scanner(const Val<T>& identity, Operation operation, Segments segments)
      : nothing_{identity}, operation_(std::move(operation)), segmented_(segments == Segments::several) {}

  Val<T> result(ScanKind kind, const Partial<T>& term, const Partial<T>& before) const {
    if (kind == ScanKind::inclusive) return join(before, term).value;
    return select(term.restarts, nothing_.value, before.value);
  }

  /// Returns the total.
  Val<T> run_in_item(const Index& count, const Terms& terms, const Sink& sink) const {
    return run_in_order(0, 0, count, nothing_, terms, sink).value;
  }

  /// Outside all parallel loops. Returns the total.
  Val<T> run(const Length& length, const Terms& terms, const Sink& sink) const {
    const Mut<T> total = unset<T>(length.where, 1);
    by_device([&] { run_in_groups(length, terms, sink, total); },
              [&] { run_in_parts(length, terms, sink, total); });
    return total[0];
  }

 private:
  static constexpr int lanes = subgroup::width, warps = 8, items = 8, tile = warps * lanes * items;

  /// An array of partials.
  class Partials {
   public:
    template <Space Where, class... Extent>
    static Partials make(const Scanner& scanner, Location where, const Extent&... extents) {
      return {unset<T, Where>(where, extents...),
              scanner.segmented_ ? std::optional(unset<bool, Where>(where, extents...)) : std::nullopt};
    }
    Partial<T> operator[](const Position& at) const {
      return {at.in(values), flags ? Val<bool>(at.in(*flags)) : Val<bool>(false)};
    }
    Partial<T> operator[](const Index& i) const { return (*this)[Position{0, i}]; }
    void put(const Position& at, const Partial<T>& x) const {
      at.in(values) = x.value;
      if (flags) at.in(*flags) = x.restarts;
    }
    void put(const Index& i, const Partial<T>& x) const { put(Position{0, i}, x); }

    /// For scanning the array in place.
    Terms terms() const {
      return [this](const Position& at) { return (*this)[at]; };
    }
    Sink sink() const {
      return [this](const Position& at, const Partial<T>&, const Partial<T>& before) { put(at, before); };
    }

    Mut<T> values;
    std::optional<Mut<bool>> flags;
  };

  Partial<T> join(const Partial<T>& a, const Partial<T>& b) const {
    return {select(b.restarts, b.value, operation_(a.value, b.value)), a.restarts | b.restarts};
  }
  static Partial<T> choose(const Val<bool>& condition, const Partial<T>& a, const Partial<T>& b) {
    return {select(condition, a.value, b.value), select(condition, a.restarts, b.restarts)};
  }

  // A partial in two variables. With one segment, the second is never read.
  Partial<T> held(const auto& value, const auto& restarts) const {
    return {value, segmented_ ? Val<bool>(restarts) : Val<bool>(false)};
  }
  static void assign(auto& value, auto& restarts, const Partial<T>& x) {
    value = x.value;
    restarts = x.restarts;
  }

  Partial<T> from_lane(const Partial<T>& x, const Index& lane) const {
    return {subgroup::shuffle(x.value, lane),
            segmented_ ? subgroup::shuffle(x.restarts, lane) : Val<bool>(false)};
  }

  Partial<T> run_in_order(const Index& part, int length, const Index& count, const Partial<T>& carry,
                          const Terms& terms, const Sink& sink) const {
    Var<T> value = carry.value;
    Var<bool> restarts = carry.restarts;
    serial_for(count, [&](Index k) {
      const Partial<T> term = terms({part, k, length}), before = held(value, restarts);
      if (sink) sink({part, k, length}, term, before);
      assign(value, restarts, join(before, term));
    });
    return held(value, restarts);
  }

  void run_in_parts(const Length& length, const Terms& terms, const Sink& sink, const Mut<T>& total) const {
    constexpr int each = 4096;
    const Index parts = pieces_of(length.exact, each);
    const auto carries =
        Partials::template make<Space::local>(*this, length.where, pieces_of(length.bound, each));
    const auto scan_part = [&](const Index& part, const Partial<T>& carry, const Sink& to) {
      return run_in_order(part, each, min(length.exact - part * each, each), carry, terms, to);
    };
    parallel_for(parts, [&](Index part) { carries.put(part, scan_part(part, nothing_, {})); }, length.where);
    total[0] = run_in_item(parts, carries.terms(), carries.sink());
    if (sink) parallel_for(parts, [&](Index part) { scan_part(part, carries[part], sink); }, length.where);
  }

  void run_in_groups(const Length& length, const Terms& terms, const Sink& sink, const Mut<T>& total) const {
    const Location where = length.where;
    const Index tiles = pieces_of(length.exact, tile);
    const auto carries = Partials::template make<Space::local>(*this, where, pieces_of(length.bound, tile));
    parallel_groups(
        tiles, warps * lanes,
        [&](Group group, Index t) {
          const Partials of_warps = scan_tile(group, t, length.exact, terms, {}, {}, where);
          group.each(1, [&](Index) { carries.put(t, after(nothing_, of_warps)); });
        },
        where);
    parallel_groups(
        1, warps * lanes,
        [&](Group group, Index) {
          Var<T> value = nothing_.value;
          Var<bool> restarts;
          serial_for(pieces_of(tiles, tile), [&](Index round) {
            const Partial<T> carry = held(value, restarts);
            const Partials of_warps =
                scan_tile(group, round, tiles, carries.terms(), [&] { return carry; }, carries.sink(), where);
            assign(value, restarts, after(carry, of_warps));
          });
          group.each(1, [&](Index) { total[0] = value; });
        },
        where);
    if (!sink) return;
    parallel_groups(
        tiles, warps * lanes,
        [&](Group group, Index t) {
          scan_tile(group, t, length.exact, terms, [&] { return carries[t]; }, sink, where);
        },
        where);
  }

  /// Each item takes a few neighbouring terms. Returns, for each item, what its warp's terms up to its own
  /// come to.
  Partials scan_tile(const Group& group, const Index& number, const Index& end, const Terms& terms,
                     const std::function<Partial<T>()>& carry, const Sink& sink, Location where) const {
    auto values = per_item(items, nothing_.value);
    auto flags = per_item<bool>(items, false);
    const auto of_warps = Partials::template make<Space::shared>(*this, where, warps * lanes);
    const auto for_each_own = [&](const Index& member, const auto& body) {
      for_each_below(end, number * tile + member * items, 1, items,
                     [&](int k, const Index&) { body(k, Position{number, member * items + k, tile}); });
    };
    group.each([&](Index member) {
      for_each_own(member, [&](int k, const Position& at) { assign(values[k], flags[k], terms(at)); });
      std::optional<Partial<T>> sum = held(values[0], flags[0]);
      for (int k = 1; k < items; ++k) sum.emplace(join(*sum, held(values[k], flags[k])));
      const Index lane = subgroup::lane();
      for (int distance = 1; distance < lanes; distance *= 2)
        sum.emplace(choose(lane >= distance, join(from_lane(*sum, lane - distance), *sum), *sum));
      of_warps.put(member, *sum);
    });
    if (!sink) return of_warps;
    group.each([&](Index member) {
      std::vector<Partial<T>> before{carry()};
      for (int last = lanes - 1; last < (warps - 1) * lanes; last += lanes)
        before.push_back(choose(member > last, join(before.back(), of_warps[last]), before.back()));
      before.push_back(
          choose(member % lanes > 0, join(before.back(), of_warps[max(member - 1, 0)]), before.back()));
      const std::size_t first = before.size() - 1;
      for (int k = 0; k < items - 1; ++k) before.push_back(join(before.back(), held(values[k], flags[k])));
      for_each_own(
          member, [&](int k, const Position& at) { sink(at, held(values[k], flags[k]), before[first + k]); });
    });
    return of_warps;
  }

  /// What a tile comes to, behind its carry.
  Partial<T> after(const Partial<T>& carry, const Partials& of_warps) const {
    std::optional<Partial<T>> sum = carry;
    for (int last = lanes - 1; last < warps * lanes; last += lanes) sum.emplace(join(*sum, of_warps[last]));
    return *sum;
  }

  Partial<T> nothing_;
  Operation operation_;
  bool segmented_;
};

/// Scans `x` into `out`, or with no `out` only folds it. Returns the total.
template <class T, class U, Borrow Kind>
Val<T> scan(std::string_view name, ScanKind kind, const View<U, 1, Kind>& x, const std::optional<Mut<T>>& out,
            const Scanner<T>& scanner, Location where) {
  const auto terms = [&](const Position& at) { return Partial<T>{at.in(x, where)}; };
  typename Scanner<T>::Sink sink;
  if (out)
    sink = [&](const Position& at, const Partial<T>& term, const Partial<T>& before) {
      at.in(*out, where) = scanner.result(kind, term, before);
    };
  return trace::is_in_item(name, where) ? scanner.run_in_item(x.size(), terms, sink)
                                        : scanner.run(Length(x, where), terms, sink);
}

/// Writes only the elements that lie in a segment.
template <class T, class U, Borrow Kind, class Offset, Borrow OffsetKind>
void scan_segments(ScanKind kind, const View<U, 1, Kind>& x, const View<Offset, 1, OffsetKind>& offsets,
                   const Mut<T>& out, const Scanner<T>& scanner, Location where) {
  const Length length(x, where);
  const auto offset = [&](const Index& s) { return cast<std::int64_t>(offsets.get_or(s, 0, where)); };
  // A bit for each element, set where a segment starts.
  const Local<std::uint32_t> starts(Subscript(length.bound / 32 + 1, where));
  parallel_for(
      offsets.size(),
      [&](Index s) {
        const Index start = offset(s);
        const Val<bool> is_good = offset(s - 1) <= start && start >= 0 && start <= length.exact;
        require(is_good, "the offsets of segments must ascend, and lie between 0 and the size of their input",
                where);
        when(is_good, [&] { atomic_or(starts[start >> 5], Val<std::uint32_t>(1) << start); });
      },
      where);
  scanner.run(
      length,
      [&](const Position& at) {
        return Partial<T>{at.in(x, where), (starts[at.index() >> 5] >> at.index() & 1) != 0};
      },
      [&](const Position& at, const Partial<T>& term, const Partial<T>& before) {
        when(at.index() >= offset(0) && at.index() < offset(offsets.size() - 1),
             [&] { at.in(out, where) = scanner.result(kind, term, before); });
      });
}

}  // namespace sublet::detail::algorithms
