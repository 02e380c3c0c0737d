// What launches need to know about index lists: their extremes, duplicates, descents and runs.
#pragma once

#include <map>
#include <memory>
#include <optional>

#include "executable/assessment.hpp"
#include "runtime/data/range_set.hpp"

namespace sublet::detail {

/// `count` integers, `stride` elements apart, from a byte offset of a storage.
struct Sequence {
  Type type = Type::none;
  std::size_t offset = 0, count = 0, stride = 1;

  auto operator<=>(const Sequence&) const = default;
  ByteRange bytes() const;
};

/// `base` is the storage's first byte. Positions count the elements of the sequence. Each takes linear time.
Lists::Extremes find_extremes(const std::byte* base, const Sequence& sequence);
std::optional<Lists::Offence> find_duplicate(const std::byte* base, const Sequence& sequence);
std::optional<Lists::Offence> find_descent(const std::byte* base, const Sequence& sequence);

/// The bytes that a launch scatters to. They are shared, so that comparing two takes no time.
using Runs = std::shared_ptr<const RangeSet>;

/// For a scatter whose entries are the sequence. Null if, taken in order, they make more than `most` runs.
Runs find_runs(const std::byte* base, const Sequence& sequence, const Scatter& scatter, std::size_t most);

/// The answers so far, for one version of a storage.
struct ListFacts {
  std::map<Sequence, Lists::Extremes> extremes;
  std::map<Sequence, std::optional<Lists::Offence>> duplicates, descents;
  std::map<std::pair<Sequence, Scatter>, Runs> runs;

  void clear() {
    extremes.clear();
    duplicates.clear();
    descents.clear();
    runs.clear();
  }
};

}  // namespace sublet::detail
