#include "jit/llvm/ptx.hpp"

#include <fmt/format.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/PatternMatch.h>

#include "jit/codegen/backend.hpp"
#include "jit/llvm/emit.hpp"
#include "jit/schedule/join_entries.hpp"

namespace sublet::detail::jit {
namespace {

using llvm::AtomicRMWInst;

void await_predecessor(const Entry& entry, llvm::Function& function) {
  llvm::IRBuilder<> builder(&function.getEntryBlock(), function.getEntryBlock().getFirstInsertionPt());
  builder.CreateIntrinsic(llvm::Intrinsic::nvvm_griddepcontrol_wait, {});
  // A small kernel leaves room for the next to stand by. All before this one have ended, as that one assumes.
  if (is_joined(entry)) builder.CreateIntrinsic(llvm::Intrinsic::nvvm_griddepcontrol_launch_dependents, {});
  // A pointer that is `readonly` and `noalias` gets non-coherent loads, which ptxas may move ahead of the
  // wait.
  for (unsigned i = 0; i < std::min(entry.memories.size(), direct_slots); ++i) {
    if (!entry.memories[i].is_input && function.getArg(i)->onlyReadsMemory())
      function.removeParamAttr(i, llvm::Attribute::NoAlias);
  }
}

/// The operation of a `red`, with the letter of its type; empty if PTX has none.
std::string_view reduction_for(AtomicRMWInst::BinOp operation) {
  switch (operation) {
    case AtomicRMWInst::Add: return "add.u";
    case AtomicRMWInst::FAdd: return "add.f";
    case AtomicRMWInst::Min: return "min.s";
    case AtomicRMWInst::Max: return "max.s";
    case AtomicRMWInst::UMin: return "min.u";
    case AtomicRMWInst::UMax: return "max.u";
    case AtomicRMWInst::And: return "and.b";
    case AtomicRMWInst::Or: return "or.b";
    case AtomicRMWInst::Xor: return "xor.b";
    default: return {};
  }
}

/// An `atom` brings the old value back from memory, and a `red` does not. LLVM always writes `atom`. ptxas
/// mends that in a whole program, but not in the relocatable code that the driver's linker asks it for.
void drop_unused_old_values(llvm::Function& function) {
  for (llvm::Instruction& instruction : llvm::make_early_inc_range(llvm::instructions(function))) {
    auto* atomic = llvm::dyn_cast<AtomicRMWInst>(&instruction);
    if (atomic == nullptr || !atomic->use_empty() || atomic->getPointerAddressSpace() != global_space)
      continue;
    const std::string_view reduction = reduction_for(atomic->getOperation());
    if (reduction.empty()) continue;

    llvm::Value *place = atomic->getPointerOperand(), *value = atomic->getValOperand();
    const unsigned bits = value->getType()->getScalarSizeInBits();
    const char register_class =
        atomic->isFloatingPointOperation() ? (bits == 64 ? 'd' : 'f') : (bits == 64 ? 'l' : 'r');
    llvm::IRBuilder<> builder(atomic);
    auto* signature =
        llvm::FunctionType::get(builder.getVoidTy(), {place->getType(), value->getType()}, false);
    builder.CreateCall(
        llvm::InlineAsm::get(signature, fmt::format("red.global.{}{} [$0], $1;", reduction, bits),
                             fmt::format("l,{},~{{memory}}", register_class), true),
        {place, value});
    atomic->eraseFromParent();
  }
}

/// ptxas moves up to eight bits of a register to predicates at once, if each is tested with a mask. LLVM
/// would shift each bit down instead, so it is not shown the masks of the bits on which a subgroup votes.
void keep_masks_of_votes(llvm::Function& function) {
  namespace pattern = llvm::PatternMatch;
  for (llvm::Instruction& instruction : llvm::instructions(function)) {
    llvm::Value *condition = nullptr, *word = nullptr;
    const llvm::APInt* mask = nullptr;
    const auto vote = pattern::m_Intrinsic<llvm::Intrinsic::nvvm_vote_ballot_sync>(
        pattern::m_Value(), pattern::m_Value(condition));
    const auto test =
        pattern::m_ICmp(pattern::m_And(pattern::m_Value(word), pattern::m_Power2(mask)), pattern::m_Zero());
    if (!pattern::match(&instruction, vote) || !pattern::match(condition, test) || mask->getBitWidth() != 32)
      continue;

    auto* comparison = llvm::cast<llvm::ICmpInst>(condition);
    auto* signature = llvm::FunctionType::get(word->getType(), {word->getType()}, false);
    const std::string text = fmt::format("and.b32 $0, $1, {};", mask->getZExtValue());
    comparison->setOperand(0, llvm::IRBuilder<>(comparison)
                                  .CreateCall(llvm::InlineAsm::get(signature, text, "=r,r", false), {word}));
  }
}

}  // namespace

void finish_for_ptx(const Module& module, const TargetInfo& target, llvm::Module& code) {
  // Before it, LLVM builds some atomics from compare-and-swap.
  constexpr int first_with_every_reduction = 60;
  for (const Entry& entry : module.entries) {
    llvm::Function& function = *code.getFunction(entry.symbol);
    if (awaits_predecessor(target)) await_predecessor(entry, function);
    keep_masks_of_votes(function);
    if (target.compute_capability >= first_with_every_reduction) drop_unused_old_values(function);
  }
}

}  // namespace sublet::detail::jit
