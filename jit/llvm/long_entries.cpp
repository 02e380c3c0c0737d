#include "jit/llvm/long_entries.hpp"

#include <llvm/ADT/MapVector.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/LoopInfo.h>
#include <llvm/Analysis/ScalarEvolutionExpressions.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/Transforms/Utils/LoopUtils.h>

#include <algorithm>

#include "jit/codegen/access.hpp"

namespace sublet::detail::jit {
namespace {

using Family = TargetInfo::Family;

struct Length {
  std::size_t operations, branches;
};

/// Up to these, the usual passes take seconds at worst. A GPU's code meets no vectoriser, and its schedules
/// unroll much further.
constexpr Length longest_usual_on_cpu{5'000, 500}, longest_usual_on_gpu{20'000, 600};

constexpr llvm::StringLiteral cleaning =
    "adce,early-cse<memssa>,simplifycfg<no-speculate-blocks;no-simplify-cond-branch>,adce";
constexpr llvm::StringLiteral vectorising =
    "loop(loop-rotate),loop-vectorize<interleave-forced-only>,instsimplify,early-cse,adce";
/// Of the code generator.
constexpr llvm::StringLiteral slow_passes[] = {"Canonicalize Freeze Instructions in Loops",
                                               "codegenprepare",
                                               "consthoist",
                                               "early-machinelicm",
                                               "Loop Strength Reduction",
                                               "machinelicm",
                                               "machine-scheduler",
                                               "machine-sink",
                                               "nary-reassociate",
                                               "slsr",
                                               "x86-optimize-leas"};

/// Of one loop. At any of these the vectoriser takes seconds, and at twice that four times as long.
constexpr std::size_t most_vectorised_instructions = 20'000, most_vectorised_blocks = 1'000,
                      most_scattered = 200;
constexpr unsigned longest_chain = 32, longest_block = 256;

bool is_long(const ir::Function& function, Length longest_usual) {
  const auto is_lockstep = [](const ir::Op& op) {
    return op.code == Opcode::loop && op.as<ir::Rounds>() == ir::Rounds::lockstep;
  };
  const auto is_branch = [&](const ir::Op& op) {
    return !op.blocks.empty() || (op.has(ir::Role::enabled) && !always_enabled(function, op));
  };
  // Its length is the schedule's choice, made for the sake of speed.
  if (std::ranges::any_of(function.ops, is_lockstep)) return false;
  return function.size() > longest_usual.operations ||
         static_cast<std::size_t>(std::ranges::count_if(function.ops, is_branch)) > longest_usual.branches;
}

/// The loads and stores of an array, if those move whole elements and nothing else can reach it.
std::vector<llvm::Instruction*> accesses_of(llvm::AllocaInst& array) {
  const auto* type = llvm::dyn_cast<llvm::ArrayType>(array.getAllocatedType());
  if (type == nullptr) return {};
  std::vector<llvm::Instruction*> accesses;
  for (std::vector<llvm::User*> users(array.user_begin(), array.user_end()); !users.empty();) {
    auto* user = llvm::cast<llvm::Instruction>(users.back());
    users.pop_back();
    if (llvm::isa<llvm::GetElementPtrInst>(user)) {
      llvm::append_range(users, user->users());
    } else if (llvm::getLoadStorePointerOperand(user) &&
               llvm::getLoadStoreType(user) == type->getElementType()) {
      accesses.push_back(user);
    } else if (!llvm::isa<llvm::LifetimeIntrinsic>(user)) {
      return {};
    }
  }
  return accesses;
}

/// Gives each load at a constant offset what its block last stored there, and drops the stores if no load is
/// left. LLVM's own passes give up on this after a few hundred accesses.
void forward_stores(llvm::AllocaInst& array) {
  llvm::MapVector<llvm::BasicBlock*, std::vector<llvm::Instruction*>> by_block;
  for (llvm::Instruction* access : accesses_of(array)) by_block[access->getParent()].push_back(access);
  std::vector<llvm::StoreInst*> stores;
  bool is_read = false;
  for (auto& [block, accesses] : by_block) {
    std::ranges::sort(accesses, &llvm::Instruction::comesBefore);
    llvm::DenseMap<std::int64_t, llvm::Value*> contents;
    for (llvm::Instruction* access : accesses) {
      std::int64_t offset = 0;
      const bool is_fixed = llvm::GetPointerBaseWithConstantOffset(llvm::getLoadStorePointerOperand(access),
                                                                   offset, array.getDataLayout()) == &array;
      if (auto* store = llvm::dyn_cast<llvm::StoreInst>(access)) {
        stores.push_back(store);
        if (is_fixed) contents[offset] = store->getValueOperand();
        if (!is_fixed) contents.clear();
      } else if (llvm::Value* stored = is_fixed ? contents.lookup(offset) : nullptr) {
        access->replaceAllUsesWith(stored);
        access->eraseFromParent();
      } else {
        is_read = true;
      }
    }
  }
  if (is_read) return;
  for (llvm::StoreInst* store : stores) store->eraseFromParent();
}

/// An access that is neither to one place nor to consecutive ones is scattered: it is copied for each lane.
bool is_quick_to_vectorise(const llvm::Loop& loop, llvm::ScalarEvolution& evolution) {
  if (loop.getNumBlocks() > most_vectorised_blocks) return false;
  std::size_t instructions = 0, scattered = 0;
  for (llvm::BasicBlock* block : loop.blocks()) {
    for (llvm::Instruction& each : *block) {
      if (++instructions > most_vectorised_instructions) return false;
      llvm::Value* pointer = llvm::getLoadStorePointerOperand(&each);
      if (pointer == nullptr) continue;
      const llvm::SCEV* place = evolution.getSCEV(pointer);
      if (evolution.isLoopInvariant(place, &loop)) continue;
      const auto* series = llvm::dyn_cast<llvm::SCEVAddRecExpr>(place);
      const bool consecutive =
          series && series->getStepRecurrence(evolution) == evolution.getElementSize(&each);
      if (!consecutive && ++scattered > most_scattered) return false;
    }
  }
  return true;
}

/// For each instruction, the vectoriser follows the operands back until it meets a load or a call. So long
/// chains get calls that return their operand, which `instsimplify` takes out again.
void cut_chains(llvm::BasicBlock& block, llvm::DenseMap<const llvm::Value*, unsigned>& lengths) {
  for (llvm::Instruction& link : block) {
    if (!llvm::isa<llvm::BinaryOperator, llvm::UnaryOperator, llvm::SelectInst, llvm::CmpInst>(link))
      continue;
    unsigned length = 0;
    for (const llvm::Value* operand : link.operands()) length = std::max(length, lengths.lookup(operand) + 1);
    if (length < longest_chain || link.getType()->isPointerTy()) {
      lengths[&link] = length;
      continue;
    }
    const auto identity = link.getType()->isIntegerTy() ? llvm::Intrinsic::umax : llvm::Intrinsic::copysign;
    llvm::Value* same = llvm::IRBuilder<>(link.getNextNode()).CreateBinaryIntrinsic(identity, &link, &link);
    link.replaceUsesWithIf(same, [&](const llvm::Use& use) { return use.getUser() != same; });
  }
}

void prepare_to_vectorise(llvm::Function& function, llvm::FunctionAnalysisManager& analyses) {
  auto& evolution = analyses.getResult<llvm::ScalarEvolutionAnalysis>(function);
  llvm::DenseMap<const llvm::Value*, unsigned> lengths;
  for (llvm::Loop* loop : analyses.getResult<llvm::LoopAnalysis>(function).getLoopsInPreorder()) {
    if (loop->isInnermost() && is_quick_to_vectorise(*loop, evolution)) {
      for (llvm::BasicBlock* block : loop->blocks()) cut_chains(*block, lengths);
    } else {
      llvm::addStringMetadataToLoop(loop, "llvm.loop.isvectorized", 1);
    }
  }
}

/// Instructions are selected and scheduled a block at a time.
void split_blocks(llvm::Function& function) {
  std::vector<llvm::Instruction*> starts;
  for (llvm::BasicBlock& block : function) {
    unsigned length = 0;
    for (llvm::Instruction& each : llvm::make_range(block.getFirstNonPHIOrDbgOrAlloca(), block.end())) {
      if (llvm::isa<llvm::AllocaInst>(each)) length = 0;
      if (++length % longest_block == 0) starts.push_back(&each);
    }
  }
  // From the back, each instruction moves once. A block whose address is taken is never merged again.
  for (llvm::Instruction* start : llvm::reverse(starts))
    llvm::BlockAddress::get(start->getParent()->splitBasicBlock(start));
}

}  // namespace

LongEntries::LongEntries(const Module& source, Family family) : family_(family) {
  for (const Entry& entry : source.entries) {
    if (is_long(entry.function, family == Family::host ? longest_usual_on_cpu : longest_usual_on_gpu))
      symbols_.push_back(entry.symbol);
  }
  if (symbols_.empty()) return;
  callbacks_.registerShouldRunOptionalPassCallback(
      [this](llvm::StringRef /*pass*/, const llvm::Any& subject) {
        if (!in_usual_pipeline_) return true;
        if (const auto* loop = llvm::any_cast<const llvm::Loop*>(&subject))
          return !is_named_in((*loop)->getHeader()->getParent()->getName());
        const auto* function = llvm::any_cast<const llvm::Function*>(&subject);
        return function == nullptr || !is_named_in((*function)->getName());
      });
}

/// A symbol ends in its entry's number, so no digit may follow it.
bool LongEntries::is_named_in(llvm::StringRef text) const {
  return std::ranges::any_of(symbols_, [&](const std::string& symbol) {
    const llvm::StringRef rest = text.split(symbol).second;
    return text.contains(symbol) && (rest.empty() || !llvm::isDigit(rest.front()));
  });
}

void LongEntries::optimise(llvm::Module& module, llvm::PassBuilder& builder,
                           llvm::FunctionAnalysisManager& analyses) {
  in_usual_pipeline_ = false;
  for (const std::string& symbol : symbols_) {
    llvm::Function& function = *module.getFunction(symbol);
    const auto run = [&](llvm::StringRef pipeline) {
      analyses.invalidate(function, llvm::PreservedAnalyses::none());
      llvm::FunctionPassManager passes;
      llvm::cantFail(builder.parsePassPipeline(passes, pipeline));
      passes.run(function, analyses);
    };
    run("sroa");
    for (llvm::Instruction& each : function.getEntryBlock()) {
      if (auto* array = llvm::dyn_cast<llvm::AllocaInst>(&each)) forward_stores(*array);
    }
    run(cleaning);
    if (family_ == Family::host) {
      prepare_to_vectorise(function, analyses);
      run(vectorising);
    }
    split_blocks(function);
  }
  module.getContext().setOptPassGate(*this);
}

bool LongEntries::shouldRunPass(llvm::StringRef pass, llvm::StringRef subject) const {
  return !llvm::is_contained(slow_passes, pass) || !is_named_in(subject);
}

}  // namespace sublet::detail::jit
