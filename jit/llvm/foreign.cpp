#include "jit/llvm/foreign.hpp"

#include <fmt/format.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/Module.h>

#include "jit/codegen/ptx_fragment.hpp"
#include "jit/llvm/arithmetic.hpp"
#include "jit/llvm/foreign_bitcode.hpp"

namespace sublet::detail::jit {
namespace {

using Kind = ForeignBody::Kind;
using llvm::Value;

std::string symbol_of(std::size_t function) { return fmt::format("sublet_foreign{}", function); }

Value* to_word(llvm::IRBuilder<>& make, Value* value) {
  return make.CreateZExt(make.CreateBitCast(value, make.getIntNTy(value->getType()->getScalarSizeInBits())),
                         make.getInt64Ty());
}
Value* from_word(llvm::IRBuilder<>& make, Value* word, llvm::Type* type) {
  return make.CreateBitCast(make.CreateTrunc(word, make.getIntNTy(type->getScalarSizeInBits())), type);
}

class Definer {
 public:
  Definer(const ForeignFunction& function, std::size_t number, llvm::Module& module)
      : function_(function), number_(number), module_(module), make_(module.getContext()) {
    const std::vector<llvm::Type*> parameters(argument_words(function), make_.getInt64Ty());
    defined_ =
        llvm::Function::Create(llvm::FunctionType::get(words(words_of(function.result)), parameters, false),
                               llvm::Function::InternalLinkage, symbol_of(number), module);
    defined_->addFnAttr(llvm::Attribute::AlwaysInline);
    defined_->setDoesNotAccessMemory();
    defined_->setDoesNotThrow();
    defined_->setWillReturn();
    make_.SetInsertPoint(llvm::BasicBlock::Create(module.getContext(), "", defined_));
  }

  void call_host() {
    llvm::Type* pointer = make_.getPtrTy();
    llvm::FunctionCallee caller =
        module_.getOrInsertFunction(host_caller, make_.getVoidTy(), pointer, pointer, pointer);
    Value* bound = module_.getOrInsertGlobal(host_symbol(number_), make_.getInt8Ty());
    through_memory([&](Value* arguments, Value* result) {
      llvm::CallInst* call = make_.CreateCall(caller, {bound, arguments, result});
      call->setOnlyAccessesInaccessibleMemOrArgMem();
      call->setDoesNotThrow();
      for (const unsigned k : {1, 2})
        call->addParamAttr(
            k, llvm::Attribute::getWithCaptureInfo(module_.getContext(), llvm::CaptureInfo::none()));
    });
  }

  void call_compiled_source(llvm::Function& entry) {
    through_memory([&](Value* arguments, Value* result) { make_.CreateCall(&entry, {arguments, result}); });
  }

  /// Its parameters and its result are scalars.
  void call_bitcode(llvm::Function& callee) {
    llvm::SmallVector<Value*> arguments;
    for (const llvm::Argument& parameter : callee.args())
      arguments.push_back(from_word(make_, defined_->getArg(parameter.getArgNo()), parameter.getType()));
    llvm::CallInst* call = make_.CreateCall(&callee, arguments);
    call->setCallingConv(callee.getCallingConv());
    give([&](unsigned) { return to_word(make_, call); });
  }

  void inline_ptx(std::string_view ptx) {
    const PtxFragment fragment = cut_fragment(function_, ptx, symbol_of(number_) + '$');
    module_.appendModuleInlineAsm(fragment.declarations);

    // The block declares registers with the names of the kernel's own, so operands are named only outside it.
    std::string before = "{\n", after, constraints;
    std::size_t operand = 0;
    const auto declare = [&](const ForeignType& value, std::string_view name, std::size_t word) {
      const unsigned bits = value.word == 8 ? 64 : 32;
      const bool is_input = name == word_in;
      before += fmt::format(".reg .b{} {}{};\n", bits, name, word);
      if (is_input) before += fmt::format("mov.b{} {}{}, ${};\n", bits, name, word, operand);
      if (!is_input) after += fmt::format("mov.b{} ${}, {}{};\n", bits, operand, name, word);
      constraints +=
          fmt::format("{}{}{}", operand++ == 0 ? "" : ",", is_input ? "" : "=", bits == 64 ? 'l' : 'r');
      return make_.getIntNTy(bits);
    };
    std::vector<llvm::Type*> results, parameters;
    std::vector<Value*> arguments;
    while (results.size() < words_of(function_.result))
      results.push_back(declare(function_.result, word_out, results.size()));
    for (const ForeignType& parameter : function_.parameters) {
      for (std::size_t word = 0; word < words_of(parameter); ++word) {
        parameters.push_back(declare(parameter, word_in, arguments.size()));
        arguments.push_back(
            make_.CreateTrunc(defined_->getArg(static_cast<unsigned>(arguments.size())), parameters.back()));
      }
    }
    for (const char c : fragment.block) before.append(c == '$' ? 2 : 1, c);

    llvm::Type* result =
        results.size() == 1 ? results[0] : llvm::StructType::get(module_.getContext(), results);
    llvm::CallInst* call =
        make_.CreateCall(llvm::InlineAsm::get(llvm::FunctionType::get(result, parameters, false),
                                              before + after + "}", constraints, false),
                         arguments);
    call->setDoesNotAccessMemory();
    call->setDoesNotThrow();
    call->addFnAttr(llvm::Attribute::WillReturn);
    give([&](unsigned word) {
      return to_word(make_, results.size() == 1 ? call : make_.CreateExtractValue(call, word));
    });
  }

 private:
  llvm::Type* words(std::size_t count) { return llvm::ArrayType::get(make_.getInt64Ty(), count); }

  void give(llvm::function_ref<Value*(unsigned)> word) {
    Value* all = llvm::PoisonValue::get(defined_->getReturnType());
    // Undefined behaviour in the function must not let LLVM drop a bounds check of its result.
    for (unsigned k = 0; k < words_of(function_.result); ++k)
      all = make_.CreateInsertValue(all, make_.CreateFreeze(word(k)), k);
    make_.CreateRet(all);
  }

  void through_memory(llvm::function_ref<void(Value* arguments, Value* result)> call) {
    Value *arguments = make_.CreateAlloca(words(defined_->arg_size())),
          *result = make_.CreateAlloca(defined_->getReturnType());
    const auto at = [&](Value* array, unsigned k) {
      return make_.CreateConstGEP1_32(make_.getInt64Ty(), array, k);
    };
    for (llvm::Argument& word : defined_->args()) make_.CreateStore(&word, at(arguments, word.getArgNo()));
    const auto generic = [&](Value* array) { return make_.CreateAddrSpaceCast(array, make_.getPtrTy()); };
    call(generic(arguments), generic(result));
    give([&](unsigned word) { return make_.CreateLoad(make_.getInt64Ty(), at(result, word)); });
  }

  const ForeignFunction& function_;
  std::size_t number_;
  llvm::Module& module_;
  llvm::IRBuilder<> make_;
  llvm::Function* defined_;
};

}  // namespace

void define_foreign_functions(const ForeignFunctions& functions, std::span<const ForeignBody> bodies,
                              TargetInfo::Family family, llvm::Module& module) {
  for (std::size_t number = 0; number < bodies.size(); ++number) {
    const ForeignBody& body = bodies[number];
    const ForeignFunction& function = *functions[number];
    const auto link = [&]() -> llvm::Function& {
      return link_foreign(function, body, family, symbol_of(number) + '_', module);
    };
    if (body.kind == Kind::unused) continue;
    Definer definer(function, number, module);
    if (body.kind == Kind::host_call) definer.call_host();
    if (body.kind == Kind::bitcode) definer.call_bitcode(link());
    if (body.kind == Kind::source_as_bitcode) definer.call_compiled_source(link());
    if (body.kind == Kind::source_as_ptx) definer.inline_ptx(*body.code);
  }
}

Value* emit_foreign_call(llvm::IRBuilder<>& builder, const ir::Op& call, llvm::ArrayRef<Value*> operands) {
  const auto [function, word] = ir::ForeignCall::of(call);
  llvm::SmallVector<Value*> words;
  for (Value* operand : operands) words.push_back(to_word(builder, operand));
  Value* all =
      builder.CreateCall(builder.GetInsertBlock()->getModule()->getFunction(symbol_of(function)), words);
  return from_word(builder, builder.CreateExtractValue(all, word),
                   llvm_type(builder.getContext(), call.type));
}

}  // namespace sublet::detail::jit
