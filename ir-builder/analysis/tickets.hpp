// A ticket is the old value of an `atomic_add(counter, n)`. It stands for the `n` slots from there on.
//
// The updates of one element happen in some order, and each starts from where the one before it ended. So if
// they all add, none adds a negative amount and none wraps around, no two tickets share a slot. The first is
// settled here. The other two depend on data, so the kernel checks them at each addition: see `lower_ticket`.
#pragma once

#include "analysis/symbols.hpp"

namespace sublet::detail {

struct TicketCounter {
  /// All the updates that may reach the counter while the ticket's parallel loops run.
  std::vector<ir::Value> updates;
  /// An access that may do anything else to it. If there is one, two items may get the same ticket.
  ir::Value spoiler = ir::no_value;
};

/// For an integer `update` that adds, in a parallel loop whose items share its memory.
TicketCounter counter_of(const Symbols& symbols, ir::Value ticket);

}  // namespace sublet::detail
