// The borrow check: in each parallel loop, each buffer must be shared, owned or atomic.
#pragma once

#include <array>
#include <string>
#include <unordered_map>

#include "analysis/meetings.hpp"

namespace sublet::detail {

enum class BorrowState : std::uint8_t { shared, owned, atomic, unchecked };

/// How one parallel loop uses one buffer or array, or one field of its elements.
struct LoopBorrow {
  ir::Value loop, root;
  BorrowState state;
  /// A write, if there is one; else any access.
  ir::Value example;
  std::vector<ir::Value> accesses;
  /// For its writes. There is none while the check waits for a Const parameter.
  ir::Evidence evidence = ir::Evidence::none;
  /// Whether items are apart only if the lists of its view have no duplicates, or ascend.
  bool tests_lists = false;
  Premises premises{};
  /// Writes that may meet in an element, which does no harm since they store one value. They must be atomic.
  std::set<ir::Value> agreeing{};
};

/// Two sets of accesses that do not race provided that, at launch, their subscripts are apart on one of
/// `axes`.
struct RegionTest {
  /// The place in `Borrows::states` of the borrow that rests on it.
  std::size_t borrow;
  /// Those of one set have the same subscripts, but some may lie in a loop that has no rounds.
  std::array<std::vector<ir::Value>, 2> sides;
  std::vector<std::size_t> axes;
  /// Of the `BorrowError`, if they are not.
  std::string message;
};

struct Borrows {
  std::vector<LoopBorrow> states;
  std::vector<RegionTest> tests;
};

/// Checks the parallel loops of a traced function, or throws a `BorrowError`. A buffer whose subscripts are
/// scaled by a Const parameter is passed over: its turn comes when the parameters have been bound.
Borrows check_borrows(const Program& program, const Symbols& symbols);

/// For each write, the weakest evidence that any parallel loop around it has given.
std::unordered_map<ir::Value, ir::Evidence> find_evidence(const Symbols& symbols, const Borrows& borrows);

}  // namespace sublet::detail
