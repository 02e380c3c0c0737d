// A value that may differ from lane to lane is a vector, and any other stays a scalar until a vector meets
// it. A branch that the lanes may take differently becomes a mask. Code runs only if its mask has a lane, so
// a scalar access needs no mask of its own.
#include "jit/llvm/lockstep.hpp"

#include <fmt/format.h>
#include <llvm/ADT/DenseSet.h>

#include <sublet/error.hpp>
#include <utility>

#include "jit/llvm/control.hpp"
#include "jit/llvm/foreign.hpp"

namespace sublet::detail::jit {
namespace {

using llvm::Value;

/// The values and variables of a lockstep loop that depend on its counter.
class VaryingValues {
 public:
  VaryingValues(const ir::Function& function, const ir::Op& loop) : function_(function) {
    values_.insert(loop.body().counters[0]);
    // A `set` can make a variable vary after a `get` of it has been passed.
    for (std::size_t known = 0; std::exchange(known, values_.size()) != values_.size();)
      mark(loop.body(), ir::no_value);
  }

  bool contains(ir::Value value) const { return values_.contains(value); }

 private:
  /// `divergence` is the innermost branch around the block whose condition varies, if there is one.
  void mark(const ir::Block& block, ir::Value divergence) {
    for (const ir::Value value : block.ops) {
      const ir::Op& op = function_[value];
      const bool varies = std::ranges::any_of(op.operands, [&](ir::Value input) { return contains(input); });
      if (varies) values_.insert(value);
      if (op.code == Opcode::variable) declared_under_[value] = divergence;
      if (op.code == Opcode::set && (varies || declared_under_.lookup(op.variable()) != divergence))
        values_.insert(op.variable());
      for (const ir::Block& inner : op.blocks) mark(inner, varies ? value : divergence);
    }
  }

  const ir::Function& function_;
  llvm::DenseSet<ir::Value> values_;
  llvm::DenseMap<ir::Value, ir::Value> declared_under_;
};

class LockstepEmitter {
 public:
  LockstepEmitter(llvm::IRBuilder<>& builder, ArithmeticEmitter& arithmetic, const ir::Function& function,
                  std::span<const Affine> forms, const ir::Op& loop,
                  llvm::function_ref<Value*(ir::Value)> outer)
      : make_(builder),
        arithmetic_(arithmetic),
        source_(function),
        forms_(forms),
        outer_(outer),
        lane_(loop.body().counters[0]),
        width_(static_cast<unsigned>(function.constant(loop.end()).value())),
        varying_(function, loop),
        mask_(spread(builder.getTrue())) {
    values_[lane_] = make_.CreateStepVector(vector_of(llvm_type(make_.getContext(), function[lane_].type)));
  }

  void emit(const ir::Block& block) {
    for (const ir::Value value : block.ops) {
      if (ir::is_leaf(source_[value].code)) continue;
      Value* result = emit(value, source_[value]);
      values_[value] = result;
    }
  }

 private:
  /// Where the lanes of an access are.
  struct Address {
    enum class Pattern : std::uint8_t { same, consecutive, scattered };

    Pattern pattern;
    /// That of the first lane. If they are scattered, a vector.
    Value* pointer;
  };

  static bool is_vector(const Value* value) { return value->getType()->isVectorTy(); }
  static bool is_full(const Value* mask) {
    const auto* known = llvm::dyn_cast<llvm::Constant>(mask);
    return known != nullptr && known->isAllOnesValue();
  }

  llvm::Type* vector_of(llvm::Type* element) const { return llvm::FixedVectorType::get(element, width_); }
  Value* spread(Value* value) { return is_vector(value) ? value : make_.CreateVectorSplat(width_, value); }
  Value* any(Value* mask) {
    if (is_full(mask)) return make_.getTrue();
    return make_.CreateOrReduce(mask);
  }
  Value* narrowed(Value* condition) { return is_full(mask_) ? condition : make_.CreateAnd(mask_, condition); }

  Value* get(ir::Value value) {
    Value* inner = values_.lookup(value);
    return inner != nullptr ? inner : outer_(value);
  }
  /// `scalar_or_vector` in the shape that `value` has.
  Value* shaped_for(ir::Value value, Value* scalar_or_vector) {
    return varying_.contains(value) ? spread(scalar_or_vector) : scalar_or_vector;
  }

  [[noreturn]] static void malformed(const ir::Op& op) {
    throw CompileError(
        fmt::format("CompileError: internal error: a lockstep loop cannot hold this `{}`; please report it",
                    ir::name_of(op.code)));
  }

  Value* emit(ir::Value value, const ir::Op& op) {
    if (ir::is_arithmetic(op.code)) {
      llvm::SmallVector<Value*, 3> operands;
      for (const ir::Value input : op.operands) operands.push_back(shaped_for(value, get(input)));
      return arithmetic_.emit(op, source_.input_type(op), operands);
    }
    switch (op.code) {
      case Opcode::variable: return declare(value, shaped_for(value, get(op.initial())));
      case Opcode::get: return read(op.variable());
      case Opcode::set: set(op); break;
      case Opcode::foreign: return call(value, op);
      case Opcode::load:
        return shaped_for(value, if_enabled(op, [&](Value* mask) { return load(op, mask); }));
      case Opcode::store: return if_enabled(op, [&](Value* mask) { return store(op, mask); });
      case Opcode::branch: branch(op); break;
      case Opcode::loop:
        if (varying_.contains(value)) malformed(op);
        loop(op);
        break;
      default: malformed(op);
    }
    return nullptr;
  }

  /// The function takes scalars, so each lane that reaches the call makes its own.
  Value* call(ir::Value value, const ir::Op& op) {
    const auto call_for = [&](unsigned lane) {
      llvm::SmallVector<Value*> operands;
      for (const ir::Value input : op.operands)
        operands.push_back(is_vector(get(input)) ? make_.CreateExtractElement(get(input), lane) : get(input));
      return emit_foreign_call(make_, op, operands);
    };
    if (!varying_.contains(value)) return call_for(0);
    Value* results = llvm::PoisonValue::get(vector_of(llvm_type(make_.getContext(), op.type)));
    for (unsigned lane = 0; lane < width_; ++lane) {
      Value* result = emit_if(make_, make_.CreateExtractElement(mask_, lane), [&] { return call_for(lane); });
      results = make_.CreateInsertElement(results, result, lane);
    }
    return results;
  }

  Value* declare(ir::Value variable, Value* initial) {
    llvm::BasicBlock& prologue = make_.GetInsertBlock()->getParent()->getEntryBlock();
    Value* place = llvm::IRBuilder<>(prologue.getTerminator()).CreateAlloca(initial->getType());
    make_.CreateStore(initial, place);
    declared_under_[variable] = mask_;
    return place;
  }

  Value* read(ir::Value variable) {
    auto* place = llvm::cast<llvm::AllocaInst>(get(variable));
    return make_.CreateLoad(place->getAllocatedType(), place);
  }

  void set(const ir::Op& op) {
    if (!declared_under_.contains(op.variable())) malformed(op);
    Value* value = shaped_for(op.variable(), get(op.value()));
    if (declared_under_[op.variable()] != mask_)
      value = make_.CreateSelect(mask_, value, read(op.variable()));
    make_.CreateStore(value, get(op.variable()));
  }

  void branch(const ir::Op& op) {
    Value* condition = get(op.condition());
    if (!is_vector(condition))
      return emit_branch(make_, condition, [&] { emit(op.blocks[0]); }, [&] { emit(op.blocks[1]); });
    emit_masked(op.blocks[0], condition);
    emit_masked(op.blocks[1], make_.CreateNot(condition));
  }

  void emit_masked(const ir::Block& block, Value* condition) {
    if (block.ops.empty()) return;
    Value* around = std::exchange(mask_, narrowed(condition));
    emit_if(make_, any(mask_), [&] {
      emit(block);
      return nullptr;
    });
    mask_ = around;
  }

  void loop(const ir::Op& op) {
    Value* begin = get(op.begin());
    llvm::BasicBlock* before = make_.GetInsertBlock();
    llvm::BasicBlock* header = append_block(make_, "loop");
    llvm::BasicBlock* body = append_block(make_, "body");
    llvm::BasicBlock* exit = append_block(make_, "exit");
    make_.CreateBr(header);
    make_.SetInsertPoint(header);
    llvm::PHINode* counter = make_.CreatePHI(begin->getType(), 2);
    counter->addIncoming(begin, before);
    values_[op.body().counters[0]] = counter;
    make_.CreateCondBr(make_.CreateICmpSLT(counter, get(op.end())), body, exit);
    make_.SetInsertPoint(body);
    emit(op.body());
    counter->addIncoming(make_.CreateNSWAdd(counter, get(op.step())), make_.GetInsertBlock());
    make_.CreateBr(header);
    make_.SetInsertPoint(exit);
  }

  /// `emit_access` takes the lanes that make the access, and returns its result or null.
  Value* if_enabled(const ir::Op& access, llvm::function_ref<Value*(Value*)> emit_access) {
    Value* enabled = get(access.enabled());
    if (is_vector(enabled)) return emit_access(narrowed(enabled));
    return emit_if(make_, enabled, [&] { return emit_access(mask_); });
  }

  /// No pointer is `inbounds`, since a lane that is masked off may lie outside the memory.
  Address address_of(const ir::Op& access, llvm::Type* element) {
    using enum Address::Pattern;
    Value* memory = get(access.memory());
    const Affine& form = forms_[access.offset()];
    const auto is_lane_or_uniform = [&](const Affine::Term& term) {
      return term.atom == lane_ ? term.factor == 1 : !varying_.contains(static_cast<ir::Value>(term.atom));
    };
    if (form.factor_of(lane_) == 0 || !std::ranges::all_of(form.terms, is_lane_or_uniform)) {
      Value* offset = get(access.offset());
      return {is_vector(offset) ? scattered : same, make_.CreateGEP(element, memory, offset)};
    }
    const auto number = [&](Wide value) { return make_.getInt64(static_cast<std::uint64_t>(value)); };
    Value* first = number(0);
    for (const auto& [atom, factor] : form.terms) {
      if (atom != lane_)
        first = make_.CreateAdd(first, make_.CreateMul(get(static_cast<ir::Value>(atom)), number(factor)));
    }
    return {consecutive,
            make_.CreateGEP(element, make_.CreateGEP(element, memory, first), number(form.constant))};
  }

  Value* load(const ir::Op& op, Value* mask) {
    Value* loaded = load_bytes(op, mask);
    return op.type == Type::boolean ? make_.CreateIsNotNull(loaded) : loaded;
  }

  Value* load_bytes(const ir::Op& op, Value* mask) {
    llvm::Type* element = stored_type(make_.getContext(), op.type);
    llvm::Type* vector = vector_of(element);
    Value* zeros = llvm::Constant::getNullValue(vector);
    const llvm::Align alignment(size_of(op.type));
    const Address address = address_of(op, element);
    switch (address.pattern) {
      case Address::Pattern::scattered:
        return make_.CreateMaskedGather(vector, address.pointer, alignment, mask, zeros);
      case Address::Pattern::consecutive:
        if (is_full(mask)) return make_.CreateAlignedLoad(vector, address.pointer, alignment);
        return make_.CreateMaskedLoad(vector, address.pointer, alignment, mask, zeros);
      case Address::Pattern::same: break;
    }
    const auto load_one = [&] { return make_.CreateLoad(element, address.pointer); };
    if (!varying_.contains(op.enabled())) return load_one();
    return make_.CreateSelect(mask, spread(emit_if(make_, any(mask), load_one)), zeros);
  }

  Value* store(const ir::Op& op, Value* mask) {
    const Type type = ir::accessed_type(source_, op);
    llvm::Type* element = stored_type(make_.getContext(), type);
    Value* value = get(op.value());
    value = make_.CreateZExt(value, value->getType()->getWithNewType(element));
    const llvm::Align alignment(size_of(type));
    const Address address = address_of(op, element);
    if (address.pattern == Address::Pattern::consecutive && is_full(mask)) {
      make_.CreateAlignedStore(spread(value), address.pointer, alignment);
    } else if (address.pattern == Address::Pattern::consecutive) {
      make_.CreateMaskedStore(spread(value), address.pointer, alignment, mask);
    } else {
      // Of the lanes that meet in one place the last wins, as the last round would.
      make_.CreateMaskedScatter(spread(value), spread(address.pointer), alignment, mask);
    }
    return nullptr;
  }

  llvm::IRBuilder<>& make_;
  ArithmeticEmitter& arithmetic_;
  const ir::Function& source_;
  std::span<const Affine> forms_;
  llvm::function_ref<Value*(ir::Value)> outer_;
  /// The loop's counter.
  ir::Value lane_;
  unsigned width_;
  VaryingValues varying_;
  /// The lanes that reach the code being emitted.
  Value* mask_;
  llvm::DenseMap<ir::Value, Value*> values_;
  /// The mask at each variable's declaration. The other lanes of that variable are never read.
  llvm::DenseMap<ir::Value, Value*> declared_under_;
};

}  // namespace

void emit_lockstep_loop(llvm::IRBuilder<>& builder, ArithmeticEmitter& arithmetic,
                        const ir::Function& function, std::span<const Affine> forms, const ir::Op& loop,
                        llvm::function_ref<Value*(ir::Value)> outer) {
  LockstepEmitter(builder, arithmetic, function, forms, loop, outer).emit(loop.body());
}

}  // namespace sublet::detail::jit
