// Tuning records are found by a kernel's digest, so a kernel must keep its digest from release to release.
// Where the tracer has come to record something else for the same source, it records the old form beside the
// new.
#pragma once

#include "ir/builder.hpp"

namespace sublet::detail {

/// A value that the kernel computes as `current`, and that its digest takes for `original`.
ir::Value revise(ir::Builder& b, ir::Value original, FunctionRef<ir::Value()> current);

bool has_revisions(const ir::Function& traced);

enum class Form : std::uint8_t { original, current };

/// Leaves one form of each revision. The original has no `mirror` either.
ir::Function choose_form(const ir::Function& traced, Form form);

}  // namespace sublet::detail
