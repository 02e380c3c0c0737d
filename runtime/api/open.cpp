// Finding a device by its name.
#include <fmt/format.h>

#include "executable/cpu_levels.hpp"
#include "runtime/device/registry.hpp"
#include "runtime/host/host_backend.hpp"
#include "runtime/host/threads.hpp"
#include "runtime/launch/engine.hpp"

namespace sublet {
namespace {

using namespace detail;

std::unique_ptr<Backend> make_cpu_backend() {
  const unsigned threads = host_threads();
  const std::string processor =
      Engine::get() ? Engine::get()->processor() : std::string(cpu_levels_here().front().name);
  TargetInfo target = describe_target("cpu");
  target.cores = threads;
  return std::make_unique<HostBackend>(Backend::Properties{
      .description = fmt::format("{} CPU, {} thread{}", processor.substr(0, processor.find_first_of(" ,+")),
                                 threads, threads == 1 ? "" : "s"),
      .identity = fmt::format("{} x{}", processor, threads),
      .target = target,
      .width = threads});
}

}  // namespace

Device Device::open(std::string_view name) {
  if (name == "cpu") return open_host_device("cpu", [] { return make_cpu_backend(); });
  if (const auto gpu = open_gpu_named(name)) return *gpu;
  const Engine* const engine = Engine::get();
  if (const auto device = engine ? engine->open(name) : std::nullopt) return *device;
  throw DeviceError(
      fmt::format("DeviceError: no device is called \"{}\"\n{}", name,
                  engine ? "Use cpu, check, cuda:N, hip:N, or simulator:TARGET, as in simulator:sm_90."
                         : "Use cpu, cuda:N or hip:N. For check and the simulators, link Sublet::sublet, not "
                           "Sublet::runtime."));
}

Device Device::best() {
  if (const auto name = environment("SUBLET_DEVICE")) return open(*name);
  const std::vector<Device> gpus = open_gpus(1);
  return gpus.empty() ? open("cpu") : gpus.front();
}

std::vector<Device> Device::all() {
  std::vector<Device> devices = open_gpus();
  devices.push_back(open("cpu"));
  return devices;
}

}  // namespace sublet
