// Whether a GPU image is what its module says that the runtime will launch.
#pragma once

#include "jit/codegen/backend.hpp"

namespace sublet::test {

/// Each entry's parameters, block size and shared memory. PTX must also pass ptxas, if that is installed.
void check_image(const detail::Module& module, const detail::TargetInfo& architecture,
                 const detail::jit::Output& output);

/// 4 or 5, from an HSACO's header.
int code_object_version(const detail::Image& image);

}  // namespace sublet::test
