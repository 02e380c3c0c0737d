// Brings a foreign function from its bitcode into a kernel's module.
#pragma once

#include <llvm/IR/Module.h>

#include "jit/codegen/foreign.hpp"

namespace sublet::detail::jit {

/// Takes only what the function needs, all of it internal, to be inlined, and renamed with the `prefix`.
/// Throws a `CompileError` if it is missing, has another signature, or is not pure.
llvm::Function& link_foreign(const ForeignFunction& function, const ForeignBody& body,
                             TargetInfo::Family family, const std::string& prefix, llvm::Module& module);

/// Whether libdevice or ocml must define it.
inline bool is_of_device_library(const llvm::Function& function) {
  return function.getName().starts_with("__nv_") || function.getName().starts_with("__ocml_");
}

}  // namespace sublet::detail::jit
