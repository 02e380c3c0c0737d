// Finds the memories of which each item touches only the element at its own indices.
#pragma once

#include <map>

#include "analysis/symbols.hpp"
#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// How the items of some loops with equal bounds, taken as one loop, use one memory.
struct MemoryUse {
  /// In program order.
  std::vector<ir::Value> accesses;
  bool is_written = false;
  /// Whether all are loads and stores of the item's own element, and are sure to be in range.
  bool is_own = true;
  /// Whether also every item starts by storing it, so that a variable can stand for it.
  bool fits_variable = false;
};

/// For each `buffer` and each `allocate` outside the loops. Loops of more than one axis must come singly.
std::map<ir::Value, MemoryUse> find_memory_uses(const Symbols& symbols, std::span<const ir::Value> loops);

/// Whether one of the `tests` guards the loop, or reads a list that it writes. Such a loop must stay as it
/// is: a test runs just before its loop, on the whole of its list, and probes the accesses as they were
/// written.
bool meets_test(const ir::Function& function, std::span<const PendingTest> tests, ir::Value loop);

}  // namespace sublet::detail
