#pragma once

#include "fuzz/trial.hpp"

namespace fuzz::idioms {

/// Tries one sweep, append, marking, filter, election or scatter, which is often spoiled in some small way.
/// Throws a `Mismatch` if the library is wrong.
Verdict judge(Devices& devices, std::uint64_t seed, int schedules);

}  // namespace fuzz::idioms
