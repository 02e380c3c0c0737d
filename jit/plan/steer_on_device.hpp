// Lets the device decide the loops and branches around parallel loops that depend on its data.
#pragma once

#include "analysis/symbols.hpp"
#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// Gives each such loop or branch a variable as its flag, and one of two forms:
///
///     branch (get flag) { body }
///     repeat { branch (get flag) { body } else { break } }
///
/// No jump leaves a body, and a round that has cleared its loop's flag does nothing more. The result has only
/// the function and the tests. There is none if nothing depends on the device, or if the host would have to
/// wait all the same, as for the extent of a parallel loop.
std::optional<Lowered> steer_on_device(const Program& program, const Symbols& symbols,
                                       std::span<const PendingTest> tests);

/// The `branch` in either form.
inline const ir::Op& test_of_flag(const ir::Function& function, const ir::Op& steered) {
  return steered.code == Opcode::branch ? steered : function[steered.body().ops.back()];
}

}  // namespace sublet::detail
