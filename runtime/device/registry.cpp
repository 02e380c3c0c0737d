#include "runtime/device/registry.hpp"

#include <fmt/format.h>

#include <charconv>
#include <cstdlib>
#include <map>

#include "runtime/gpu/gpu.hpp"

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

Device open_host_device(const std::string& name, FunctionRef<std::unique_ptr<Backend>()> make) {
  prepare_to_open();
  return Registry::instance().open(name, name, make);
}

std::optional<Device> open_gpu_named(std::string_view name) {
  prepare_to_open();
  for (const Vendor vendor : vendors) {
    if (const auto index = index_in(name, vendor)) return open_gpu(vendor, *index);
  }
  return std::nullopt;
}

std::vector<Device> open_gpus(std::size_t most) {
  prepare_to_open();
  std::vector<Device> devices;
  for (const Vendor vendor : vendors) {
    const Driver* driver = devices.size() < most ? Driver::start(vendor).driver : nullptr;
    for (int index = 0; driver != nullptr && index < driver->device_count() && devices.size() < most; ++index)
      devices.push_back(open_gpu(vendor, index));
  }
  return devices;
}

}  // namespace detail

using detail::Vendor;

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

void Device::sync() const { state_->sync(); }

void Device::check() const {
  detail::refuse_forked_child();
  state_->check();
}

Stats Device::stats() const { return state_->stats(); }

}  // namespace sublet
