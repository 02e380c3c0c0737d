#include "runtime/gpu/driver.hpp"

#include <dlfcn.h>
#include <fmt/format.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "support/warning.hpp"

namespace sublet::detail {
namespace {

struct Whereabouts {
  std::string_view title;
  const char* variable;
  /// Exists if the kernel has a driver for such a GPU.
  const char* device_file;
  /// The library's file name, up to its version or a packager's suffix.
  std::string_view stem;
  std::vector<std::string> paths;
};

Whereabouts whereabouts_of(Vendor vendor) {
  if (vendor == Vendor::nvidia)
    return {"CUDA driver", "SUBLET_CUDA_DRIVER", "/dev/nvidiactl", "libcuda", {"libcuda.so.1"}};
  Whereabouts hip{"HIP runtime", "SUBLET_HIP_DRIVER", "/dev/kfd", "libamdhip64", {}};
  const char* root = std::getenv("ROCM_PATH");
  for (const std::string& folder :
       {std::string(), fmt::format("{}/lib/", root != nullptr ? root : "/opt/rocm")}) {
    for (const int major : {7, 6, 5}) hip.paths.push_back(fmt::format("{}libamdhip64.so.{}", folder, major));
  }
  return hip;
}

/// The copy that the application has loaded, if any. Its streams and memory would mean nothing to another.
std::optional<std::string> loaded_library(std::string_view stem) {
  struct Query {
    std::string_view stem;
    const char* found = nullptr;
  } query{stem};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t, void* data) {
        Query& wanted = *static_cast<Query*>(data);
        std::string_view name = library->dlpi_name;
        name.remove_prefix(name.rfind('/') + 1);
        if (name.substr(0, name.find_first_of(".-")) != wanted.stem) return 0;
        wanted.found = library->dlpi_name;
        return 1;
      },
      &query);
  return query.found != nullptr ? std::optional<std::string>(query.found) : std::nullopt;
}

bool means_no_gpu(Vendor vendor, driver::Result result) {
  // ROCm 5 calls it an invalid device.
  return result == driver::no_device ||
         result == (vendor == Vendor::nvidia ? driver::cuda::stub_library : driver::invalid_device);
}

}  // namespace

std::string_view prefix_of(Vendor vendor) { return vendor == Vendor::nvidia ? "cuda" : "hip"; }

Driver::Search Driver::start(Vendor vendor) {
  static constinit std::mutex mutex;
  static constinit std::array<const Driver*, 2> started{};
  const std::scoped_lock lock(mutex);
  const Driver*& known = started.at(static_cast<std::size_t>(vendor));
  if (known != nullptr) return {known};

  Whereabouts where = whereabouts_of(vendor);
  const char* setting = std::getenv(where.variable);
  const bool named = setting != nullptr && *setting != '\0';
  if (named) {
    where.paths = {setting};
  } else if (const auto loaded = loaded_library(where.stem)) {
    where.paths = {*loaded};
  }

  std::string tried;
  for (const std::string& path : where.paths) {
    auto* handle = static_cast<OpaqueHandle*>(dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL));
    if (handle == nullptr) {
      tried += fmt::format("\n  {}", dlerror());
      continue;
    }
    std::unique_ptr<Driver> loaded(new Driver(vendor, path, handle));
    driver::Result result = loaded->entries_.init.attempt(0);
    if (result == driver::success) result = loaded->entries_.device_count.attempt(&loaded->device_count_);
    if (result == driver::success && loaded->device_count_ > 0) {
      known = loaded.release();
      return {known};
    }
    if (result == driver::success || means_no_gpu(vendor, result)) {
      return {nullptr, fmt::format("the {} ({}) finds no device", where.title, path)};
    }
    throw DeviceError(
        fmt::format("DeviceError: the {} ({}) fails to start: {}\nRepair the driver, or set "
                    "SUBLET_DEVICE=cpu to do without.",
                    where.title, path, loaded->name_of(result)));
  }

  std::string why = fmt::format("the {} cannot be loaded. Tried:{}\nInstall it, or name its library in {}.",
                                where.title, tried, where.variable);
  if (named || access(where.device_file, F_OK) == 0) warn_once(where.variable, why);
  return {nullptr, std::move(why)};
}

Driver::Driver(Vendor vendor, std::string path, OpaqueHandle* handle)
    : vendor_(vendor), path_(std::move(path)), handle_(handle) {}

driver::Library::Address Driver::find(driver::Names names, driver::Need need) const {
  const char* name = pick(names);
  if (name == nullptr) return nullptr;
  const auto address = reinterpret_cast<Address>(dlsym(handle_, name));
  if (address == nullptr && need == driver::Need::required) {
    throw DeviceError(
        fmt::format("DeviceError: {} has no function {}.\nSublet needs a driver for CUDA 11.4 or later, or "
                    "ROCm 5 or later.",
                    path_, name));
  }
  return address;
}

std::string Driver::name_of(driver::Result result) const {
  const char* name = nullptr;
  if (vendor_ == Vendor::nvidia) {
    entries_.cuda_error_name.attempt(result, &name);
  } else {
    name = entries_.hip_error_name.value(result);
  }
  return fmt::format("{} ({})", name != nullptr ? name : "an unknown error", result);
}

void Driver::fail(driver::Names names, driver::Result result) const {
  const std::string message =
      fmt::format("DeviceError: {} in {} failed with {}", pick(names), path_, name_of(result));
  if (result == driver::out_of_memory)
    throw OutOfMemory(message + "\nFree some of the GPU's memory, and try again.");
  if (result == driver::not_supported) throw NotSupported(message);
  throw DeviceError(message);
}

bool Driver::has_last_error() const {
  return vendor_ == Vendor::amd && entries_.peek_last_error.value() != driver::success;
}

void Driver::clear_last_error() const {
  if (vendor_ == Vendor::amd) entries_.take_last_error.value();
}

}  // namespace sublet::detail
