// The forms of an iterating kernel that hold while some of its buffers have equal sizes.
#pragma once

#include "ir/program.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace sublet::detail {

class SizedKernels {
 public:
  /// The program must outlive it.
  explicit SizedKernels(const Program& program);

  /// A kernel that does the same for these arguments in fewer stages, under the empty schedule. There is none
  /// if `kernel` has another schedule, since that is for its loops as they are.
  std::optional<Kernel> find(DeviceState& device, const KernelRef& kernel, Arguments arguments,
                             Occasion occasion);

 private:
  const Program& program_;
  std::vector<Bits> extents_;
  /// By the first extent that equals each.
  OnceMap<std::vector<Bits>, std::optional<Kernel>> kernels_;
};

}  // namespace sublet::detail
