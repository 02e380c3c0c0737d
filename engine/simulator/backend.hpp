// The `simulator` devices, which run a GPU's schedules in the host's memory.
#pragma once

#include "engine/check/backend.hpp"

namespace sublet::detail {

/// Throws a `DeviceError` unless `target` names a GPU's architecture.
std::unique_ptr<IrBackend> make_simulator_backend(std::string_view target);

}  // namespace sublet::detail
