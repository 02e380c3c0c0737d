// Changes to an optimised module that only NVIDIA's assembler needs.
#pragma once

#include <llvm/IR/Module.h>

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// Must follow the optimiser, which would not keep accesses through `noalias` pointers behind a wait.
void finish_for_ptx(const Module& module, const TargetInfo& target, llvm::Module& code);

}  // namespace sublet::detail::jit
