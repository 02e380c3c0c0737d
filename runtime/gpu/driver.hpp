// A vendor's driver, loaded when it is first needed, so that nothing of theirs is needed to link or start.
#pragma once

#include <string>
#include <string_view>

#include "runtime/gpu/entry_points.hpp"
#include "runtime/process.hpp"

namespace sublet::detail {

enum class Vendor : std::uint8_t { nvidia, amd };

/// "cuda" or "hip", as in a device's name.
std::string_view prefix_of(Vendor vendor);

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
  const char* pick(driver::Names names) const { return vendor_ == Vendor::nvidia ? names.cuda : names.hip; }
  std::string name_of(driver::Result result) const;

  Vendor vendor_;
  std::string path_;
  OpaqueHandle* handle_;
  driver::EntryPoints entries_{*this};
  int device_count_ = 0;
};

/// One GPU, as its driver knows it.
struct GpuContext {
  const Driver& driver;
  driver::Ordinal ordinal = 0;
  /// Null for HIP, which selects devices by ordinal.
  driver::Context context = nullptr;

  /// The primary context, which the CUDA runtime and its libraries use too.
  static GpuContext primary(const Driver& driver, int index);
  static GpuContext owning(const Driver& driver, driver::Stream stream);
};

/// Makes a GPU current on this thread, and puts back what was current before. All calls go through one.
class OnGpu {
 public:
  explicit OnGpu(const GpuContext& gpu) : driver_(gpu.driver) {
    if (!drivers_usable()) throw_unusable();
    if (gpu.context != nullptr) {
      driver::Context current = nullptr;
      driver_->context_current(&current);
      if (current == gpu.context) return;
      driver_->context_push(gpu.context);
    } else {
      driver_->current_device(&previous_);
      if (previous_ == gpu.ordinal) return;
      driver_->set_device(gpu.ordinal);
    }
    switched_ = true;
  }
  ~OnGpu() {
    if (!switched_) return;
    if (driver_.vendor() == Vendor::nvidia) {
      driver::Context popped = nullptr;
      driver_->context_pop.attempt(&popped);
    } else {
      driver_->set_device.attempt(previous_);
    }
  }
  OnGpu(const OnGpu&) = delete;
  OnGpu& operator=(const OnGpu&) = delete;

  const Driver& operator->() const { return driver_; }

 private:
  const Driver& driver_;
  driver::Ordinal previous_ = 0;
  bool switched_ = false;
};

}  // namespace sublet::detail
