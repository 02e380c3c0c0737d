// Finding and opening devices, and the public calls on them.
#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <map>
#include <sublet/device.hpp>

#include "runtime/data/parts.hpp"
#include "runtime/device_state.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/host/backends.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/recording.hpp"
#include "support/floating_environment.hpp"

namespace sublet {
namespace detail {
namespace {

constexpr Vendor vendors[] = {Vendor::nvidia, Vendor::amd};

class Registry {
 public:
  static Registry& instance() {
    static auto& registry = *new Registry;
    return registry;
  }

  /// The device that is known by `key`, which `make` starts if need be.
  Device open(const std::string& key, const std::string& name, FunctionRef<std::unique_ptr<Backend>()> make) {
    const std::scoped_lock lock(mutex_);
    auto found = devices_.find(key);
    if (found == devices_.end()) {
      found = devices_.emplace(key, std::make_unique<DeviceState>(name, make())).first;
      // Handlers run in reverse, so this one comes before any that the driver has registered by now.
      if (found->second->gpu() != nullptr) std::atexit([] { instance().finish(); });
    }
    return found->second->handle();
  }

 private:
  /// Lets pending work end and print, and keeps the destructors of globals away from the drivers.
  void finish() noexcept {
    if (!drivers_usable()) return;
    const std::scoped_lock lock(mutex_);
    for (const auto& entry : devices_) {
      DeviceState& device = *entry.second;
      if (device.gpu() == nullptr) continue;
      quietly([&] {
        device.retire(device.backend().now());
        device.gpu()->uploads().synchronize();
      });
    }
    process_phase = Phase::exiting;
  }

  std::mutex mutex_;
  std::map<std::string, std::unique_ptr<DeviceState>> devices_;
};

void prepare_to_open() {
  watch_for_forks();
  refuse_forked_child();
}

std::string name_of(Vendor vendor, int index) { return fmt::format("{}:{}", prefix_of(vendor), index); }

const Driver& require_driver(Vendor vendor, std::string_view wanted) {
  const Driver::Search search = Driver::start(vendor);
  if (search.driver == nullptr) {
    throw DeviceError(fmt::format("DeviceError: cannot open {}: {}", wanted, search.why_absent));
  }
  return *search.driver;
}

Device open_gpu(Vendor vendor, int index) {
  const std::string name = name_of(vendor, index);
  const Driver& driver = require_driver(vendor, name);
  if (index >= driver.device_count()) {
    throw DeviceError(fmt::format("DeviceError: cannot open {}: there is no such device, and the last is {}",
                                  name, name_of(vendor, driver.device_count() - 1)));
  }
  // After a reset the context is another, and so is the device.
  const GpuContext& context = GpuContext::primary(driver, index);
  return Registry::instance().open(fmt::format("{}", fmt::ptr(&context)), name,
                                   [&] { return std::make_unique<Gpu>(context, std::nullopt); });
}

/// The N of "cuda:N", or 0 for "cuda".
std::optional<int> index_in(std::string_view name, Vendor vendor) {
  if (!name.starts_with(prefix_of(vendor))) return std::nullopt;
  name.remove_prefix(prefix_of(vendor).size());
  if (name.empty()) return 0;
  int index = -1;
  const char* const last = name.data() + name.size();
  const auto [end, error] = std::from_chars(name.data() + 1, last, index);
  if (name.front() != ':' || error != std::errc() || end != last || index < 0) return std::nullopt;
  return index;
}

Device wrap_stream(Vendor vendor, driver::Stream stream) {
  prepare_to_open();
  // The same stream, under the one name that every ROCm knows.
  if (vendor == Vendor::amd && driver::number_of(stream) == driver::legacy_stream) stream = nullptr;
  const GpuContext& context = GpuContext::owning(require_driver(vendor, "the stream's device"), stream);
  const std::string name = name_of(vendor, context.ordinal);
  const std::string key = fmt::format("{} {}", fmt::ptr(&context), fmt::ptr(stream));
  return Registry::instance().open(key, name, [&] { return std::make_unique<Gpu>(context, stream); });
}

driver::Stream stream_of(const DeviceState& device, Vendor vendor) {
  Gpu* gpu = device.gpu();
  return gpu != nullptr && gpu->context().driver.vendor() == vendor ? gpu->compute().share() : nullptr;
}

}  // namespace
}  // namespace detail

using detail::Driver;
using detail::Vendor;

Device Device::open(std::string_view name) {
  detail::prepare_to_open();
  auto& registry = detail::Registry::instance();
  if (name == "cpu") return registry.open("cpu", "cpu", [] { return detail::make_cpu_backend(); });
  if (name == "check") return registry.open("check", "check", [] { return detail::make_check_backend(); });
  for (const Vendor vendor : detail::vendors) {
    if (const auto index = detail::index_in(name, vendor)) return detail::open_gpu(vendor, *index);
  }
  throw DeviceError(
      fmt::format("DeviceError: no device is called \"{}\"\nUse cpu, check, cuda:N or hip:N.", name));
}

Device Device::best() {
  if (const char* name = std::getenv("SUBLET_DEVICE"); name != nullptr && *name != '\0') return open(name);
  detail::prepare_to_open();
  for (const Vendor vendor : detail::vendors) {
    if (Driver::start(vendor).driver != nullptr) return detail::open_gpu(vendor, 0);
  }
  return open("cpu");
}

std::vector<Device> Device::all() {
  detail::prepare_to_open();
  std::vector<Device> devices;
  for (const Vendor vendor : detail::vendors) {
    const Driver* driver = Driver::start(vendor).driver;
    for (int index = 0; driver != nullptr && index < driver->device_count(); ++index) {
      devices.push_back(detail::open_gpu(vendor, index));
    }
  }
  devices.push_back(open("cpu"));
  return devices;
}

Device Device::wrap(CUstream_st* stream) {
  return detail::wrap_stream(Vendor::nvidia, reinterpret_cast<detail::driver::Stream>(stream));
}

Device Device::wrap(ihipStream_t* stream) {
  return detail::wrap_stream(Vendor::amd, reinterpret_cast<detail::driver::Stream>(stream));
}

const std::string& Device::name() const { return state_->name(); }

const std::string& Device::description() const { return state_->backend().properties().description; }

CUstream_st* Device::cuda_stream() const {
  return reinterpret_cast<CUstream_st*>(detail::stream_of(*state_, Vendor::nvidia));
}

ihipStream_t* Device::hip_stream() const {
  return reinterpret_cast<ihipStream_t*>(detail::stream_of(*state_, Vendor::amd));
}

void Device::launch_list(const Kernel& kernel, detail::Arguments arguments) const {
  const detail::DefaultFloatingEnvironment environment;
  detail::refuse_forked_child();
  if (detail::Recording* recording = detail::Recording::in_progress(*state_)) {
    recording->add(kernel, arguments);
  } else {
    detail::launch(*state_, kernel, arguments);
  }
}

void Device::launch(const Graph& graph) const {
  const detail::DefaultFloatingEnvironment environment;
  detail::refuse_forked_child();
  if (!graph.recording_) throw ArgumentError("ArgumentError: the graph has been moved from");
  if (detail::Recording* recording = detail::Recording::in_progress(*state_)) {
    recording->add(*graph.recording_);
  } else {
    graph.recording_->replay(*state_);
  }
}

Graph Device::record_body(detail::FunctionRef<void()> body) const {
  detail::refuse_forked_child();
  return Graph(std::make_shared<detail::Recording>(*state_, body));
}

void Device::sync() const { state_->sync(); }

void Device::check() const {
  detail::refuse_forked_child();
  state_->check();
}

void Device::prefetch_part(const detail::Part& part) const {
  detail::refuse_forked_child();
  detail::prefetch(part, *state_);
}

void Device::set_memory_budget(std::size_t bytes) const {
  detail::refuse_forked_child();
  if (state_->gpu() != nullptr) state_->residents().set_budget(bytes);
}

Stats Device::stats() const { return state_->stats(); }

}  // namespace sublet
