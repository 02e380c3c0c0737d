// Structured control flow as LLVM's basic blocks. Each function leaves the builder after what it has emitted.
#pragma once

#include <llvm/IR/IRBuilder.h>

namespace sublet::detail::jit {

inline llvm::BasicBlock* append_block(llvm::IRBuilder<>& make, const char* name) {
  return llvm::BasicBlock::Create(make.getContext(), name, make.GetInsertBlock()->getParent());
}

inline void emit_branch(llvm::IRBuilder<>& make, llvm::Value* condition, llvm::function_ref<void()> then,
                        llvm::function_ref<void()> otherwise) {
  llvm::BasicBlock* first = append_block(make, "then");
  llvm::BasicBlock* second = append_block(make, "else");
  llvm::BasicBlock* join = append_block(make, "join");
  make.CreateCondBr(condition, first, second);
  for (const auto& [block, side] : {std::pair{first, then}, std::pair{second, otherwise}}) {
    make.SetInsertPoint(block);
    side();
    make.CreateBr(join);
  }
  make.SetInsertPoint(join);
}

/// At the start of a block that is reached from `computed`, and from `skipped`.
inline llvm::Value* result_or_zero(llvm::IRBuilder<>& make, llvm::Value* result, llvm::BasicBlock* computed,
                                   llvm::BasicBlock* skipped) {
  llvm::PHINode* merged = make.CreatePHI(result->getType(), 2);
  merged->addIncoming(result, computed);
  merged->addIncoming(llvm::Constant::getNullValue(result->getType()), skipped);
  return merged;
}

/// `body` returns its result, or null if it has none. Where the condition fails, that result is zero.
inline llvm::Value* emit_if(llvm::IRBuilder<>& make, llvm::Value* condition,
                            llvm::function_ref<llvm::Value*()> body) {
  if (condition == make.getTrue()) return body();
  llvm::BasicBlock* before = make.GetInsertBlock();
  llvm::BasicBlock* enabled = append_block(make, "enabled");
  llvm::BasicBlock* join = append_block(make, "join");
  make.CreateCondBr(condition, enabled, join);
  make.SetInsertPoint(enabled);
  llvm::Value* result = body();
  llvm::BasicBlock* after = make.GetInsertBlock();
  make.CreateBr(join);
  make.SetInsertPoint(join);
  return result == nullptr ? nullptr : result_or_zero(make, result, after, before);
}

}  // namespace sublet::detail::jit
