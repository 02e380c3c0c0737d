// Vectorises an outer loop for the CPU. LLVM's own vectoriser takes only innermost loops.
#pragma once

#include "analysis/affine.hpp"
#include "jit/llvm/arithmetic.hpp"

namespace sublet::detail::jit {

/// Emits the body of a `Rounds::lockstep` loop once, with a lane of a vector for each round. `forms` are the
/// function's `affine_forms`. `outer` gives the leaves, and the values from before the loop.
void emit_lockstep_loop(llvm::IRBuilder<>& builder, ArithmeticEmitter& arithmetic,
                        const ir::Function& function, std::span<const Affine> forms, const ir::Op& loop,
                        llvm::function_ref<llvm::Value*(ir::Value)> outer);

}  // namespace sublet::detail::jit
