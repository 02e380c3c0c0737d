#include "runtime/api/resolve.hpp"

#include "runtime/launch/engine.hpp"

namespace sublet::detail {

KernelRef resolve(DeviceState& device, const Kernel& kernel, Arguments arguments, Occasion occasion) {
  return Engine::get()->compiled(device, kernel, arguments, occasion);
}

}  // namespace sublet::detail
