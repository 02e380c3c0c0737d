// A stable radix sort, a byte at a time from the lowest.
//
// On a GPU each pass reads and writes the keys once, as in Adinets and Merrill's Onesweep: a group sorts its
// tile by the digit, and learns where each digit's keys go from the tiles before it. Elsewhere a pass counts
// the digits of a few long parts, and then moves each part.
#pragma once

#include <optional>
#include <sublet/detail/algorithm/support.hpp>
#include <vector>

namespace sublet::detail::algorithms {

inline constexpr int digit_bits = 8, digits = 1 << digit_bits;

template <class Key, class Value>
struct Records {
  Mut<Key> keys;
  std::optional<Mut<Value>> values;

  Records scratch(const Length& length) const {
    return {length.scratch<Key>(), values ? std::optional(length.scratch<Value>()) : std::nullopt};
  }
  void copy_to(const Records& to, Location where) const {
    algorithms::copy(keys, to.keys, where);
    if (values) algorithms::copy(*values, *to.values, where);
  }
};

template <class Key>
Val<std::uint32_t> digit_of(const Val<Key>& key, const Val<int>& first_bit) {
  return cast<std::uint32_t>(order_of(key) >> first_bit) & (digits - 1);
}

/// Calls `move(from, to, pass)` for each byte of the keys, so that the records end where they began.
template <class Key, class Value, class Move>
void for_each_pass(const Records<Key, Value>& records, const Records<Key, Value>& spare, Location where,
                   const Move& move) {
  if constexpr (sizeof(Key) == 1) {
    move(records, spare, Index(0));
    spare.copy_to(records, where);
  } else {
    serial_for(Range(0, sizeof(Key), 2), [&](Index pass) {
      move(records, spare, pass);
      move(spare, records, pass + 1);
    });
  }
}

template <class Key, class Value>
void sort_in_parts(const Records<Key, Value>& records, const Records<Key, Value>& spare,
                   const Length& length) {
  constexpr int shortest_part = 16384, most_parts = 128;
  const Location where = length.where;
  const Index parts = clamp(length.bound / shortest_part, 1, most_parts),
              each = pieces_of(length.exact, parts);
  const auto starts = unset<std::int64_t>(where, digits, parts);
  const auto for_each_part = [&](const auto& body) {
    parallel_groups(
        parts, 1,
        [&](Group group, Index part) {
          group.each([&](Index) { body(part, Range(part * each, min(part * each + each, length.exact))); });
        },
        where);
  };

  for_each_pass(records, spare, where, [&](const auto& from, const auto& to, const Index& pass) {
    const Val<int> first_bit = cast<int>(pass) * digit_bits;
    for_each_part([&](const Index& part, const Range& own) {
      Local<std::int64_t> counts(digits);
      serial_for(own, [&](Index i) { counts[digit_of<Key>(from.keys[i], first_bit)] += 1; });
      serial_for(digits, [&](Index digit) { starts(digit, part) = counts[digit]; });
    });
    sublet::exclusive_scan(starts.reshape(-1), starts.reshape(-1), where);
    for_each_part([&](const Index& part, const Range& own) {
      Local<std::int64_t> next(digits);
      serial_for(digits, [&](Index digit) { next[digit] = starts(digit, part); });
      serial_for(own, [&](Index i) {
        const Val<Key> key = from.keys[i];
        // The scan has given each part a range of its own for each digit, as long as its count of that digit.
        const Index place = next[digit_of(key, first_bit)]++;
        unchecked(to.keys)[place] = key;
        if (to.values) unchecked(*to.values)[place] = (*from.values)[i];
      });
    });
  });
}

template <class Key, class Value>
class Onesweep {
 public:
  Onesweep(const Records<Key, Value>& records, const Length& length)
      : length_(length),
        where_(length.where),
        items_(std::min(most_items, tile_bytes / (threads * (word_bytes + (records.values ? 1 : 0))))),
        tiles_(pieces_of(length.exact, threads * items_)),
        state_(unset<std::uint64_t>(where_, first_status_row + pieces_of(length.bound, threads * items_),
                                    digits)),
        starts_(unset<std::int64_t>(where_, passes, digits)) {
    parallel_for(
        {first_status_row + tiles_, digits}, [&](Index row, Index digit) { state_(row, digit) = 0; }, where_);
    count_digits(records.keys);
    find_starts();
  }

  void move(const Records<Key, Value>& from, const Records<Key, Value>& to, const Index& pass) const {
    parallel_groups(
        tiles_, {warps, lanes},
        [&](Group group, Index) {
          Tile tile(*this, pass, to.values.has_value());
          claim(group, tile);
          sort_keys(group, tile, from.keys);
          group.each([&](Index warp, Index lane) { look_back(tile, warp * lanes + lane); });
          auto values = per_item<Value>(to.values ? items_ : 0, Value{});
          group.each([&](Index warp, Index lane) {
            if (to.values) read_in(tile, warp, lane, *from.values, values);
            const Val<int> first_bit = tile.first_bit[0];
            write_out(tile, warp, lane, to.keys, [&](const Index& k, const Val<Key>& key) {
              const auto digit = digit_of(key, first_bit);
              if (to.values) (*tile.key_digits)(k, warp, lane) = cast<std::uint8_t>(digit);
              return digit;
            });
          });
          if (!to.values) return;
          group.each([&](Index, Index) {
            for (int k = 0; k < items_; ++k) tile.stage(tile.ranks[k], Val<Value>(values[k]));
          });
          group.each([&](Index warp, Index lane) {
            write_out(tile, warp, lane, *to.values, [&](const Index& k, const Val<Value>&) {
              return Val<std::uint8_t>((*tile.key_digits)(k, warp, lane));
            });
          });
        },
        where_);
  }

 private:
  /// A group has a thread for each digit.
  static constexpr int passes = sizeof(Key), lanes = subgroup::width, threads = digits,
                       warps = threads / lanes;
  /// Limits on a thread's keys, which lie in registers, and on the bytes that a tile's records share. With
  /// those, a group shares under 48 KiB, which every GPU has.
  static constexpr int most_items = 32, tile_bytes = 36 * 1024;
  /// Holds a key or a value.
  static constexpr int word_bytes = std::max(sizeof(Key), sizeof(Value));
  using Word = UnsignedOfSize<word_bytes>;

  // The state has a row of counts for each pass, a row of tickets, and a row of statuses for each tile.
  static constexpr int ticket_row = passes, first_status_row = passes + 1;
  /// A status holds a count and, above it, a tag: `2 * pass + 1` if that counts the digit in one tile, and
  /// one more if in all tiles up to it. Both travel in one word, so relaxed atomics are enough.
  static constexpr int tag_shift = 56;
  static Val<std::uint64_t> tag(const Index& number) { return cast<std::uint64_t>(number) << tag_shift; }

  /// What a group holds.
  struct Tile {
    Tile(const Onesweep& sort, const Index& of_pass, bool has_values)
        : pass(of_pass),
          size(threads * sort.items_),
          words(unset<Word, Space::shared>(sort.where_, size)),
          key_digits(has_values ? std::optional(unset<std::uint8_t, Space::shared>(sort.where_, sort.items_,
                                                                                   warps, lanes))
                                : std::nullopt),
          counts(unset<std::uint32_t, Space::shared>(sort.where_, warps, digits)),
          number(unset<std::uint32_t, Space::shared>(sort.where_, 1)),
          first_bit(unset<int, Space::shared>(sort.where_, 1)),
          sums(unset<std::uint16_t, Space::shared>(sort.where_, digits)),
          shifts(unset<std::int64_t, Space::shared>(sort.where_, digits)),
          ranks(per_item<std::uint32_t>(sort.items_, 0U)) {}

    template <class T>
    void stage(const Val<std::uint32_t>& rank, const Val<T>& x) const {
      // Ranks are distinct. The `min` changes none, and spares them a bounds check.
      unchecked(words)[min(rank, size - 1)] = cast<Word>(bits_of(x));
    }

    Index pass;
    int size;
    /// The keys in order of their digits. Their values follow them there, since a longer tile writes longer
    /// runs.
    Mut<Word> words;
    /// What the values need to know of their keys.
    std::optional<Mut<std::uint8_t, 3>> key_digits;
    /// For each warp and digit: how many keys it has, and later the rank of its next one.
    Mut<std::uint32_t, 2> counts;
    Mut<std::uint32_t> number;
    /// Of the pass's digit. Each phase reads it anew, or compilers would keep every key's digit in a
    /// register.
    Mut<int> first_bit;
    /// For each digit, the running sum of the counts within its 32 digits.
    Mut<std::uint16_t> sums;
    /// For each digit, what turns a key's rank in the tile into its place in the output.
    Mut<std::int64_t> shifts;
    /// The count of the thread's digit, and the ranks of its keys.
    PerItem<std::uint32_t> total{0U};
    std::deque<PerItem<std::uint32_t>> ranks;
  };

  /// A tile waits only for those with earlier tickets. Their groups are running, so it cannot wait for ever.
  void claim(const Group& group, const Tile& tile) const {
    group.each([&](Index warp, Index lane) {
      for (int k = 0; k < digits; k += lanes) tile.counts(warp, k + lane) = 0;
    });
    group.each(1, [&](Index) {
      tile.number[0] = cast<std::uint32_t>(atomic_add(state_(ticket_row, tile.pass), 1));
      tile.first_bit[0] = cast<int>(tile.pass) * digit_bits;
    });
  }

  /// The last tile is filled up with keys that come after all the others.
  void sort_keys(const Group& group, Tile& tile, const Mut<Key>& from) const {
    auto keys = per_item(items_, last_key<Key>());
    group.each([&](Index warp, Index lane) {
      const Val<int> first_bit = tile.first_bit[0];
      read_in(tile, warp, lane, from, keys);
      for (const Val<Key> key : keys) atomic_add(tile.counts(warp, digit_of(key, first_bit)), 1);
    });
    scan_counts(group, tile);
    group.each([&](Index warp, Index) {
      const Val<int> first_bit = tile.first_bit[0];
      for (int k = 0; k < items_; ++k) {
        const Val<Key> key = keys[k];
        tile.ranks[k] = next_rank(tile, warp, digit_of(key, first_bit));
        tile.stage(tile.ranks[k], key);
      }
    });
  }

  /// Moves what the tile has staged. `digit_at(k, x)` gives the digit of the thread's `k`-th element.
  template <class T, class DigitAt>
  void write_out(const Tile& tile, const Index& warp, const Index& lane, const Mut<T>& to,
                 const DigitAt& digit_at) const {
    serial_for(items_, [&](Index k) {
      const Index rank = k * threads + warp * lanes + lane;
      const Val<T> x = from_bits<T>(Val<Word>(tile.words[rank]));
      // A place counts the records that come before this one, so no two share it.
      const Index place = tile.shifts[digit_at(k, x)] + rank;
      when(to.contains(place), [&] { unchecked(to)[place] = x; });
    });
  }

  void count_digits(const Mut<Key>& keys) const {
    constexpr int members = 512, at_once = 16, rounds = 4, each = members * at_once * rounds;
    parallel_groups(
        pieces_of(length_.exact, each), members,
        [&](Group group, Index part) {
          Shared<std::uint32_t, 2> counts(passes, digits);
          group.each([&](Index member) {
            serial_for(Range(part * each + member, min(part * each + each, length_.exact), members * at_once),
                       [&](Index first) {
                         const auto count = [&](const Val<Key>& key) {
                           for (int pass = 0; pass < passes; ++pass)
                             atomic_add(counts(pass, digit_of(key, pass * digit_bits)), 1);
                         };
                         when(first + (at_once - 1) * members < length_.exact, [&] {
                           std::vector<Val<Key>> loaded;
                           for (int k = 0; k < at_once; ++k) loaded.push_back(keys[first + k * members]);
                           for (const Val<Key>& key : loaded) count(key);
                         }).otherwise([&] {
                           serial_for(Range(first, length_.exact, members), [&](Index i) { count(keys[i]); });
                         });
                       });
          });
          group.each(counts.shape(),
                     [&](Index pass, Index digit) { atomic_add(state_(pass, digit), counts(pass, digit)); });
        },
        where_);
  }

  void find_starts() const {
    constexpr int each = digits / lanes;
    parallel_groups(
        passes, lanes,
        [&](Group group, Index pass) {
          group.each([&](Index lane) {
            std::vector<Index> sums{0};
            for (int k = 0; k < each; ++k)
              sums.push_back(sums.back() + cast<std::int64_t>(state_(pass, lane * each + k)));
            const Index before = subgroup::exclusive_scan(sums.back());
            for (int k = 0; k < each; ++k) starts_(pass, lane * each + k) = before + sums[k];
          });
        },
        where_);
  }

  /// A warp takes a run of the tile, 32 neighbours at a time, so its ranks keep their order.
  template <class T>
  void read_in(const Tile& tile, const Index& warp, const Index& lane, const Mut<T>& from,
               std::deque<PerItem<T>>& own) const {
    const Index first = (cast<std::int64_t>(tile.number[0]) * warps + warp) * (items_ * lanes) + lane;
    for_each_below(from.size(), first, lanes, items_, [&](int k, const Index& i) { own[k] = from[i]; });
  }

  /// A number below 0 counts as 0. The upper limit spares it a bounds check.
  Element<std::uint64_t> status(const Val<int>& tile, const Index& digit) const {
    return state_(first_status_row + min(max(tile, 0), cast<int>(state_.extent(0) - first_status_row - 1)),
                  digit);
  }

  /// Tells later tiles the counts, as early as can be, and turns them into each warp's first ranks.
  void scan_counts(const Group& group, Tile& tile) const {
    group.each([&](Index own_warp, Index lane) {
      const Index digit = own_warp * lanes + lane;
      Var<std::uint32_t> total;
      for (int warp = 0; warp < warps; ++warp) total += tile.counts(warp, digit);
      atomic_exchange(status(cast<int>(tile.number[0]), digit), tag(2 * tile.pass + 1) | total);
      tile.total = total;
      tile.sums[digit] = cast<std::uint16_t>(subgroup::inclusive_scan(total));
    });
    group.each([&](Index own_warp, Index lane) {
      const Index digit = own_warp * lanes + lane;
      Var<std::uint32_t> rank = tile.sums[digit] - tile.total;
      for (int last = lanes - 1; last < digits - 1; last += lanes)
        rank += select(digit > last, tile.sums[last], 0);
      tile.shifts[digit] = starts_(tile.pass, digit) - rank;
      for (int warp = 0; warp < warps; ++warp) {
        const Val<std::uint32_t> count = tile.counts(warp, digit);
        tile.counts(warp, digit) = rank;
        rank += count;
      }
    });
  }

  /// The lanes whose digit is this one's. Lane k finds those in which a part of the digit is k, and each lane
  /// then fetches what its own parts need. That takes fewer steps than comparing its own bits with each
  /// ballot.
  static Val<std::uint32_t> peers_of(const Val<std::uint32_t>& digit) {
    constexpr int lane_bits = 5;
    const Val<int> lane = subgroup::lane();
    Var<std::uint32_t> peers = ~0U;
    for (int first = 0; first < digit_bits; first += lane_bits) {
      Var<std::uint32_t> matches = ~0U;
      for (int bit = 0; bit < std::min(lane_bits, digit_bits - first); ++bit)
        matches &=
            subgroup::ballot((digit & 1U << (first + bit)) != 0) ^ cast<std::uint32_t>((lane >> bit & 1) - 1);
      peers &= subgroup::shuffle(matches, digit >> first);
    }
    return peers;
  }

  /// The last of the lanes that have one digit takes ranks for them all.
  static Val<std::uint32_t> next_rank(const Tile& tile, const Index& warp, const Val<std::uint32_t>& digit) {
    const Val<std::uint32_t> peers = peers_of(digit);
    const Val<int> lane = subgroup::lane(), leader = lanes - 1 - countl_zero(peers);
    const auto earlier = cast<std::uint32_t>(popcount(peers & ((Val<std::uint32_t>(1) << lane) - 1)));
    Var<std::uint32_t> first;
    when(lane == leader, [&] { first = atomic_add(tile.counts(warp, digit), earlier + 1); });
    return subgroup::shuffle(first, leader) + earlier;
  }

  /// Adds up the counts of the tiles before this one, back to one that knows the sum of all before it.
  void look_back(const Tile& tile, const Index& digit) const {
    constexpr int at_once = 4;
    constexpr std::uint64_t count_mask = (std::uint64_t{1} << tag_shift) - 1;
    const Val<int> own = cast<int>(tile.number[0]), counted = cast<int>(2 * tile.pass + 1);
    Var<int> next = own - 1;
    Var<std::uint64_t> before;
    while_loop([&] { return next >= 0; },
               [&] {
                 std::vector<Val<std::uint64_t>> seen;
                 for (int k = 0; k < at_once; ++k) seen.push_back(atomic_or(status(next - k, digit), 0));
                 Var<bool> usable = true;
                 for (const auto& word : seen) {
                   const Val<int> its_tag = cast<int>(word >> tag_shift);
                   usable &= (next >= 0) & (its_tag >= counted);
                   before += select(usable, word & count_mask, 0);
                   next = select(usable, select(its_tag > counted, -1, next - 1), next);
                 }
               });
    atomic_exchange(status(own, digit), tag(2 * tile.pass + 2) | (before + tile.total));
    tile.shifts[digit] += cast<std::int64_t>(before);
  }

  const Length& length_;
  Location where_;
  /// Keys for each thread.
  int items_;
  Index tiles_;
  Mut<std::uint64_t, 2> state_;
  /// For each pass and digit, where its keys begin in the output.
  Mut<std::int64_t, 2> starts_;
};

template <class Key, class Value>
void sort(const Records<Key, Value>& records, Location where) {
  const Length length(records.keys, where);
  const bool may_scatter = records.values
                               ? stands_alone(records.keys, *records.values) && stands_alone(*records.values)
                               : stands_alone(records.keys);
  if (!may_scatter) {
    // The copies are plain loops, so lists and overlaps are judged as anywhere else.
    const Records<Key, Value> staged = records.scratch(length);
    records.copy_to(staged, where);
    algorithms::sort(staged, where);
    return staged.copy_to(records, where);
  }
  const Records<Key, Value> spare = records.scratch(length);
  by_device(
      [&] {
        const Onesweep<Key, Value> onesweep(records, length);
        for_each_pass(records, spare, where, [&](const auto&... how) { onesweep.move(how...); });
      },
      [&] { sort_in_parts(records, spare, length); });
}

}  // namespace sublet::detail::algorithms
