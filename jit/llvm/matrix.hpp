// The operations that drive matrix units, as LLVM IR. One with several results gives a struct or a vector.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "ir/matrix_instructions.hpp"
#include "jit/codegen/ptx_assembly.hpp"
#include "jit/llvm/arithmetic.hpp"
#include "jit/model/matrix_units.hpp"

namespace sublet::detail::jit {

inline llvm::Value* emit_assembly(llvm::IRBuilder<>& make, Assembly assembly, const ir::Function& function,
                                  llvm::ArrayRef<llvm::Value*> inputs) {
  std::string constraints;
  std::vector<llvm::Type*> results, parameters;
  for (const Type type : assembly.results) {
    constraints += {'=', constraint_for(type), ','};
    results.push_back(llvm_type(make.getContext(), type));
  }
  const std::size_t free = inputs.size() - (assembly.is_in_place ? results.size() : 0);
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    constraints += (k < free ? std::string{constraint_for(function[assembly.inputs[k]].type)}
                             : std::to_string(k - free)) +
                   ',';
    parameters.push_back(inputs[k]->getType());
  }
  assembly.is_pure ? constraints.pop_back() : void(constraints += "~{memory}");
  std::ranges::replace(assembly.text, '%', '$');
  llvm::Type* result = results.empty()       ? make.getVoidTy()
                       : results.size() == 1 ? results[0]
                                             : llvm::StructType::get(make.getContext(), results);
  llvm::CallInst* call =
      make.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(result, parameters, false), assembly.text,
                                           constraints, !assembly.is_pure),
                      inputs);
  assembly.is_pure ? call->setDoesNotAccessMemory() : call->setConvergent();
  // Without these, no stores on either side of it would be joined.
  call->setDoesNotThrow();
  if (assembly.is_pure) call->addFnAttr(llvm::Attribute::WillReturn);
  return call;
}

inline llvm::Value* emit_amd_product(llvm::IRBuilder<>& make, const ir::Op& op,
                                     llvm::ArrayRef<llvm::Value*> operands) {
  const ir::Product product = ir::Product::of(op);
  const MatrixUnit& unit = matrix_units()[product.unit];
  const auto vector_of = [&](llvm::ArrayRef<llvm::Value*> parts) {
    llvm::Value* all = llvm::PoisonValue::get(
        llvm::FixedVectorType::get(parts[0]->getType(), static_cast<unsigned>(parts.size())));
    for (std::size_t k = 0; k < parts.size(); ++k) all = make.CreateInsertElement(all, parts[k], k);
    return all;
  };
  const auto words = static_cast<unsigned>(unit.words_of(0));
  const bool is_wmma = unit.generation == TargetInfo::MatrixUnits::rdna3;
  // The intrinsics take bfloat16 as integers, and bytes in the widest integers that they fill.
  llvm::Type* element = unit.factor == Type::bf16  ? make.getInt16Ty()
                        : unit.factor == Type::i8  ? make.getIntNTy(is_wmma ? 32 : 32 * words)
                        : unit.factor == Type::f16 ? make.getHalfTy()
                                                   : llvm_type(make.getContext(), unit.factor);
  const unsigned count = words * width_of(unit.word_type()) / element->getScalarSizeInBits();
  llvm::Type* factor = count == 1 ? element : llvm::FixedVectorType::get(element, count);

  std::vector<llvm::Value*> arguments;
  const bool names_signs = is_wmma && unit.factor == Type::i8;
  for (const std::size_t side : {0, 1}) {
    if (names_signs) arguments.push_back(make.getInt1(!product.is_unsigned[side]));
    arguments.push_back(make.CreateBitCast(vector_of(operands.slice(side * words, words)), factor));
  }
  llvm::Type* sums =
      arguments.emplace_back(vector_of(operands.drop_front(std::size_t{2} * words)))->getType();
  // No clamping, and no broadcasts among the lanes.
  if (names_signs) arguments.push_back(make.getFalse());
  if (!is_wmma) arguments.insert(arguments.end(), 3, make.getInt32(0));

  std::vector<llvm::Type*> parameters;
  for (const llvm::Value* argument : arguments) parameters.push_back(argument->getType());
  return make.CreateCall(
      make.GetInsertBlock()->getModule()->getOrInsertFunction(
          "llvm.amdgcn." + std::string(unit.name), llvm::FunctionType::get(sums, parameters, false)),
      arguments);
}

inline llvm::Value* emit_component(llvm::IRBuilder<>& make, llvm::Value* all, unsigned number) {
  if (all->getType()->isVectorTy()) return make.CreateExtractElement(all, number);
  return all->getType()->isStructTy() ? make.CreateExtractValue(all, number) : all;
}

}  // namespace sublet::detail::jit
