// Joins a scan with the loops that make its terms and use its sums. It works on lowered code, whose writes
// have their evidence already: a proof that rests on the scan would not recognise the joined loop.
#pragma once

#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// Each is a run of neighbouring loops, one of which is a scan.
using ScanJoins = std::vector<std::vector<ir::Value>>;

ScanJoins find_scan_joins(const Program& program, const Lowered& lowered);

/// `contract_arrays` must follow: a scan works out its terms with no stores, so they must not pass through
/// memory.
void fuse_scans(const ScanJoins& joins, Lowered& lowered);

}  // namespace sublet::detail
