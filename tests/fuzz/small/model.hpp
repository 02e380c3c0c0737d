// Runs a sketch in plain C++, one item after another.
#pragma once

#include "fuzz/small/evaluate.hpp"
#include "fuzz/trial.hpp"

namespace fuzz::small {

/// What a launch would do if nothing stopped it.
struct Truth {
  bool races = false;
  /// An access is out of bounds, or a step is 0.
  bool faults = false;
  /// A view is malformed, which is a fault if the kernel uses it.
  bool may_fault = false;
  bool past_limit = false;
  /// If so, the model has given up and the rest means nothing.
  bool too_long = false;
  Outputs outputs{};
};

Truth run_model(const Sketch& sketch, Rounding rounding);

}  // namespace fuzz::small
