// Code for the CPU that was linked ahead of time, so that the system's loader can take it.
#pragma once

#include "runtime/backend/backend.hpp"

namespace sublet::detail {

/// The variant's image is a shared object. Throws a `DeviceError`.
std::unique_ptr<Code> load_shared_object(const Signature& kernel, const Variant& variant);

}  // namespace sublet::detail
