// NVIDIA's assembler, for code that is made where there is no driver.
#pragma once

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// The cubin of some PTX. Nothing, if the CUDA toolkit is not installed or does not know the architecture.
std::optional<Image> run_ptxas(std::string_view ptx, const std::string& architecture);

}  // namespace sublet::detail::jit
