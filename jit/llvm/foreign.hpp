// Calls of foreign functions. Each goes to a function of the module that takes and returns 64-bit words, and
// which is marked pure, so that LLVM merges the calls for the words of one result before it inlines them.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "jit/codegen/foreign.hpp"

namespace sublet::detail::jit {

/// Adds those functions. It must come before `emit_foreign_call`. Throws a `CompileError`.
void define_foreign_functions(const ForeignFunctions& functions, std::span<const ForeignBody> bodies,
                              TargetInfo::Family family, llvm::Module& module);

llvm::Value* emit_foreign_call(llvm::IRBuilder<>& builder, const ir::Op& call,
                               llvm::ArrayRef<llvm::Value*> operands);

}  // namespace sublet::detail::jit
