// Entry points, control flow and memory.
#include "jit/llvm/emit.hpp"

#include <fmt/format.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>

#include <sublet/error.hpp>

#include "jit/codegen/access.hpp"
#include "jit/llvm/atomic.hpp"
#include "jit/llvm/control.hpp"
#include "jit/llvm/foreign.hpp"
#include "jit/llvm/lines.hpp"
#include "jit/llvm/lockstep.hpp"
#include "jit/llvm/matrix.hpp"

namespace sublet::detail::jit {
namespace {

using Family = TargetInfo::Family;
using llvm::AtomicOrdering;
using llvm::BasicBlock;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

constexpr llvm::SyncScope::ID system_scope = llvm::SyncScope::System;
constexpr const char* table_name = "sublet_table";

/// The load that `rest` begins with, and the later ones that can be made at the same time: under the same
/// condition, and at a constant distance from it.
std::vector<ir::Value> neighbouring_loads(const ir::Function& function, std::span<const ir::Value> rest) {
  // Each takes registers until it is used.
  constexpr std::size_t most_loads = 8, farthest = 256;
  const auto key_of = [&](const ir::Op& load) {
    return std::tuple(load.memory(), load.enabled(), size_of(load.type), split_offset(function, load).base);
  };
  std::vector<ir::Value> loads;
  for (const ir::Value value : rest.first(std::min(rest.size(), farthest))) {
    const ir::Op& op = function[value];
    if (ir::is_control(op.code) || ir::writes_memory(op.code) || loads.size() == most_loads) break;
    if (op.code == Opcode::load && key_of(op) == key_of(function[rest[0]])) loads.push_back(value);
  }
  return loads;
}

class EntryEmitter {
 public:
  EntryEmitter(const Entry& entry, const TargetInfo& target, Math math, llvm::Module& module,
               LineTable* lines)
      : entry_(entry),
        source_(entry.function),
        family_(target.family),
        module_(module),
        lines_(lines),
        context_(module.getContext()),
        make_(context_),
        arithmetic_(make_, target, math),
        values_(source_.size()),
        used_(source_.size()),
        depth_of_array_(source_.size()) {
    for (const ir::Op& op : source_.ops) {
      for (const ir::Value input : op.operands) used_[input] = true;
    }
  }

  void emit() {
    declare();
    if (lines_) make_.SetCurrentDebugLocation(lines_->begin(entry_, *function_));
    BasicBlock* prologue = new_block("prologue");
    BasicBlock* start = new_block("start");
    make_.SetInsertPoint(prologue);
    prologue_end_ = make_.CreateBr(start);
    make_.SetInsertPoint(start);
    if (entry_.table_position) fill_table(*entry_.table_position);
    emit(source_.body);
    make_.CreateRetVoid();
    if (family_ == Family::host) emit_host_entry();
  }

 private:
  struct Loop {
    BasicBlock *next, *exit;
    /// Marks the accesses of an independent loop; else null.
    llvm::MDNode* access_group;
  };

  llvm::Type* type(Type type) { return llvm_type(context_, type); }
  llvm::Type* stored_type(Type held) { return jit::stored_type(context_, held); }
  BasicBlock* new_block(const char* name) { return BasicBlock::Create(context_, name, function_); }
  llvm::SyncScope::ID scope(const char* name) { return context_.getOrInsertSyncScopeID(name); }
  llvm::SyncScope::ID device_scope() {
    if (family_ == Family::host) return system_scope;
    return scope(family_ == Family::nvidia ? "device" : "agent");
  }

  llvm::Type* slot_type(std::size_t slot) {
    if (slot >= entry_.memories.size()) return make_.getInt64Ty();
    return make_.getPtrTy(family_ == Family::host ? 0 : global_space);
  }
  Value* word_at(Value* words, std::size_t index) {
    return make_.CreateConstInBoundsGEP1_64(make_.getInt64Ty(), words, index);
  }

  /// The CPU's body has only the direct slots as parameters too, since the cost of inlining it grows with the
  /// square of their number. After them come the address of all slots, and the block.
  Value* slot(std::size_t index) {
    if (index < direct_slots) return function_->getArg(static_cast<unsigned>(index));
    Value* place = family_ == Family::host
                       ? word_at(function_->getArg(direct_slots), index)
                       : word_at(module_.getNamedGlobal(table_name), index - direct_slots);
    return make_.CreateLoad(slot_type(index), place);
  }

  void fill_table(std::size_t position) {
    for (std::size_t i = 0; i < entry_.slots(); ++i)
      make_.CreateStore(slot(i), word_at(module_.getNamedGlobal(table_name), position + i));
  }

  void declare() {
    const bool host = family_ == Family::host;
    std::vector<llvm::Type*> parameters;
    for (std::size_t i = 0; i < std::min(entry_.slots(), direct_slots); ++i)
      parameters.push_back(slot_type(i));
    if (host) parameters.insert(parameters.end(), {make_.getPtrTy(), make_.getInt64Ty()});
    parameters.insert(parameters.end(), entry_.tensors.size(), make_.getPtrTy());
    function_ =
        llvm::Function::Create(llvm::FunctionType::get(make_.getVoidTy(), parameters, false),
                               host ? llvm::Function::InternalLinkage : llvm::Function::ExternalLinkage,
                               entry_.symbol + (host ? ".body" : ""), module_);
    function_->setDoesNotThrow();
    for (unsigned i = 0; i < std::min(entry_.memories.size(), direct_slots); ++i) {
      const Memory& memory = entry_.memories[i];
      if (memory.noalias) function_->addParamAttr(i, llvm::Attribute::NoAlias);
      if (!memory.written) function_->addParamAttr(i, llvm::Attribute::ReadOnly);
      function_->addParamAttr(i, llvm::Attribute::getWithAlignment(context_, llvm::Align(memory.alignment)));
    }
    if (host) return function_->addFnAttr(llvm::Attribute::AlwaysInline);

    function_->setConvergent();
    for (llvm::Argument& tensor :
         llvm::drop_begin(function_->args(), parameters.size() - entry_.tensors.size())) {
      tensor.addAttr(llvm::Attribute::getWithByValType(
          context_, llvm::ArrayType::get(make_.getInt8Ty(), TensorMap::bytes)));
      tensor.addAttr(llvm::Attribute::getWithAlignment(context_, llvm::Align(TensorMap::bytes / 2)));
      tensor.addAttr(llvm::Attribute::get(context_, "nvvm.grid_constant"));
    }
    if (family_ == Family::nvidia) {
      function_->setCallingConv(llvm::CallingConv::PTX_Kernel);
      function_->addFnAttr("nvvm.reqntid", std::to_string(entry_.threads));
    } else {
      function_->setCallingConv(llvm::CallingConv::AMDGPU_KERNEL);
      function_->addFnAttr("amdgpu-flat-work-group-size", fmt::format("{0},{0}", entry_.threads));
      function_->addFnAttr("uniform-work-group-size", "true");
    }
  }

  /// Unpacks the slots. Inlining turns the body's `noalias` parameters into scoped metadata.
  void emit_host_entry() {
    auto* signature =
        llvm::FunctionType::get(make_.getVoidTy(), {make_.getPtrTy(), make_.getInt64Ty()}, false);
    auto* outer = llvm::Function::Create(signature, llvm::Function::ExternalLinkage, entry_.symbol, module_);
    outer->setDoesNotThrow();
    if (lines_) make_.SetCurrentDebugLocation(lines_->begin(entry_, *outer));
    make_.SetInsertPoint(BasicBlock::Create(context_, "", outer));
    std::vector<Value*> arguments;
    for (std::size_t i = 0; i < std::min(entry_.slots(), direct_slots); ++i)
      arguments.push_back(make_.CreateLoad(slot_type(i), word_at(outer->getArg(0), i)));
    arguments.insert(arguments.end(), {outer->getArg(0), outer->getArg(1)});
    make_.CreateCall(function_, arguments);
    make_.CreateRetVoid();
  }

  /// Such a slot is loaded where it is used: thousands that were all live at once would only be spilled.
  bool is_in_memory(const ir::Op& op) const {
    return (op.code == Opcode::buffer && op.immediate >= direct_slots) ||
           (op.code == Opcode::argument && entry_.memories.size() + op.immediate >= direct_slots);
  }

  Value* get(ir::Value value) {
    if (is_in_memory(source_[value])) return leaf(source_[value]);
    if (!values_[value] && ir::is_leaf(source_[value].code)) {
      const llvm::IRBuilder<>::InsertPointGuard guard(make_);
      make_.SetInsertPoint(prologue_end_);
      values_[value] = leaf(source_[value]);
    }
    if (!values_[value]) malformed(source_[value]);
    return values_[value];
  }

  [[noreturn]] void malformed(const ir::Op& op) const {
    throw CompileError(
        fmt::format("CompileError: internal error: `{}` is out of place in {}; please report it",
                    ir::name_of(op.code), entry_.symbol));
  }

  Value* from_bits(Value* bits, Type to) {
    return make_.CreateBitCast(make_.CreateTrunc(bits, make_.getIntNTy(width_of(to))), type(to));
  }

  Value* leaf(const ir::Op& op) {
    const auto below = [&](intrinsic::ID id, std::uint32_t limit) {
      llvm::CallInst* call = make_.CreateIntrinsic(id, {});
      call->addRangeRetAttr({llvm::APInt(32, 0), llvm::APInt(32, limit)});
      return call;
    };
    const bool nvidia = family_ == Family::nvidia;
    switch (op.code) {
      case Opcode::constant: return from_bits(make_.getInt64(op.immediate), op.type);
      case Opcode::buffer: return slot(op.immediate);
      case Opcode::argument: return from_bits(slot(entry_.memories.size() + op.immediate), op.type);
      case Opcode::block_id:
        if (family_ == Family::host) return from_bits(std::prev(function_->arg_end()), op.type);
        if (nvidia) return below(intrinsic::nvvm_read_ptx_sreg_ctaid_x, 0x7fffffff);
        return below(intrinsic::amdgcn_workgroup_id_x, 0xffffffff / entry_.threads);
      case Opcode::thread_id:
        if (family_ == Family::host) return llvm::Constant::getNullValue(type(op.type));
        if (nvidia) return below(intrinsic::nvvm_read_ptx_sreg_tid_x, entry_.threads);
        return below(intrinsic::amdgcn_workitem_id_x, entry_.threads);
      default: malformed(op);
    }
  }

  void emit(const ir::Block& block) {
    for (auto next = block.ops.begin(); next != block.ops.end(); ++next) {
      const ir::Op& op = source_[*next];
      if (ir::is_leaf(op.code) || values_[*next]) continue;
      // An operator cannot know its line, so arithmetic takes that of the access before it.
      if (lines_ && op.site != 0) make_.SetCurrentDebugLocation(lines_->place_of(op.site));
      if (op.code == Opcode::load && family_ != Family::host && !always_enabled(source_, op)) {
        load_together(neighbouring_loads(source_, {next, block.ops.end()}));
      } else {
        values_[*next] = emit(*next, op);
      }
    }
  }

  Value* emit(ir::Value value, const ir::Op& op) {
    if (ir::is_arithmetic(op.code) || op.code == Opcode::foreign) {
      llvm::SmallVector<Value*, 3> operands;
      for (const ir::Value input : op.operands) operands.push_back(get(input));
      if (op.code == Opcode::foreign) return emit_foreign_call(make_, op, operands);
      return arithmetic_.emit(op, source_.input_type(op), operands);
    }
    switch (op.code) {
      case Opcode::variable: {
        Value* variable = allocate(type(op.type));
        make_.CreateStore(get(op.initial()), variable);
        return variable;
      }
      case Opcode::get: return make_.CreateLoad(type(op.type), get(op.variable()));
      case Opcode::set: return make_.CreateStore(get(op.value()), get(op.variable()));
      case Opcode::allocate: depth_of_array_[value] = loops_.size(); return array(op);
      case Opcode::load: return if_enabled(op, [&] { return load(op, address(op, stored_type(op.type))); });
      case Opcode::store: return if_enabled(op, [&] { return store(op); });
      case Opcode::atomic: return if_enabled(op, [&] { return atomic(op, used_[value]); });
      case Opcode::shuffle: return shuffle(get(op.value()), get(op.lane()));
      case Opcode::ballot: return ballot(get(op.condition()));
      case Opcode::branch: branch(op); break;
      case Opcode::loop:
      case Opcode::repeat: loop(op); break;
      case Opcode::break_: jump(loops_.back().exit); break;
      case Opcode::continue_: jump(loops_.back().next); break;
      case Opcode::barrier: barrier(); break;
      case Opcode::fence: fence(); break;
      default: return drive_matrix_units(op);
    }
    return nullptr;
  }

  Value* drive_matrix_units(const ir::Op& op) {
    llvm::SmallVector<Value*> operands;
    for (const ir::Value input : op.operands) operands.push_back(get(input));
    if (op.code == Opcode::component)
      return emit_component(make_, operands[0], static_cast<unsigned>(op.immediate));
    if (op.code == Opcode::address_of) {
      Value* unit = make_.getInt64(op.immediate);
      return make_.CreatePtrToInt(
          make_.CreateGEP(make_.getInt8Ty(), operands[0], make_.CreateMul(operands[1], unit)), type(op.type));
    }
    if (op.code == Opcode::tensor_map)
      return make_.CreatePtrToInt(
          function_->getArg(static_cast<unsigned>(entry_.slots() + ir::Box::of(op).number)), type(op.type));
    if (op.code == Opcode::mma && family_ == Family::amd) return emit_amd_product(make_, op, operands);
    auto assembly = family_ == Family::nvidia ? ptx_for(source_, op) : std::nullopt;
    if (!assembly) malformed(op);
    return emit_assembly(make_, std::move(*assembly), source_, operands);
  }

  void branch(const ir::Op& op) {
    emit_branch(make_, get(op.condition()), [&] { emit(op.blocks[0]); }, [&] { emit(op.blocks[1]); });
  }

  void jump(BasicBlock* target) {
    make_.CreateBr(target);
    make_.SetInsertPoint(new_block("dead"));
  }

  void loop(const ir::Op& op) {
    const bool counted = op.code == Opcode::loop;
    if (counted && family_ == Family::host && op.as<ir::Rounds>() == ir::Rounds::lockstep)
      return lockstep(op);
    const bool independent =
        counted && family_ == Family::host && op.as<ir::Rounds>() == ir::Rounds::independent;
    Value* begin = counted ? get(op.begin()) : nullptr;
    BasicBlock* before = make_.GetInsertBlock();
    BasicBlock* header = new_block("loop");
    const Loop loop{new_block("next"), new_block("exit"),
                    independent ? llvm::MDNode::getDistinct(context_, {}) : nullptr};
    make_.CreateBr(header);
    make_.SetInsertPoint(header);

    llvm::PHINode* counter = nullptr;
    if (counted) {
      counter = make_.CreatePHI(begin->getType(), 2);
      counter->addIncoming(begin, before);
      values_[op.body().counters[0]] = counter;
      BasicBlock* body = new_block("body");
      make_.CreateCondBr(make_.CreateICmpSLT(counter, get(op.end())), body, loop.exit);
      make_.SetInsertPoint(body);
    }
    loops_.push_back(loop);
    emit(op.blocks[0]);
    loops_.pop_back();
    make_.CreateBr(loop.next);

    make_.SetInsertPoint(loop.next);
    if (counter) counter->addIncoming(make_.CreateNSWAdd(counter, get(op.step())), loop.next);
    make_.CreateBr(header)->setMetadata(llvm::LLVMContext::MD_loop, properties(op, loop));
    make_.SetInsertPoint(loop.exit);
  }

  void lockstep(const ir::Op& loop) {
    if (forms_.empty()) forms_ = affine_forms(source_);
    emit_lockstep_loop(make_, arithmetic_, source_, forms_, loop,
                       [&](ir::Value outer) { return get(outer); });
  }

  llvm::MDNode* properties(const ir::Op& op, const Loop& loop) {
    llvm::SmallVector<llvm::Metadata*> list{nullptr};
    const auto add = [&](const char* name, auto... values) {
      list.push_back(llvm::MDNode::get(context_, {llvm::MDString::get(context_, name), values...}));
    };
    if (op.code == Opcode::loop) add("llvm.loop.mustprogress");
    if (family_ != Family::host) add("llvm.loop.unroll.disable");
    // Not `vectorize.enable`, which would also allow floating sums to be regrouped.
    if (loop.access_group) add("llvm.loop.parallel_accesses", loop.access_group);
    llvm::MDNode* node = llvm::MDNode::getDistinct(context_, list);
    node->replaceOperandWith(0, node);
    return node;
  }

  llvm::AllocaInst* allocate(llvm::Type* held) {
    const llvm::IRBuilder<>::InsertPointGuard guard(make_);
    make_.SetInsertPoint(prologue_end_);
    return make_.CreateAlloca(held);
  }

  Value* array(const ir::Op& op) {
    if (family_ != Family::host && op.as<Space>() == Space::shared) {
      return make_.CreateConstGEP1_64(make_.getInt8Ty(), shared_memory(), op.immediate >> 8);
    }
    const auto count = source_.constant(op.count());
    if (!count) malformed(op);
    llvm::AllocaInst* array =
        allocate(llvm::ArrayType::get(stored_type(op.type), static_cast<std::uint64_t>(*count)));
    // A vector that straddles two lines of the cache costs two accesses.
    constexpr std::int64_t line = 64;
    if (family_ == Family::host && *count >= line) array->setAlignment(llvm::Align(line));
    return array;
  }

  llvm::GlobalVariable* shared_memory() {
    if (shared_memory_) return shared_memory_;
    const bool dynamic = entry_.shared_bytes > static_shared_limit;
    auto* bytes = llvm::ArrayType::get(make_.getInt8Ty(), dynamic ? 0 : entry_.shared_bytes);
    shared_memory_ = new llvm::GlobalVariable(
        module_, bytes, false, dynamic ? llvm::Function::ExternalLinkage : llvm::Function::InternalLinkage,
        dynamic ? nullptr : llvm::UndefValue::get(bytes), entry_.symbol + "_shared", nullptr,
        llvm::GlobalValue::NotThreadLocal, shared_space);
    shared_memory_->setAlignment(llvm::Align(shared_alignment(entry_)));
    return shared_memory_;
  }

  /// Emits an access under its predicate. `access` returns its result, or null if it has none.
  Value* if_enabled(const ir::Op& op, llvm::function_ref<Value*()> access) {
    return emit_if(make_, get(op.enabled()), access);
  }

  Value* address(const ir::Op& access, llvm::Type* element) {
    Value* memory = get(access.memory());
    if (family_ == Family::host) return make_.CreateInBoundsGEP(element, memory, get(access.offset()));
    const auto [base, displacement] = split_offset(source_, access);
    if (displacement == 0) return make_.CreateInBoundsGEP(element, memory, get(base));
    return make_.CreateGEP(element, make_.CreateGEP(element, memory, get(base)),
                           make_.getInt64(displacement));
  }

  /// An array declared inside a loop is one place in all of its rounds, so it is left out of that loop's
  /// group.
  void mark_independent(const ir::Op& access, llvm::Instruction* instruction) {
    llvm::SmallVector<llvm::Metadata*> groups;
    for (const Loop& loop : std::span(loops_).subspan(depth_of_array_[access.memory()])) {
      if (loop.access_group) groups.push_back(loop.access_group);
    }
    if (groups.empty()) return;
    instruction->setMetadata(llvm::LLVMContext::MD_access_group, groups.size() == 1
                                                                     ? llvm::cast<llvm::MDNode>(groups[0])
                                                                     : llvm::MDNode::get(context_, groups));
  }

  /// LLVM joins loads into wider ones only within a basic block. The addresses stay outside the branch, which
  /// is then short enough for the assembler to turn it into predicates.
  void load_together(std::span<const ir::Value> loads) {
    llvm::SmallVector<Value*> places, results;
    for (const ir::Value each : loads)
      places.push_back(address(source_[each], stored_type(source_[each].type)));
    BasicBlock* before = make_.GetInsertBlock();
    BasicBlock* enabled = nullptr;
    emit_if(make_, get(source_[loads[0]].enabled()), [&] {
      for (const auto& [each, place] : llvm::zip(loads, places))
        results.push_back(load(source_[each], place));
      enabled = make_.GetInsertBlock();
      return nullptr;
    });
    for (const auto& [each, result] : llvm::zip(loads, results))
      values_[each] = result_or_zero(make_, result, enabled, before);
  }

  Value* load(const ir::Op& op, Value* place) {
    llvm::LoadInst* loaded = make_.CreateLoad(stored_type(op.type), place);
    if (op.as<ir::Coherence>() == ir::Coherence::coherent) {
      loaded->setAtomic(AtomicOrdering::Monotonic, device_scope());
    } else {
      mark_independent(op, loaded);
    }
    return op.type == Type::boolean ? make_.CreateIsNotNull(loaded) : loaded;
  }

  Value* store(const ir::Op& op) {
    llvm::Type* element = stored_type(source_[op.value()].type);
    llvm::StoreInst* stored =
        make_.CreateStore(make_.CreateZExt(get(op.value()), element), address(op, element));
    if (op.as<ir::Coherence>() == ir::Coherence::coherent) {
      stored->setAtomic(AtomicOrdering::Monotonic, device_scope());
    } else {
      mark_independent(op, stored);
    }
    writing_fault_ = reaches_fault_record(entry_, op);
    return nullptr;
  }

  Value* atomic(const ir::Op& op, bool used) {
    const auto kind = op.as<AtomicOp>();
    const Type held = source_[op.value()].type;
    const AtomicEmitter::Update update{kind, held, address(op, type(held)), get(op.value()),
                                       kind == AtomicOp::compare_exchange ? get(op.expected()) : nullptr};
    AtomicEmitter emitter(make_, arithmetic_, device_scope(), update);
    if (llvm::isa<llvm::AllocaInst>(get(op.memory()))) return emitter.uncontended();
    if (only_observes(source_, op)) return emitter.observe();
    if (used || kind != AtomicOp::exchange) return emitter.contended(family_);
    emitter.publish();
    return nullptr;
  }

  void fence() {
    make_.CreateFence(AtomicOrdering::AcquireRelease, writing_fault_ ? system_scope : device_scope());
  }

  void barrier() {
    if (family_ == Family::nvidia) {
      make_.CreateIntrinsic(intrinsic::nvvm_barrier_cta_sync_aligned_all, {make_.getInt32(0)});
    } else if (family_ == Family::amd) {
      make_.CreateFence(AtomicOrdering::Release, scope("workgroup"));
      make_.CreateIntrinsic(intrinsic::amdgcn_s_barrier, {});
      make_.CreateFence(AtomicOrdering::Acquire, scope("workgroup"));
    }
  }

  Value* shuffle(Value* value, Value* lane) {
    if (family_ == Family::amd) {
      return make_.CreateIntrinsic(intrinsic::amdgcn_ds_bpermute, {make_.CreateShl(lane, 2), value});
    }
    return make_.CreateIntrinsic(intrinsic::nvvm_shfl_sync_idx_i32,
                                 {make_.getInt32(~0U), value, lane, make_.getInt32(31)});
  }

  Value* ballot(Value* condition) {
    // In a wavefront of 32 lanes the upper half is 0.
    if (family_ == Family::amd)
      return make_.CreateIntrinsic(make_.getInt64Ty(), intrinsic::amdgcn_ballot, {condition});
    Value* votes = make_.CreateIntrinsic(intrinsic::nvvm_vote_ballot_sync, {make_.getInt32(~0U), condition});
    return make_.CreateZExt(votes, make_.getInt64Ty());
  }

  const Entry& entry_;
  const ir::Function& source_;
  Family family_;
  llvm::Module& module_;
  /// Null if lines are not wanted.
  LineTable* lines_;
  llvm::LLVMContext& context_;
  llvm::IRBuilder<> make_;
  ArithmeticEmitter arithmetic_;

  llvm::Function* function_ = nullptr;
  llvm::Instruction* prologue_end_ = nullptr;
  llvm::GlobalVariable* shared_memory_ = nullptr;
  std::vector<Value*> values_;
  std::vector<bool> used_;
  /// How many loops surround each array's declaration; 0 for a buffer.
  std::vector<std::size_t> depth_of_array_;
  std::vector<Loop> loops_;
  /// Empty until a lockstep loop needs them.
  std::vector<Affine> forms_;
  /// Whether the last store went to the fault record.
  bool writing_fault_ = false;
};

void declare_table(std::size_t slots, llvm::Module& target) {
  auto* words = llvm::ArrayType::get(llvm::Type::getInt64Ty(target.getContext()), slots);
  // NOLINTNEXTLINE(clang-analyzer-cplusplus.NewDeleteLeaks): the module owns it
  auto* table = new llvm::GlobalVariable(target, words, false, llvm::Function::InternalLinkage,
                                         llvm::Constant::getNullValue(words), table_name, nullptr,
                                         llvm::GlobalValue::NotThreadLocal, global_space);
  table->setAlignment(llvm::Align(16));
  // It carries values from one launch to the next, so the optimiser must assume nothing of its contents.
  table->setExternallyInitialized(true);
}

}  // namespace

void emit_module(const Module& module, const TargetInfo& target, llvm::Module& output) {
  const Family family = target.family;
  if (family != Family::host && table_slots(module) > 0) declare_table(table_slots(module), output);
  const auto lines = wants_lines(family) && !module.sites.empty()
                         ? std::make_unique<LineTable>(module.sites, output)
                         : nullptr;
  for (const Entry& entry : module.entries)
    EntryEmitter(entry, target, module.math, output, lines.get()).emit();
  if (lines) lines->finish();
}

}  // namespace sublet::detail::jit
