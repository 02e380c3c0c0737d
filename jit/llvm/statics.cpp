#include "jit/llvm/statics.hpp"

#include <atomic>

namespace sublet::detail::jit {
namespace {

/// Those that were made as the library loaded must end, or `std::cout` would not be flushed.
constinit std::atomic<bool> keeps_statics = false;

}  // namespace

void keep_later_statics() { keeps_statics = true; }

// libsublet.so is linked with --wrap=__cxa_atexit. In the tests of single layers, these go unused.
extern "C" {
[[gnu::weak]] int __real___cxa_atexit(void (*destroy)(void*), void* object, void* library);

int __wrap___cxa_atexit(void (*destroy)(void*), void* object, void* library) {
  return object != nullptr && keeps_statics ? 0 : __real___cxa_atexit(destroy, object, library);
}
}

}  // namespace sublet::detail::jit
