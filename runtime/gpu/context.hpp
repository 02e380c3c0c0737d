// One GPU as its driver knows it, and the guard through which all calls to it go.
#pragma once

#include <atomic>
#include <memory>
#include <optional>

#include "runtime/gpu/driver.hpp"
#include "runtime/process/process.hpp"

namespace sublet::detail {

class MemoryPool;
class ThreadStacks;

/// A CUDA context or a HIP device, from its first use until the application destroys or resets it. What takes
/// its place is another object. All devices in it share it, and it is never destroyed.
class GpuContext {
 public:
  /// The primary context, which the CUDA runtime and its libraries use too.
  static const GpuContext& primary(const Driver& driver, int index);
  static const GpuContext& owning(const Driver& driver, driver::Stream stream);

  GpuContext(const Driver& owner, driver::Ordinal device, driver::Context context);
  ~GpuContext();

  /// Whether the application has destroyed or reset it. None of its handles or memory may be touched then.
  /// `current` is the calling thread's context, if that is known.
  bool is_destroyed(driver::Context current = nullptr) const {
    if (destroyed_.load(std::memory_order_relaxed)) return true;
    if (id_ && (retained_.load(std::memory_order_relaxed) || current == handle) && drivers_usable()) {
      unsigned long long id = 0;
      if (driver->context_id.value(handle, &id) == driver::success && id == *id_) return false;
    }
    return witness_is_gone();
  }
  bool is_usable() const { return drivers_usable() && !is_destroyed(); }
  /// Throws the `DeviceError` that says why it is not usable.
  [[noreturn]] void refuse() const;

  /// Waits for all that has been queued in any of its streams.
  void wait_for_all_streams() const;

  MemoryPool& pool() const { return *pool_; }
  ThreadStacks& stacks() const { return *stacks_; }

  const Driver& driver;
  const driver::Ordinal ordinal;
  /// Null for HIP, which selects devices by ordinal.
  const driver::Context handle;

 private:
  static GpuContext& find_or_add(const Driver& driver, driver::Ordinal ordinal, driver::Context handle);
  bool witness_is_gone() const;

  /// An allocation that ends with the context. Asking about it is safe when the handle may dangle.
  std::byte* witness_ = nullptr;
  std::uint64_t witness_id_ = 0;
  /// Quicker to ask for, from CUDA 12 on, but only of a handle that is retained or current.
  std::optional<unsigned long long> id_;
  std::atomic<bool> retained_ = false;
  mutable std::atomic<bool> destroyed_ = false;
  std::unique_ptr<MemoryPool> pool_;
  std::unique_ptr<ThreadStacks> stacks_;
};

/// Makes a GPU current on this thread, and puts back what was current before.
class OnGpu {
 public:
  /// While the application captures any stream, the driver fails both its capture and a call that waits or
  /// allocates, unless the calling thread has declared such calls safe. Launches need no declaration.
  enum class Calls : std::uint8_t { any, launches };

  // Inlined, so that a launch pays for none of what it does not need.
  [[gnu::always_inline]] explicit OnGpu(const GpuContext& gpu, Calls calls = Calls::any)
      : driver_(gpu.driver) {
    if (!drivers_usable()) throw_unusable();
    driver::Context current = nullptr;
    if (gpu.handle != nullptr) driver_->context_current(&current);
    if (gpu.is_destroyed(current)) gpu.refuse();
    if (gpu.handle != nullptr) {
      switched_ = current != gpu.handle;
      if (switched_) driver_->context_push(gpu.handle);
    } else {
      driver_->current_device(&previous_);
      switched_ = previous_ != gpu.ordinal;
      if (switched_) driver_->set_device(gpu.ordinal);
    }
    relaxed_ = calls == Calls::any && driver_->exchange_capture_mode &&
               driver_->exchange_capture_mode.attempt(&capture_mode_) == driver::success;
  }
  [[gnu::always_inline]] ~OnGpu() {
    if (relaxed_) driver_->exchange_capture_mode.attempt(&capture_mode_);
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
  Vendor vendor() const { return driver_.vendor(); }

 private:
  const Driver& driver_;
  driver::Ordinal previous_ = 0;
  int capture_mode_ = driver::capture_relaxed;
  bool switched_ = false, relaxed_ = false;
};

}  // namespace sublet::detail
