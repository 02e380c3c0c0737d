#pragma once

#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// Removes the checks that hold for any arguments, numbers the rest for launches to decide, and marks the
/// loops whose bounds a launch can know.
void prove_checks(const Program& program, Lowered& lowered);

}  // namespace sublet::detail
