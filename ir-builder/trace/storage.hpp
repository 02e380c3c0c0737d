#pragma once

#include "trace/tracer.hpp"

namespace sublet::detail {

/// What a variable or a PerItem holds now; any other value is itself.
ir::Value current_value(Tracer& t, ir::Value value);

/// Records an access, after checking that this place in the kernel may make it.
ir::Value record_access(Tracer& t, ir::Op op);

/// Adds what a parallel loop has fed to the reducers, now that it has ended.
void collect_reducers(Tracer& t, const Tracer::Scope& loop);

}  // namespace sublet::detail
