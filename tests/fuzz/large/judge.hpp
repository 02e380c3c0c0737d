// Runs one large kernel on the interpreter and on a device, and compares them.
#pragma once

#include "fuzz/trial.hpp"

namespace fuzz::large {

/// Throws a `Mismatch` if the library is wrong.
Verdict judge(Devices& devices, std::uint64_t seed, int schedules);

}  // namespace fuzz::large
