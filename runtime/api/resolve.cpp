#include "runtime/api/resolve.hpp"

#include "runtime/launch/engine.hpp"
#include "runtime/library/library_kernel.hpp"

namespace sublet::detail {

KernelRef resolve(DeviceState& device, const Kernel& kernel, Arguments arguments, Occasion occasion) {
  const Engine* const engine = Engine::get();
  if (LibraryKernel* saved = LibraryKernel::of(kernel)) {
    const Schedule* fixed = Definition::schedule_of(kernel);
    // With no compiler, the kernel goes on to say what its file lacks.
    if (engine == nullptr || saved->serves(device, fixed, arguments, occasion))
      return saved->under(fixed, arguments, occasion);
  }
  return engine->compiled(device, kernel, arguments, occasion);
}

}  // namespace sublet::detail
