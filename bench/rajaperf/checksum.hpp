#pragma once

#include <span>

#include "rajaperf/array.hpp"

namespace sublet::bench {

/// One array's share of the suite's checksum. The number of threads does not affect it.
template <class T>
long double checksum_of(std::span<const T> values, Role role);

}  // namespace sublet::bench
