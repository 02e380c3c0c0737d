// One GPU kernel for several launches that are independent: each has a range of its blocks.
#pragma once

#include "jit/schedule/module.hpp"

namespace sublet::detail {

/// Whether a module is one entry that needs nothing but its arguments, and whose threads meet at no barrier.
bool can_join(const Module& module);

/// How many of these modules, from the first, fit in one kernel.
std::size_t count_joinable(std::span<const Module* const> modules);

/// The code of each module stays as it is, and so do its results. If several can fault, the fault of the
/// first among them is reported.
///
/// In the result, a `parameter` indexes the memories of all the modules' entries, one after another. The
/// registers begin with each entry's number of blocks and then its arguments, entry after entry.
Module join_entries(std::span<const Module* const> modules);

/// Whether `join_entries` has made it.
bool is_joined(const Entry& entry);

}  // namespace sublet::detail
