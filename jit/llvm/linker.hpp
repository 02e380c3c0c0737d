// lld, in this process.
#pragma once

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// HIP loads shared objects only, and lld reads and writes only files.
Image link_code_object(const Image& object, const TargetInfo& target);

}  // namespace sublet::detail::jit
