// The public calls on a device that need the compiler.
#include <fmt/format.h>

#include "engine/check/backend.hpp"
#include "engine/kernel/cpu.hpp"
#include "engine/simulator/backend.hpp"
#include "engine/tune/tune.hpp"
#include "runtime/device/registry.hpp"
#include "runtime/graph/recording.hpp"
#include "support/floating_environment.hpp"

namespace sublet {

Device Device::open(std::string_view name) {
  if (name == "cpu") return detail::open_host_device("cpu", [] { return detail::make_cpu_backend(); });
  if (name == "check") return detail::open_host_device("check", [] { return detail::make_check_backend(); });
  if (constexpr std::string_view prefix = "simulator:"; name.starts_with(prefix)) {
    return detail::open_host_device(
        std::string(name), [&] { return detail::make_simulator_backend(name.substr(prefix.size())); });
  }
  if (const auto gpu = detail::open_gpu_named(name)) return *gpu;
  throw DeviceError(
      fmt::format("DeviceError: no device is called \"{}\"\nUse cpu, check, cuda:N, hip:N, or "
                  "simulator:TARGET, as in simulator:sm_90.",
                  name));
}

Device Device::best() {
  if (const auto name = detail::environment("SUBLET_DEVICE")) return open(*name);
  const std::vector<Device> gpus = detail::open_gpus(1);
  return gpus.empty() ? open("cpu") : gpus.front();
}

std::vector<Device> Device::all() {
  std::vector<Device> devices = detail::open_gpus();
  devices.push_back(open("cpu"));
  return devices;
}

void Device::launch_list(const Kernel& kernel, detail::Arguments arguments) const {
  detail::refuse_forked_child();
  const detail::DefaultFloatingEnvironment environment;
  if (detail::Recording* recording = detail::Recording::in_progress(*state_)) {
    recording->add(
        detail::for_arguments(*state_, detail::tuned(kernel), arguments, detail::Occasion::recording),
        arguments);
  } else {
    detail::launch(*state_, detail::for_arguments(*state_, detail::tuned(kernel), arguments), arguments);
  }
}

}  // namespace sublet
