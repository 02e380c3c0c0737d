// The runtime's own kernels. They are PTX, which NVIDIA's driver compiles, so they need no compiler of ours.
#pragma once

#include <map>
#include <mutex>
#include <string>

#include "executable/target_info.hpp"
#include "runtime/gpu/context.hpp"

namespace sublet::detail {

class BuiltinKernels {
 public:
  /// Both must outlive it.
  BuiltinKernels(const GpuContext& gpu, const TargetInfo& target) : gpu_(gpu), target_(target) {}

  bool are_available() const { return gpu_.driver.vendor() == Vendor::nvidia; }
  /// Whether they may start before the kernel ahead of them has ended.
  bool can_overlap() const { return target_.has_dependent_launch && gpu_.driver->launch_configured; }

  /// Loads the entry `name` at the first call. Its PTX has no header, and says `AWAIT_PREDECESSOR` once,
  /// ahead of its first access to memory.
  driver::Function function(const OnGpu& api, std::string_view name, std::string_view ptx);

 private:
  struct Loaded {
    driver::Module module = nullptr;
    driver::Function function = nullptr;
  };

  const GpuContext& gpu_;
  const TargetInfo& target_;
  std::mutex mutex_;
  std::map<std::string, Loaded, std::less<>> loaded_;
};

}  // namespace sublet::detail
