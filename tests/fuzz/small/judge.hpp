// Holds what the library does with a small kernel against what the model says.
#pragma once

#include "fuzz/small/sketch.hpp"
#include "fuzz/trial.hpp"

namespace fuzz::small {

/// Runs it on the interpreter, fused and not, and on the device under each schedule. Throws a `Mismatch` if
/// the library is wrong.
Verdict judge(Devices& devices, const Sketch& sketch, const std::vector<sublet::Schedule>& schedules);
Verdict judge(Devices& devices, std::uint64_t seed, int schedules);

}  // namespace fuzz::small
