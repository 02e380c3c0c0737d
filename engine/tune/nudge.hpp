// How much rounding may change a result depends on the terms that went into it, which a sum near zero does
// not show. Running the kernel with all its terms nudged one way does.
#pragma once

#include <sublet/kernel.hpp>

#include "support/scalar.hpp"

namespace sublet::detail::tune {

/// How far two right results of a type may differ, as a share of the largest; 0 for an integer.
double tolerance_of(Type type);

/// The kernel, with each term of each floating sum raised by about its magnitude times its type's tolerance.
/// Every sum then grows by that share of the sum of its terms' magnitudes.
Kernel with_nudged_terms(const Kernel& kernel);

}  // namespace sublet::detail::tune
