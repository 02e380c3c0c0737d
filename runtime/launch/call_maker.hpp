#pragma once

#include <algorithm>
#include <vector>

#include "runtime/backend/backend.hpp"

namespace sublet::detail {

/// Fills an entry's slots. A call lasts until the next is made, and making it seldom allocates.
class CallMaker {
 public:
  /// It runs the entry's setup on the registers. `resolve` gives the bytes of a `Memory`.
  template <class Resolve>
  Call make(const EntryLayout& entry, std::size_t index, Registers registers, const Resolve& resolve) {
    const std::size_t count = entry.slots();
    if (slots_.size() < count) {
      memories_.resize(count);
      slots_.resize(count);
      addresses_.resize(count);
      std::ranges::transform(slots_, addresses_.begin(), [](std::uint64_t& slot) { return &slot; });
    }
    evaluate(entry.setup, registers);
    std::size_t slot = 0;
    for (const Memory& memory : entry.memories) {
      memories_[slot] = resolve(memory);
      slots_[slot] = reinterpret_cast<std::uintptr_t>(memories_[slot].data());
      ++slot;
    }
    for (const ScalarArgument& argument : entry.arguments) slots_[slot++] = registers[argument.source];
    return {index, static_cast<std::int64_t>(registers[entry.blocks]),
            std::span(memories_).first(entry.memories.size()), std::span(slots_).first(count),
            std::span(addresses_).first(count)};
  }

 private:
  std::vector<std::span<std::byte>> memories_;
  std::vector<std::uint64_t> slots_;
  std::vector<std::uint64_t*> addresses_;
};

}  // namespace sublet::detail
