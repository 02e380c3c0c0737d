// The threads of the `cpu` device.
#pragma once

#include <span>

#include "jit/jit.hpp"

namespace sublet::detail {

/// Calls the entry for each block, on OpenMP's threads, and waits for them. The calling thread must have the
/// default floating-point environment.
void run_blocks(jit::HostLibrary::EntryPoint entry, std::span<const std::uint64_t> slots,
                std::int64_t blocks);

}  // namespace sublet::detail
