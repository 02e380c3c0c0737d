#include "jit/llvm/arithmetic.hpp"

#include <fmt/format.h>
#include <llvm/ADT/StringExtras.h>
#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/IntrinsicsAMDGPU.h>
#include <llvm/IR/IntrinsicsNVPTX.h>
#include <llvm/IR/Module.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/Transforms/Utils/ModuleUtils.h>

#include <sublet/error.hpp>

#include "jit/codegen/math_library.hpp"

namespace sublet::detail::jit {
namespace {

using Family = TargetInfo::Family;
using llvm::Value;
namespace intrinsic = llvm::Intrinsic;

[[noreturn]] void unsupported(Opcode code, Type type) {
  throw CompileError(fmt::format("CompileError: internal error: no code for `{}` on {}; please report it",
                                 ir::name_of(code), name_of(type)));
}

/// An integer in each of `model`'s lanes, and of its type.
Value* integer_like(const Value* model, std::uint64_t number) {
  return llvm::ConstantInt::get(model->getType(), number);
}

unsigned lanes_of(const Value* vector) {
  return llvm::cast<llvm::FixedVectorType>(vector->getType())->getNumElements();
}

intrinsic::ID intrinsic_of(MathFunction function) {
  switch (function) {
    case MathFunction::sqrt: return intrinsic::sqrt;
    case MathFunction::floor: return intrinsic::floor;
    case MathFunction::ceil: return intrinsic::ceil;
    case MathFunction::trunc: return intrinsic::trunc;
    case MathFunction::round: return intrinsic::round;
    case MathFunction::rint: return intrinsic::rint;
    case MathFunction::copysign: return intrinsic::copysign;
    default: return intrinsic::fma;
  }
}

/// A function of `arity` values of `type`, which has no effects.
llvm::Function* declare_pure(llvm::Module& module, const std::string& name, llvm::Type* type,
                             std::size_t arity) {
  auto* signature = llvm::FunctionType::get(type, llvm::SmallVector<llvm::Type*>(arity, type), false);
  auto* function = llvm::cast<llvm::Function>(module.getOrInsertFunction(name, signature).getCallee());
  function->setDoesNotAccessMemory();
  function->setDoesNotThrow();
  function->setWillReturn();
  return function;
}

/// One of glibc's vector routines. Its results differ in the last bits from those of the scalar function,
/// and from those of other widths, so every call goes to the widest: a schedule then changes no result.
class VectorRoutine {
 public:
  VectorRoutine(MathFunction function, Type type, std::size_t arity, unsigned bytes) : arity_(arity) {
    const char isa = bytes == 64 ? 'e' : bytes == 32 ? 'd' : 'b';
    lanes_ = bytes / size_of(type);
    name_ = fmt::format("_ZGV{}N{}{}_{}", isa, lanes_, std::string(arity, 'v'), c_name(function, type));
  }

  bool exists() const { return host_function(name_) != 0; }

  Value* call(llvm::IRBuilder<>& builder, llvm::ArrayRef<Value*> operands) const {
    return operands[0]->getType()->isVectorTy() ? call_on_vectors(builder, operands)
                                                : call_on_scalars(builder, operands);
  }

 private:
  /// The loop vectoriser knows how to widen the call.
  Value* call_on_scalars(llvm::IRBuilder<>& builder, llvm::ArrayRef<Value*> operands) const {
    llvm::Module& module = *builder.GetInsertBlock()->getModule();
    llvm::Type* element = operands[0]->getType();
    llvm::Function* scalar = adapter(module, element, 1);
    std::vector<std::string> variants;
    // A loop that also handles doubles has half as many floats in a vector.
    for (const unsigned lanes : {lanes_, lanes_ / 2}) {
      if (lanes == 1) continue;
      variants.push_back(fmt::format("_ZGV_LLVM_N{}{}_{}({})", lanes, std::string(arity_, 'v'),
                                     scalar->getName().str(),
                                     adapter(module, element, lanes)->getName().str()));
    }
    llvm::CallInst* result = builder.CreateCall(scalar, operands);
    result->addFnAttr(
        llvm::Attribute::get(module.getContext(), "vector-function-abi-variant", llvm::join(variants, ",")));
    return result;
  }

  Value* call_on_vectors(llvm::IRBuilder<>& builder, llvm::ArrayRef<Value*> operands) const {
    const unsigned width = lanes_of(operands[0]), lanes = std::min(width, lanes_);
    llvm::Function* routine =
        adapter(*builder.GetInsertBlock()->getModule(), operands[0]->getType()->getScalarType(), lanes);
    if (lanes == width) return builder.CreateCall(routine, operands);
    llvm::SmallVector<Value*> results;
    for (unsigned first = 0; first < width; first += lanes) {
      llvm::SmallVector<Value*> parts;
      for (Value* operand : operands)
        parts.push_back(builder.CreateShuffleVector(operand, llvm::createSequentialMask(first, lanes, 0)));
      results.push_back(builder.CreateCall(routine, parts));
    }
    return llvm::concatenateVectors(builder, results);
  }

  /// The routine as a function of `lanes` values.
  llvm::Function* adapter(llvm::Module& module, llvm::Type* element, unsigned lanes) const {
    const std::string name = lanes == lanes_ ? name_ : fmt::format("sublet.{}.{}", name_.substr(4), lanes);
    if (llvm::Function* known = module.getFunction(name)) return known;
    llvm::Function* function =
        declare_pure(module, name, lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes), arity_);
    // The vectoriser must find it unchanged, although nothing may call it until then.
    llvm::appendToCompilerUsed(module, {function});
    if (lanes == lanes_) return function;

    function->setLinkage(llvm::Function::InternalLinkage);
    function->addFnAttr(llvm::Attribute::NoInline);
    llvm::IRBuilder<> builder(llvm::BasicBlock::Create(module.getContext(), "", function));
    llvm::SmallVector<int> repeated;
    for (unsigned lane = 0; lane < lanes_; ++lane) repeated.push_back(static_cast<int>(lane % lanes));
    llvm::SmallVector<Value*> wide;
    for (llvm::Argument& argument : function->args()) {
      wide.push_back(lanes == 1 ? builder.CreateVectorSplat(lanes_, &argument)
                                : builder.CreateShuffleVector(&argument, repeated));
    }
    Value* result = builder.CreateCall(adapter(module, element, lanes_), wide);
    builder.CreateRet(lanes == 1
                          ? builder.CreateExtractElement(result, std::uint64_t{0})
                          : builder.CreateShuffleVector(result, llvm::ArrayRef(repeated).take_front(lanes)));
    return function;
  }

  std::size_t arity_;
  unsigned lanes_ = 0;
  std::string name_;
};

/// A sum or a difference that takes a product in, the left one if there are two; or null. Left to LLVM, the
/// choice would follow the code around it, and a launch would round otherwise once it is fused with others.
Value* multiply_add(llvm::IRBuilderBase& make, Value* left, Value* right, Opcode code) {
  using namespace llvm::PatternMatch;
  const auto negated_if = [&](bool negates, Value* value) {
    return negates ? make.CreateFNeg(value) : value;
  };
  for (const bool is_left : {true, false}) {
    Value *product = is_left ? left : right, *x = nullptr, *y = nullptr;
    bool negates = !is_left && code == Opcode::sub;
    while (match(product, m_FNeg(m_Value(product)))) negates = !negates;
    if (!match(product, m_FMul(m_Value(x), m_Value(y)))) continue;
    Value* addend = is_left ? negated_if(code == Opcode::sub, right) : left;
    return make.CreateIntrinsic(llvm::Intrinsic::fmuladd, {left->getType()},
                                {negated_if(negates, x), y, addend});
  }
  return nullptr;
}

}  // namespace

llvm::Type* llvm_type(llvm::LLVMContext& context, Type type) {
  if (type == Type::f32) return llvm::Type::getFloatTy(context);
  if (type == Type::f64) return llvm::Type::getDoubleTy(context);
  return llvm::Type::getIntNTy(context, width_of(type));
}

Value* ArithmeticEmitter::emit(const ir::Op& op, Type from, llvm::ArrayRef<Value*> operands) {
  const llvm::IRBuilder<>::FastMathFlagGuard guard(builder_);
  builder_.setFastMathFlags(liberties(op));
  Value* a = operands[0];
  Value* b = operands.size() > 1 ? operands[1] : nullptr;
  switch (op.code) {
    case Opcode::select: return builder_.CreateSelect(a, b, operands[2]);
    case Opcode::convert: return convert(from, op.type, a);
    case Opcode::bitcast: return builder_.CreateBitCast(a, type_like(a, op.type));
    default: break;
  }
  if (is_half(from)) unsupported(op.code, from);
  if (op.code == Opcode::math) return call(op.as<MathFunction>(), op.type, operands);
  const bool adds = is_floating(from) && (op.code == Opcode::add || op.code == Opcode::sub);
  if (adds && math_ == Math::standard && !builder_.getFastMathFlags().allowReassoc()) {
    if (Value* fused = multiply_add(builder_, a, b, op.code)) return fused;
  }
  return is_floating(from) ? floating(op, a, b) : integer(op, from, a, b);
}

llvm::Type* ArithmeticEmitter::type_like(const Value* model, Type type) const {
  return model->getType()->getWithNewType(llvm_type(builder_.getContext(), type));
}

llvm::FastMathFlags ArithmeticEmitter::liberties(const ir::Op& op) const {
  const bool fusable = op.code == Opcode::add || op.code == Opcode::sub || op.code == Opcode::mul;
  llvm::FastMathFlags flags;
  if (math_ == Math::fast &&
      (fusable || op.code == Opcode::div || op.code == Opcode::math || op.code == Opcode::rsqrt)) {
    // NaNs and infinities stay values: assuming them away would make poison.
    flags.setFast();
    flags.setNoNaNs(false);
    flags.setNoInfs(false);
  }
  if (math_ == Math::standard && fusable) flags.setAllowContract();
  if (op.code == Opcode::add && op.as<ir::Grouping>() == ir::Grouping::free) flags.setAllowReassoc();
  return flags;
}

Value* ArithmeticEmitter::integer(const ir::Op& op, Type from, Value* a, Value* b) {
  auto& make = builder_;
  const bool is_signed = detail::is_signed(from);
  const unsigned width = width_of(from);
  const auto shift = [&] { return make.CreateAnd(make.CreateZExtOrTrunc(b, a->getType()), width - 1); };
  const auto count = [&](Value* bits) { return make.CreateZExtOrTrunc(bits, type_like(bits, op.type)); };
  switch (op.code) {
    case Opcode::add: return make.CreateAdd(a, b);
    case Opcode::sub: return make.CreateSub(a, b);
    case Opcode::mul: return make.CreateMul(a, b);
    case Opcode::div:
    case Opcode::rem: return divide(op.code, from, a, b);
    case Opcode::mul_high: {
      llvm::Type* wide = a->getType()->getExtendedType();
      Value* product = make.CreateMul(make.CreateZExt(a, wide), make.CreateZExt(b, wide));
      return make.CreateTrunc(make.CreateLShr(product, width), a->getType());
    }
    case Opcode::neg: return make.CreateNeg(a);
    case Opcode::abs: return is_signed ? make.CreateBinaryIntrinsic(intrinsic::abs, a, make.getFalse()) : a;
    case Opcode::min: return make.CreateBinaryIntrinsic(is_signed ? intrinsic::smin : intrinsic::umin, a, b);
    case Opcode::max: return make.CreateBinaryIntrinsic(is_signed ? intrinsic::smax : intrinsic::umax, a, b);
    case Opcode::logical_and:
    case Opcode::bit_and: return make.CreateAnd(a, b);
    case Opcode::logical_or:
    case Opcode::bit_or: return make.CreateOr(a, b);
    case Opcode::bit_xor: return make.CreateXor(a, b);
    case Opcode::bit_not: return make.CreateNot(a);
    case Opcode::shl: return make.CreateShl(a, shift());
    case Opcode::shr: return is_signed ? make.CreateAShr(a, shift()) : make.CreateLShr(a, shift());
    case Opcode::popcount: return count(make.CreateUnaryIntrinsic(intrinsic::ctpop, a));
    case Opcode::leading_zeros: return count(make.CreateBinaryIntrinsic(intrinsic::ctlz, a, make.getFalse()));
    case Opcode::trailing_zeros:
      return count(make.CreateBinaryIntrinsic(intrinsic::cttz, a, make.getFalse()));
    case Opcode::eq: return make.CreateICmpEQ(a, b);
    case Opcode::ne: return make.CreateICmpNE(a, b);
    case Opcode::lt: return is_signed ? make.CreateICmpSLT(a, b) : make.CreateICmpULT(a, b);
    case Opcode::le: return is_signed ? make.CreateICmpSLE(a, b) : make.CreateICmpULE(a, b);
    default: unsupported(op.code, from);
  }
}

Value* ArithmeticEmitter::divide(Opcode code, Type type, Value* a, Value* b) {
  auto& make = builder_;
  // Dividing by 1 instead gives the defined result in every case but the quotient by zero.
  Value* by_zero = make.CreateIsNull(b);
  Value* undefined = by_zero;
  if (is_signed(type)) {
    Value* lowest = make.CreateICmpEQ(a, integer_like(a, std::uint64_t{1} << (width_of(type) - 1)));
    Value* minus_one = make.CreateICmpEQ(b, llvm::Constant::getAllOnesValue(b->getType()));
    undefined = make.CreateOr(by_zero, make.CreateAnd(lowest, minus_one));
  }
  Value* divisor = make.CreateSelect(undefined, integer_like(b, 1), b);
  if (code == Opcode::rem) return is_signed(type) ? make.CreateSRem(a, divisor) : make.CreateURem(a, divisor);
  Value* quotient = is_signed(type) ? make.CreateSDiv(a, divisor) : make.CreateUDiv(a, divisor);
  return make.CreateSelect(by_zero, integer_like(b, 0), quotient);
}

Value* ArithmeticEmitter::floating(const ir::Op& op, Value* a, Value* b) {
  auto& make = builder_;
  switch (op.code) {
    case Opcode::add: return make.CreateFAdd(a, b);
    case Opcode::sub: return make.CreateFSub(a, b);
    case Opcode::mul: return make.CreateFMul(a, b);
    case Opcode::div: return make.CreateFDiv(a, b);
    case Opcode::neg: return make.CreateFNeg(a);
    case Opcode::abs: return make.CreateUnaryIntrinsic(intrinsic::fabs, a);
    case Opcode::rsqrt: return reciprocal_root(op.type, a);
    case Opcode::min: return make.CreateMinimumNum(a, b);
    case Opcode::max: return make.CreateMaximumNum(a, b);
    case Opcode::eq: return make.CreateFCmpOEQ(a, b);
    case Opcode::ne: return make.CreateFCmpUNE(a, b);
    case Opcode::lt: return make.CreateFCmpOLT(a, b);
    case Opcode::le: return make.CreateFCmpOLE(a, b);
    default: unsupported(op.code, op.type);
  }
}

Value* ArithmeticEmitter::reciprocal_root(Type type, Value* x) {
  auto& make = builder_;
  const auto number = [&](double value) { return llvm::ConstantFP::get(x->getType(), value); };
  const bool fast = math_ == Math::fast;
  if (family_ == Family::nvidia) {
    // The `.ftz` form for doubles computes only the upper half of the result.
    if (type == Type::f64) return make.CreateIntrinsic(intrinsic::nvvm_rsqrt_approx_d, {x});
    return make.CreateIntrinsic(fast ? intrinsic::nvvm_rsqrt_approx_ftz_f : intrinsic::nvvm_rsqrt_approx_f,
                                {x});
  }
  if (family_ == Family::amd && type == Type::f32) {
    if (fast) return make.CreateUnaryIntrinsic(intrinsic::amdgcn_rsq, x);
    // The instruction is right to 1 ulp, but takes a subnormal number for zero.
    Value* tiny = make.CreateFCmpOLT(x, number(0x1p-126));
    Value* scaled = make.CreateFMul(x, make.CreateSelect(tiny, number(0x1p24), number(1)));
    Value* result = make.CreateUnaryIntrinsic(intrinsic::amdgcn_rsq, scaled);
    return make.CreateFMul(result, make.CreateSelect(tiny, number(0x1p12), number(1)));
  }
  return make.CreateFDiv(number(1), make.CreateUnaryIntrinsic(intrinsic::sqrt, x));
}

Value* ArithmeticEmitter::convert(Type from, Type to, Value* value) {
  auto& make = builder_;
  if (from == to) return value;
  if (from == Type::f16 && to == Type::f32) return half_to_float(value);
  if (from == Type::f32 && to == Type::f16) return float_to_half(value);
  if (is_half(from) || is_half(to)) unsupported(Opcode::convert, is_half(from) ? from : to);

  llvm::Type* target = type_like(value, to);
  if (!is_floating(from)) {
    if (to == Type::boolean) return make.CreateIsNotNull(value);
    if (!is_floating(to)) return make.CreateIntCast(value, target, is_signed(from));
    return is_signed(from) ? make.CreateSIToFP(value, target) : make.CreateUIToFP(value, target);
  }
  if (to == Type::boolean) return make.CreateFCmpUNE(value, llvm::Constant::getNullValue(value->getType()));
  if (is_floating(to)) return make.CreateFPCast(value, target);
  return make.CreateIntrinsic(target, is_signed(to) ? intrinsic::fptosi_sat : intrinsic::fptoui_sat, {value});
}

// Without F16C, LLVM would call a compiler's support library, which the process may not have.
Value* ArithmeticEmitter::half_to_float(Value* half) {
  auto& make = builder_;
  llvm::Type *floats = type_like(half, Type::f32), *words = type_like(half, Type::u32);
  if (target_.converts_halves)
    return make.CreateFPExt(make.CreateBitCast(half, floats->getWithNewType(make.getHalfTy())), floats);

  Value* bits = make.CreateZExt(half, words);
  Value* magnitude = make.CreateShl(make.CreateAnd(bits, 0x7fff), 13);
  // The product corrects the exponent's bias, and normalises a subnormal.
  Value* finite =
      make.CreateFMul(make.CreateBitCast(magnitude, floats), llvm::ConstantFP::get(floats, 0x1p112));
  Value* result = make.CreateSelect(make.CreateICmpUGE(magnitude, integer_like(bits, 0x7c00 << 13)),
                                    make.CreateOr(magnitude, 0x7f800000), make.CreateBitCast(finite, words));
  return make.CreateBitCast(make.CreateOr(result, make.CreateShl(make.CreateAnd(bits, 0x8000), 16)), floats);
}

Value* ArithmeticEmitter::float_to_half(Value* value) {
  auto& make = builder_;
  llvm::Type *floats = value->getType(), *words = type_like(value, Type::u32),
             *halves = type_like(value, Type::f16);
  if (target_.converts_halves) {
    // The fence keeps a GPU from merging the operation before into this one, which would round only once.
    if (family_ != Family::host) value = make.CreateArithmeticFence(value, value->getType());
    return make.CreateBitCast(make.CreateFPTrunc(value, floats->getWithNewType(make.getHalfTy())), halves);
  }

  Value* bits = make.CreateBitCast(value, words);
  const auto bits_of = [&](float number) { return integer_like(bits, std::bit_cast<std::uint32_t>(number)); };
  Value* magnitude = make.CreateAnd(bits, 0x7fffffff);
  // A float near 0.5 has the spacing of a subnormal half, so the sum does the rounding.
  Value* sum = make.CreateFAdd(make.CreateBitCast(magnitude, floats), llvm::ConstantFP::get(floats, 0.5));
  Value* subnormal = make.CreateSub(make.CreateBitCast(sum, words), bits_of(0.5F));
  Value* to_even =
      make.CreateAdd(make.CreateAnd(make.CreateLShr(magnitude, 13), 1), integer_like(bits, 0xfff));
  Value* normal =
      make.CreateLShr(make.CreateAdd(make.CreateSub(magnitude, integer_like(bits, 112 << 23)), to_even), 13);

  Value* result = make.CreateSelect(make.CreateICmpULT(magnitude, bits_of(0x1p-14F)), subnormal, normal);
  result =
      make.CreateSelect(make.CreateICmpUGE(magnitude, bits_of(0x1p16F)), integer_like(bits, 0x7c00), result);
  result = make.CreateSelect(make.CreateFCmpUNO(value, value), integer_like(bits, 0x7e00), result);
  return make.CreateTrunc(make.CreateOr(result, make.CreateAnd(make.CreateLShr(bits, 16), 0x8000)), halves);
}

Value* ArithmeticEmitter::call(MathFunction function, Type type, llvm::ArrayRef<Value*> operands) {
  llvm::Type* result = operands[0]->getType();
  if (is_exact(function)) return builder_.CreateIntrinsic(result, intrinsic_of(function), operands);

  // The libraries rely on the order of their operations.
  builder_.clearFastMathFlags();
  std::string name = c_name(function, type);
  if (family_ == Family::nvidia) {
    const bool quick = math_ == Math::fast && type == Type::f32 && has_approximation(function);
    name = (quick ? "__nv_fast_" : "__nv_") + name;
  } else if (family_ == Family::amd) {
    name = fmt::format("__ocml_{}_f{}", ir::name_of(function), width_of(type));
  } else if (const VectorRoutine routine(function, type, operands.size(), target_.vector_bytes);
             routine.exists()) {
    return routine.call(builder_, operands);
  }
  llvm::Module& module = *builder_.GetInsertBlock()->getModule();
  llvm::Function* callee = declare_pure(module, name, result->getScalarType(), operands.size());
  const auto call_on = [&](llvm::ArrayRef<Value*> scalars) {
    llvm::CallInst* call = builder_.CreateCall(callee, scalars);
    // LLVM would turn fmod into an instruction, and others into near equivalents.
    if (family_ == Family::host) call->addFnAttr(llvm::Attribute::NoBuiltin);
    return call;
  };
  if (!result->isVectorTy()) return call_on(operands);

  Value* results = llvm::PoisonValue::get(result);
  for (unsigned lane = 0; lane < lanes_of(results); ++lane) {
    llvm::SmallVector<Value*> scalars;
    for (Value* operand : operands) scalars.push_back(builder_.CreateExtractElement(operand, lane));
    results = builder_.CreateInsertElement(results, call_on(scalars), lane);
  }
  return results;
}

}  // namespace sublet::detail::jit
