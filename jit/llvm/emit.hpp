// Scheduled IR to LLVM IR. Nothing that is emitted can yield poison.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// NVPTX and AMDGPU agree on these address spaces.
inline constexpr unsigned global_space = 1, shared_space = 3;

/// Adds a function for each entry to `target`. Calls to libdevice and ocml are left as declarations.
void emit_module(const Module& module, TargetInfo::Family family, llvm::Module& target);

/// The 16-bit floating types are held as their bits.
llvm::Type* llvm_type(llvm::LLVMContext& context, Type type);

/// Emits pure operations at a builder's position, with the meanings of `evaluate`.
class ArithmeticEmitter {
 public:
  ArithmeticEmitter(llvm::IRBuilder<>& builder, TargetInfo::Family family, Math math)
      : builder_(builder), family_(family), math_(math) {}

  /// `from` is the type of the first operand.
  llvm::Value* emit(const ir::Op& op, Type from, llvm::ArrayRef<llvm::Value*> operands);

 private:
  llvm::Value* integer(const ir::Op& op, Type from, llvm::Value* a, llvm::Value* b);
  llvm::Value* floating(const ir::Op& op, llvm::Value* a, llvm::Value* b);
  llvm::Value* divide(Opcode code, Type type, llvm::Value* a, llvm::Value* b);
  llvm::Value* convert(Type from, Type to, llvm::Value* value);
  llvm::Value* half_to_float(llvm::Value* half);
  llvm::Value* float_to_half(llvm::Value* value);
  llvm::Value* call(MathFunction function, Type type, llvm::ArrayRef<llvm::Value*> operands);
  llvm::FastMathFlags liberties(const ir::Op& op) const;
  bool converts_halves() const;

  llvm::IRBuilder<>& builder_;
  TargetInfo::Family family_;
  Math math_;
};

}  // namespace sublet::detail::jit
