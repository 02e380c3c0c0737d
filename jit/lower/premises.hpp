// The code that makes the premises of a proof true, or else keeps the writes that rest on them from
// happening.
#pragma once

#include "analysis/meetings.hpp"
#include "jit/lower/lowered.hpp"

namespace sublet::detail {

struct Ticket {
  ir::Value number;
  /// Whether no other ticket shares its slots; and if not, whether that is for this addition to report.
  ir::Value is_good, failed;
};

/// Emits a lowered `atomic` that adds to a counter of tickets, with its checks.
Ticket lower_ticket(ir::Builder& b, const ir::Op& addition, const Interval& amounts);

/// What the host must find false before a loop starts.
struct ScanLimit {
  Fault::Kind kind;
  ir::Value failed, wanted, available;
};

/// `map` gives the values of `source` in `b`, and `loop` is the outermost one around the writes.
std::vector<ScanLimit> limits_of(ir::Builder& b, const ir::Function& source, std::span<const ir::Value> map,
                                 const ScanPremise& premise, const ir::Op& loop);

}  // namespace sublet::detail
