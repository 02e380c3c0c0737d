// LLVM makes some tables at first use, and an exit would destroy those before the application's older
// globals, whose destructors may still compile.
#pragma once

namespace sublet::detail::jit {

/// No static object that libsublet.so makes from now on is destroyed. Handlers of `atexit` still run.
void keep_later_statics();

}  // namespace sublet::detail::jit
