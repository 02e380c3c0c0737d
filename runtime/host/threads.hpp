// The threads of the `cpu` device.
#pragma once

#include <span>

#include "executable/executable.hpp"

namespace sublet::detail {

/// As OMP_NUM_THREADS says.
unsigned host_threads();

/// Calls the entry for each block, on OpenMP's threads, and waits for them. The calling thread must have the
/// default floating-point environment.
void run_blocks(HostEntry entry, std::span<const std::uint64_t> slots, std::int64_t blocks);

}  // namespace sublet::detail
