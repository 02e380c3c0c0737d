// Translates a module, whose entries are at the device level, to LLVM's IR.
#pragma once

#include <llvm/IR/Module.h>

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// NVPTX and AMDGPU agree on these address spaces.
inline constexpr unsigned global_space = 1, shared_space = 3;

/// Adds a function for each entry to `output`. Calls to libdevice and ocml are left as declarations.
void emit_module(const Module& module, const TargetInfo& target, llvm::Module& output);

}  // namespace sublet::detail::jit
