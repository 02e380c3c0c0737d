// The open devices. Each is started once, and never closed.
#pragma once

#include <vector>

#include "runtime/device/device_state.hpp"

namespace sublet::detail {

/// The device of this name, which `make` starts if need be.
Device open_host_device(const std::string& name, FunctionRef<std::unique_ptr<Backend>()> make);
/// Nothing, unless the name has the form "cuda:N" or "hip:N".
std::optional<Device> open_gpu_named(std::string_view name);
/// NVIDIA's first.
std::vector<Device> open_gpus(std::size_t most = SIZE_MAX);

}  // namespace sublet::detail
