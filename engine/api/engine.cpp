// Offers the compiler to the runtime.
#include "runtime/launch/engine.hpp"

#include "engine/check/backend.hpp"
#include "engine/simulator/backend.hpp"
#include "engine/tune/tune.hpp"
#include "jit/llvm/host_library.hpp"
#include "runtime/device/registry.hpp"

namespace sublet::detail {
namespace {

class CompilingEngine final : public Engine {
 public:
  CompilingEngine() { announce(); }

  KernelRef compiled(DeviceState& device, const Kernel& kernel, Arguments arguments,
                     Occasion occasion) const override {
    return for_arguments(device, tuned(kernel), arguments, occasion);
  }

  std::optional<Device> open(std::string_view name) const override {
    if (name == "check") return open_host_device("check", [] { return make_check_backend(); });
    constexpr std::string_view prefix = "simulator:";
    if (!name.starts_with(prefix)) return std::nullopt;
    return open_host_device(std::string(name),
                            [&] { return make_simulator_backend(name.substr(prefix.size())); });
  }

  std::string processor() const override { return jit::host_description(); }
};

const CompilingEngine engine;

}  // namespace
}  // namespace sublet::detail
