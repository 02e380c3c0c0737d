// Whether two items of a parallel loop can meet in one element, where pins and ranges do not tell.
//
// The solver is asked for two different items that each reach their access, with equal subscripts. Guards and
// loop bounds alone may rule that out. If they do not, it is also told what tickets and scans promise, and
// the proof then has premises, which the launch or the device must see to.
#pragma once

#include <set>

#include "analysis/contents.hpp"

namespace sublet::detail {

/// What must hold of a scan whose entries place a loop's writes.
struct ScanPremise {
  Scan scan;
  /// Whether the device must test that the entries start at 0 or more and never fall. If not, the terms are
  /// known not to be negative.
  bool needs_test = false;
  /// With more terms than this, the sum could wrap around.
  std::int64_t most_terms = INT64_MAX;
  /// Whether the scan must have an entry for each index of the loop's first axis, and how many beyond.
  bool covers_loop = false;
  std::int64_t spare_entries = 0;
};

struct Premises {
  /// For each access, the tickets that it rests on. It may be made only if they have passed their checks.
  std::map<ir::Value, std::set<ir::Value>> tickets;
  /// The updates of those tickets' counters, which all need the checks.
  std::set<ir::Value> counted;
  std::vector<ScanPremise> scans;

  void add(const Premises& more);
};

class Meetings {
 public:
  Meetings(const Symbols& symbols, ir::Value loop) : symbols_(symbols), contents_(symbols), loop_(loop) {}

  /// The two accesses may be one, and their views have `axes` leading axes in common. These may fail to
  /// prove what is true.
  bool never_meet(ir::Value first, ir::Value second, std::size_t axes);
  std::optional<Premises> never_meet_given(ir::Value first, ir::Value second, std::size_t axes);

 private:
  const Symbols& symbols_;
  Contents contents_;
  ir::Value loop_;
};

}  // namespace sublet::detail
