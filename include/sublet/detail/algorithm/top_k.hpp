// Finds the k largest elements in one pass over them, if k is small, and else by sorting.
//
// The elements are dealt to parts, and the largest of each part to fewer parts again. The k best of one level
// lie in the parts of the k best of the level above, and none of them is worse than the last of those. That
// leaves few candidates, which are ranked by counting. Parts interleave, so that loads coalesce, and so that
// the neighbours of a smooth peak do not all become candidates.
#pragma once

#include <functional>
#include <sublet/detail/algorithm/sort.hpp>

namespace sublet::detail::algorithms {

template <class T>
class TopFinder {
 public:
  /// Ranking takes up to k / 4 comparisons for each element, if the input conspires.
  static constexpr int largest_k = 1024;

  TopFinder(const In<T>& x, const Length& length, const Length& k)
      : x_(x),
        length_(length),
        k_(k.exact),
        where_(k.where),
        most_k_(min(k.bound, largest_k)),
        // It is odd, so that a period of a power of two is spread over all parts.
        most_parts_(clamp(length.bound, 1, 4 * most_k_ + 1021)),
        fan_(Index(1) << (bit_width(length.bound / most_parts_) + 1) / 2),
        best_(entries(most_k_)) {}

  /// The positions of the k largest elements, in order.
  Mut<std::int64_t> find() const {
    const Level elements{length_.exact,
                         [&](const Index& i) { return Entry{order_of<T>(x_[{i, where_}]), i}; }};
    const Entries lower = entries(min(length_.bound, most_parts_ * fan_)), upper = entries(most_parts_);
    const Level lower_level = best_of_parts(elements, lower), upper_level = best_of_parts(lower_level, upper);
    const Local<std::int64_t> counts(Subscript(2, where_));
    const Entries candidates = entries(most_k_ * fan_);
    rank(upper, [&] { return upper_level.size; });
    gather(lower_level, upper_level.size, candidates, counts, 0);
    rank(candidates, [&] { return Index(counts[0]); });
    gather(elements, lower_level.size, candidates, counts, 1);
    rank(candidates, [&] { return Index(counts[1]); });
    return best_.positions;
  }

 private:
  /// No two are equal, since no two have one position.
  struct Entry {
    Val<Order<T>> order;
    Index position;

    Val<bool> beats(const Entry& other) const {
      return (order > other.order) | ((order == other.order) & (position < other.position));
    }
  };

  struct Entries {
    Mut<Order<T>> orders;
    Mut<std::int64_t> positions;

    Entry operator[](const Index& i) const { return {orders[i], positions[i]}; }
    void put(const Index& i, const Entry& entry) const {
      orders[i] = entry.order;
      positions[i] = entry.position;
    }
    Entries anywhere() const { return {unchecked(orders), unchecked(positions)}; }
  };

  /// An element at the position `p` belongs to the entry `p % size`.
  struct Level {
    Index size;
    std::function<Entry(const Index&)> at;
  };

  Entries entries(const Index& count) const {
    return {unset<Order<T>>(where_, count), unset<std::int64_t>(where_, count)};
  }

  Level best_of_parts(const Level& below, const Entries& room) const {
    const Index parts = min(below.size, room.orders.size()), rounds = pieces_of(below.size, parts);
    parallel_for(
        parts,
        [&](Index part) {
          MaxLoc<Order<T>> best;
          serial_for(rounds, [&](Index round) {
            // The last round may reach past the end. Meeting the part's first entry again changes nothing.
            const Index i = round * parts + part;
            const Entry entry = below.at(select(i < below.size, i, part));
            best.add(entry.order, entry.position);
          });
          room.put(part, {best.value(), best.index()});
        },
        where_);
    return {parts, [room](const Index& i) { return room[i]; }};
  }

  void gather(const Level& below, const Index& parts, const Entries& candidates,
              const Mut<std::int64_t>& counts, int round) const {
    parallel_for(
        {k_, pieces_of(below.size, parts)},
        [&](Index winner, Index member) {
          const Index i = member * parts + best_.positions[winner] % parts;
          when(i < below.size, [&] {
            const Entry entry = below.at(i);
            // Tickets are distinct.
            when(!best_[k_ - 1].beats(entry),
                 [&] { candidates.anywhere().put(atomic_add(counts[round], 1), entry); });
          });
        },
        where_);
  }

  /// `count` is asked in the loop, so that the host need not wait for it.
  void rank(const Entries& candidates, const std::function<Index()>& count) const {
    constexpr int members = 128, most_groups = 1024;
    const Index groups = min(candidates.orders.size(), most_groups);
    parallel_groups(
        groups, members,
        [&](Group group, Index first) {
          const Index size = count();
          serial_for(pieces_of(max(size - first, 0), groups), [&](Index round) {
            const Entry own = candidates[first + round * groups];
            Sum<int> ahead;
            group.each(size, [&](Index other) { ahead += cast<int>(candidates[other].beats(own)); });
            // Entries are totally ordered, so their ranks are distinct.
            when(ahead.value() < k_,
                 [&] { group.each(1, [&](Index) { best_.anywhere().put(ahead.value(), own); }); });
          });
        },
        where_);
  }

  In<T> x_;
  const Length& length_;
  Index k_;
  Location where_;
  /// Bounds that the launch settles: on k, on the entries of the upper level, and on the members of a part.
  Index most_k_, most_parts_, fan_;
  Entries best_;
};

template <class T>
void top_k(const In<T>& x, const Mut<T>& values, const Mut<std::int64_t>& positions, Location where) {
  const Length length(x, where), k(values, where);
  require(k.exact <= length.exact, "top_k is asked for more elements than its input has", where);
  require(positions.size() == k.exact, "top_k needs as many positions as values", where);
  const auto put = [&](const Mut<std::int64_t>& found) {
    parallel_for(
        k.exact,
        [&](Index i) {
          values[{i, where}] = x[{found[i], where}];
          positions[{i, where}] = found[i];
        },
        where);
  };
  when(k.exact > TopFinder<T>::largest_k, [&] {
    using Bits = UnsignedOfSize<sizeof(T)>;
    const Index room = select(k.bound > TopFinder<T>::largest_k, length.bound, 0);
    const auto orders = unset<Bits>(where, room).slice(0, length.exact);
    const auto found = unset<std::int64_t>(where, room).slice(0, length.exact);
    parallel_for(
        orders.size(),
        [&](Index i) {
          orders[i] = cast<Bits>(~order_of<T>(x[{i, where}]));
          found[i] = i;
        },
        where);
    algorithms::sort<Bits, std::int64_t>({orders, found}, where);
    put(found);
  }).otherwise([&] { when(k.exact > 0, [&] { put(TopFinder<T>(x, length, k).find()); }); });
}

}  // namespace sublet::detail::algorithms
