#pragma once

#include "jit/codegen/access.hpp"
#include "jit/llvm/arithmetic.hpp"

namespace sublet::detail::jit {

/// Emits one relaxed atomic update, which yields the old value.
class AtomicEmitter {
 public:
  struct Update {
    AtomicOp kind;
    Type type;
    llvm::Value *place, *value, *expected;
  };

  AtomicEmitter(llvm::IRBuilder<>& builder, ArithmeticEmitter& arithmetic, llvm::SyncScope::ID scope,
                const Update& update)
      : make_(builder), arithmetic_(arithmetic), scope_(scope), update_(update) {}

  /// For memory that no other thread can reach, on which PTX has no atomics.
  llvm::Value* uncontended() {
    llvm::Value* old = make_.CreateLoad(update_.value->getType(), update_.place);
    make_.CreateStore(updated(old), update_.place);
    return old;
  }

  /// An exchange whose old value is not wanted is a store, which need not wait and can be coalesced.
  void publish() { make_.CreateStore(update_.value, update_.place)->setAtomic(relaxed, scope_); }

  /// An update that changes nothing is a load, which many threads can make at once.
  llvm::Value* observe() {
    llvm::LoadInst* seen = make_.CreateLoad(update_.value->getType(), update_.place);
    seen->setAtomic(relaxed, scope_);
    return seen;
  }

  llvm::Value* contended(TargetInfo::Family family) {
    if (update_.kind == AtomicOp::compare_exchange) return compare_exchange(update_.expected, update_.value);
    const bool orders = update_.kind == AtomicOp::min || update_.kind == AtomicOp::max;
    if (orders && is_floating(update_.type)) return retry();

    llvm::AtomicRMWInst* old =
        make_.CreateAtomicRMW(instruction(), update_.place, update_.value, {}, relaxed, scope_);
    // With no promise that the memory is coarse-grained, which wrapped memory need not be, LLVM uses
    // compare-and-swap wherever an AMD processor's own instruction could do nothing.
    if (family == TargetInfo::Family::amd && update_.type == Type::f32)
      old->setMetadata("amdgpu.ignore.denormal.mode", llvm::MDNode::get(make_.getContext(), {}));
    return old;
  }

 private:
  static constexpr auto relaxed = llvm::AtomicOrdering::Monotonic;

  llvm::AtomicRMWInst::BinOp instruction() const {
    using Rmw = llvm::AtomicRMWInst;
    switch (update_.kind) {
      case AtomicOp::add: return is_floating(update_.type) ? Rmw::FAdd : Rmw::Add;
      case AtomicOp::min: return is_signed(update_.type) ? Rmw::Min : Rmw::UMin;
      case AtomicOp::max: return is_signed(update_.type) ? Rmw::Max : Rmw::UMax;
      case AtomicOp::bit_and: return Rmw::And;
      case AtomicOp::bit_or: return Rmw::Or;
      case AtomicOp::bit_xor: return Rmw::Xor;
      default: return Rmw::Xchg;
    }
  }

  llvm::Value* bits_of(llvm::Value* value) {
    return make_.CreateBitCast(value, make_.getIntNTy(width_of(update_.type)));
  }
  llvm::Value* same_bits(llvm::Value* a, llvm::Value* b) {
    return make_.CreateICmpEQ(bits_of(a), bits_of(b));
  }

  llvm::Value* updated(llvm::Value* old) {
    if (update_.kind == AtomicOp::exchange) return update_.value;
    if (update_.kind == AtomicOp::compare_exchange) {
      return make_.CreateSelect(same_bits(old, update_.expected), update_.value, old);
    }
    return arithmetic_.emit({arithmetic_of(update_.kind), update_.type}, update_.type, {old, update_.value});
  }

  llvm::Value* compare_exchange(llvm::Value* expected, llvm::Value* value) {
    llvm::Value* pair = make_.CreateAtomicCmpXchg(update_.place, bits_of(expected), bits_of(value), {},
                                                  relaxed, relaxed, scope_);
    return make_.CreateBitCast(make_.CreateExtractValue(pair, 0), value->getType());
  }

  /// A loop of compare-and-swap, which writes nothing if it would change nothing.
  llvm::Value* retry() {
    llvm::Value* first = observe();
    llvm::BasicBlock* before = make_.GetInsertBlock();
    const auto new_block = [&](const char* name) {
      return llvm::BasicBlock::Create(make_.getContext(), name, before->getParent());
    };
    llvm::BasicBlock *look = new_block("look"), *swap = new_block("swap"), *done = new_block("done");
    make_.CreateBr(look);

    make_.SetInsertPoint(look);
    llvm::PHINode* old = make_.CreatePHI(first->getType(), 2);
    llvm::Value* wanted = updated(old);
    make_.CreateCondBr(same_bits(wanted, old), done, swap);

    make_.SetInsertPoint(swap);
    llvm::Value* seen = compare_exchange(old, wanted);
    make_.CreateCondBr(same_bits(seen, old), done, look);
    old->addIncoming(first, before);
    old->addIncoming(seen, swap);
    make_.SetInsertPoint(done);
    return old;
  }

  llvm::IRBuilder<>& make_;
  ArithmeticEmitter& arithmetic_;
  llvm::SyncScope::ID scope_;
  Update update_;
};

}  // namespace sublet::detail::jit
