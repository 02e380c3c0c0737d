// A vendor's driver, loaded when it is first needed, so that nothing of theirs is needed to link or start.
#pragma once

#include <string>
#include <string_view>
#include <sublet/error.hpp>

#include "runtime/gpu/entry_points.hpp"

namespace sublet::detail {

enum class Vendor : std::uint8_t { nvidia, amd };

/// "cuda" or "hip", as in a device's name.
std::string_view prefix_of(Vendor vendor);

/// The driver found no room on the GPU. The call has had no effect, and may be made again.
struct OutOfMemory : DeviceError {
  using DeviceError::DeviceError;
};

/// The driver has the function, but cannot do that here: under MPS, for example, or on an older GPU.
struct NotSupported : DeviceError {
  using DeviceError::DeviceError;
};

class Driver final : driver::Library {
 public:
  struct Search {
    /// Null if the machine has no GPU of this vendor. A driver is never unloaded.
    const Driver* driver = nullptr;
    std::string why_absent{};
  };
  /// Throws a `DeviceError` if there is a GPU but its driver does not start.
  static Search start(Vendor vendor);

  Vendor vendor() const { return vendor_; }
  int device_count() const { return device_count_; }
  const driver::EntryPoints* operator->() const { return &entries_; }

 private:
  struct OpaqueHandle;
  Driver(Vendor vendor, std::string path, OpaqueHandle* handle);

  Address find(driver::Names names, driver::Need need) const override;
  [[noreturn]] void fail(driver::Names names, driver::Result result) const override;
  bool has_last_error() const override;
  void clear_last_error() const override;
  const char* pick(driver::Names names) const { return vendor_ == Vendor::nvidia ? names.cuda : names.hip; }
  std::string name_of(driver::Result result) const;

  Vendor vendor_;
  std::string path_;
  OpaqueHandle* handle_;
  driver::EntryPoints entries_{*this};
  int device_count_ = 0;
};

}  // namespace sublet::detail
