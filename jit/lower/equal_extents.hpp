// Lets loops over different buffers fuse, for the launches in which those have one size.
#pragma once

#include "ir/program.hpp"

namespace sublet::detail {

/// The extents, as the immediates of `extent` operations, that bound the parallel loops in a serial loop with
/// a `break`. That is how a solver iterates, and each of its stages adds its latency to every round.
std::vector<Bits> extents_of_iterated_loops(const ir::Function& function);

/// The same kernel, for launches in which each of the `extents` equals its entry of `equals`. Null unless
/// more of its loops fuse.
std::shared_ptr<const Program> assume_equal_extents(const Program& program, std::span<const Bits> extents,
                                                    std::span<const Bits> equals);

}  // namespace sublet::detail
