// Hands a sketch to the library.
#pragma once

#include "fuzz/small/sketch.hpp"
#include "fuzz/trial.hpp"

namespace fuzz::small {

/// A racy sketch throws `BorrowError`.
sublet::Kernel record(const Sketch& sketch);

Run launch(const sublet::Device& device, const sublet::Kernel& kernel, const Arguments& arguments);

}  // namespace fuzz::small
