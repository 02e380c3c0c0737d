// The IR's pure operations as LLVM's instructions. None of them can yield poison.
#pragma once

#include <llvm/IR/IRBuilder.h>

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// The 16-bit floating types are held as their bits.
llvm::Type* llvm_type(llvm::LLVMContext& context, Type type);

/// In memory, a bool is a byte.
inline llvm::Type* stored_type(llvm::LLVMContext& context, Type type) {
  return llvm_type(context, type == Type::boolean ? Type::u8 : type);
}

/// Emits pure operations at a builder's position, with the meanings of `evaluate`.
class ArithmeticEmitter {
 public:
  ArithmeticEmitter(llvm::IRBuilder<>& builder, const TargetInfo& target, Math math)
      : builder_(builder), target_(target), family_(target.family), math_(math) {}

  /// `from` is the type of the first operand. On the CPU, the operands may all be vectors of one length.
  llvm::Value* emit(const ir::Op& op, Type from, llvm::ArrayRef<llvm::Value*> operands);

 private:
  llvm::Value* integer(const ir::Op& op, Type from, llvm::Value* a, llvm::Value* b);
  llvm::Value* floating(const ir::Op& op, llvm::Value* a, llvm::Value* b);
  llvm::Value* divide(Opcode code, Type type, llvm::Value* a, llvm::Value* b);
  llvm::Value* reciprocal_root(Type type, llvm::Value* x);
  llvm::Value* convert(Type from, Type to, llvm::Value* value);
  llvm::Value* half_to_float(llvm::Value* half);
  llvm::Value* float_to_half(llvm::Value* value);
  llvm::Value* call(MathFunction function, Type type, llvm::ArrayRef<llvm::Value*> operands);
  /// A vector if `model` is one.
  llvm::Type* type_like(const llvm::Value* model, Type type) const;
  llvm::FastMathFlags liberties(const ir::Op& op) const;

  llvm::IRBuilder<>& builder_;
  const TargetInfo& target_;
  TargetInfo::Family family_;
  Math math_;
};

}  // namespace sublet::detail::jit
