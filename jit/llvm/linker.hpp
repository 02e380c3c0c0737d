// lld, in this process.
#pragma once

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// HIP loads only shared objects, and so does a process that has no LLVM.
Image link_shared_object(const Image& object, const TargetInfo& target);

}  // namespace sublet::detail::jit
