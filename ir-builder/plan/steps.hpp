#pragma once

#include "plan/parts.hpp"

namespace sublet::detail {

/// Runs the host's program with no launches, up to its first wait, so that a test or a limit that must
/// fail does so before anything has changed.
void rehearse(const Plan::Parts& parts, Registers registers, Lists& lists);

/// The number of rounds of an axis.
std::uint64_t trip_count(const AxisRegisters& axis, Registers registers);

}  // namespace sublet::detail
