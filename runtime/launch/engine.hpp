// What the runtime asks of the compiler, in a process that has one.
#pragma once

#include "runtime/launch/kernel_state.hpp"

namespace sublet::detail {

class Engine {
 public:
  /// Null if only libsublet-runtime.so is loaded.
  static const Engine* get() { return instance_.load(std::memory_order_acquire); }

  /// What a launch of the kernel runs, if the kernel is compiled in this process. It lives as long.
  virtual KernelRef compiled(DeviceState& device, const Kernel& kernel, Arguments arguments,
                             Occasion occasion) const = 0;
  /// The interpreter or a simulator; nothing for another name.
  virtual std::optional<Device> open(std::string_view name) const = 0;
  /// The CPU's name and features, as they enter tuning records.
  virtual std::string processor() const = 0;

 protected:
  /// The one engine is made when its library is loaded, and has nothing to destroy.
  Engine() = default;
  ~Engine() = default;
  void announce() const { instance_.store(this, std::memory_order_release); }

 private:
  SUBLET_API static inline constinit std::atomic<const Engine*> instance_ = nullptr;
};

}  // namespace sublet::detail
