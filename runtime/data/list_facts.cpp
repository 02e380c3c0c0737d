#include "runtime/data/list_facts.hpp"

#include <algorithm>
#include <cstring>
#include <functional>
#include <unordered_set>
#include <vector>

namespace sublet::detail {
namespace {

template <class T>
struct Reader {
  const std::byte* first;
  std::size_t stride;

  std::int64_t operator()(std::size_t position) const {
    T value;
    std::memcpy(&value, first + position * stride * sizeof(T), sizeof(T));
    return static_cast<std::int64_t>(value);
  }
};

/// Calls `scan` with a reader for the sequence's type, so that the type is not tested for each element.
template <class Scan>
auto with_reader(const std::byte* base, const Sequence& sequence, const Scan& scan) {
  const std::byte* first = base + sequence.offset;
  switch (sequence.type) {
    case Type::i8: return scan(Reader<std::int8_t>{first, sequence.stride});
    case Type::i16: return scan(Reader<std::int16_t>{first, sequence.stride});
    case Type::i32: return scan(Reader<std::int32_t>{first, sequence.stride});
    case Type::boolean:
    case Type::u8: return scan(Reader<std::uint8_t>{first, sequence.stride});
    case Type::u16: return scan(Reader<std::uint16_t>{first, sequence.stride});
    case Type::u32: return scan(Reader<std::uint32_t>{first, sequence.stride});
    default: return scan(Reader<std::int64_t>{first, sequence.stride});
  }
}

/// `is_new` is asked about each value in turn.
template <class Read, class IsNew>
std::optional<Lists::Offence> first_repeat(const Read& read, std::size_t count, const IsNew& is_new) {
  for (std::size_t second = 0; second < count; ++second) {
    const std::int64_t value = read(second);
    if (is_new(value)) continue;
    std::size_t first = 0;
    while (read(first) != value) ++first;
    return Lists::Offence{first, second, value};
  }
  return std::nullopt;
}

/// The first position whose value is not `in_order` with the one before it.
template <class InOrder>
std::optional<Lists::Offence> first_break(const std::byte* base, const Sequence& sequence, InOrder in_order) {
  return with_reader(base, sequence, [&](const auto& read) -> std::optional<Lists::Offence> {
    for (std::size_t position = 1; position < sequence.count; ++position) {
      if (!in_order(read(position - 1), read(position)))
        return Lists::Offence{position - 1, position, read(position)};
    }
    return std::nullopt;
  });
}

}  // namespace

ByteRange Sequence::bytes() const {
  if (count == 0) return {};
  return {offset, offset + ((count - 1) * stride + 1) * size_of(type)};
}

Lists::Extremes find_extremes(const std::byte* base, const Sequence& sequence) {
  return with_reader(base, sequence, [&](const auto& read) {
    Lists::Extremes extremes{read(0), read(0)};
    for (std::size_t position = 1; position < sequence.count; ++position) {
      extremes.lowest = std::min(extremes.lowest, read(position));
      extremes.highest = std::max(extremes.highest, read(position));
    }
    return extremes;
  });
}

std::optional<Lists::Offence> find_duplicate(const std::byte* base, const Sequence& sequence) {
  if (!first_break(base, sequence, std::less())) return std::nullopt;
  const auto extremes = find_extremes(base, sequence);
  const auto above_lowest = [&](std::int64_t value) {
    return static_cast<std::uint64_t>(value) - static_cast<std::uint64_t>(extremes.lowest);
  };
  return with_reader(base, sequence, [&](const auto& read) {
    // A bit for each possible value is far faster than hashing, and no larger unless the list is very sparse.
    constexpr std::size_t bits_per_hashed_element = 256;
    if (above_lowest(extremes.highest) / bits_per_hashed_element < sequence.count) {
      std::vector<bool> seen(above_lowest(extremes.highest) + 1);
      return first_repeat(read, sequence.count, [&](std::int64_t value) {
        auto bit = seen[above_lowest(value)];
        bit.flip();
        return static_cast<bool>(bit);
      });
    }
    std::unordered_set<std::int64_t> seen(sequence.count);
    return first_repeat(read, sequence.count, [&](std::int64_t value) { return seen.insert(value).second; });
  });
}

std::optional<Lists::Offence> find_descent(const std::byte* base, const Sequence& sequence) {
  return first_break(base, sequence, std::less_equal());
}

Runs find_runs(const std::byte* base, const Sequence& sequence, const Scatter& scatter, std::size_t most) {
  return with_reader(base, sequence, [&](const auto& read) -> Runs {
    const auto start = [&](std::size_t position) {
      return scatter.origin + static_cast<std::size_t>(read(position)) * scatter.pitch;
    };
    std::vector<ByteRange> runs;
    for (std::size_t position = 0; position < sequence.count;) {
      if (runs.size() == most) return nullptr;
      ByteRange run{start(position), start(position)};
      for (; position < sequence.count && start(position) == run.end; ++position) run.end += scatter.width;
      runs.push_back(run);
    }
    return std::make_shared<const RangeSet>(RangeSet::of(std::move(runs)));
  });
}

}  // namespace sublet::detail
