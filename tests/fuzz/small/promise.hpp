// Recognises kernels that docs/borrows.md promises to accept.
#pragma once

#include "fuzz/small/sketch.hpp"

namespace fuzz::small {

/// Whether each write pins its loops, all other accesses to its field are to the same element, and the lists
/// that it goes through are sound. The library accepts more than that.
bool is_promised(const Sketch& sketch);

}  // namespace fuzz::small
