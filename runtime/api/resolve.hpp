#pragma once

#include "runtime/launch/kernel_state.hpp"

namespace sublet::detail {

/// What a launch of the kernel runs: a library's code, or else the compiler's. It lives as long as the
/// kernel.
KernelRef resolve(DeviceState& device, const Kernel& kernel, Arguments arguments, Occasion occasion);

/// As `Device::launch`: it runs the kernel, unless this thread is recording a graph on the device.
void launch_or_record(DeviceState& device, const Kernel& kernel, Arguments arguments);

}  // namespace sublet::detail
