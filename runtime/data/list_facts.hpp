// What launches need to know about index lists: their extremes, duplicates and descents.
#pragma once

#include <map>
#include <optional>

#include "plan/plan.hpp"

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

/// The answers so far, for one version of a storage.
struct ListFacts {
  std::map<Sequence, Lists::Extremes> extremes;
  std::map<Sequence, std::optional<Lists::Offence>> duplicates, descents;

  void clear() {
    extremes.clear();
    duplicates.clear();
    descents.clear();
  }
};

}  // namespace sublet::detail
