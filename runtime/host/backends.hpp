// The back ends that work in the host's memory.
#pragma once

#include <memory>

#include "runtime/backend.hpp"

namespace sublet::detail {

/// Compiled code, with a launch's blocks spread over OpenMP's threads.
std::unique_ptr<Backend> make_cpu_backend();
/// The race-detecting interpreter.
std::unique_ptr<Backend> make_check_backend();

}  // namespace sublet::detail
