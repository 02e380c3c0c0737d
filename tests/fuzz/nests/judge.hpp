// Runs one nest of loops on the interpreter, and under random schedules on a device, and compares them.
#pragma once

#include "fuzz/trial.hpp"

namespace fuzz::nests {

/// Throws a `Mismatch` if the library is wrong.
Verdict judge(Devices& devices, std::uint64_t seed, int schedules);

}  // namespace fuzz::nests
