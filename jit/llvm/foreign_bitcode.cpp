#include "jit/llvm/foreign_bitcode.hpp"

#include <fmt/format.h>
#include <llvm/Analysis/ValueTracking.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/Bitcode/BitcodeWriter.h>
#include <llvm/Demangle/Demangle.h>
#include <llvm/IR/DebugInfo.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/Verifier.h>
#include <llvm/IRReader/IRReader.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Support/SourceMgr.h>
#include <llvm/Transforms/IPO/GlobalDCE.h>

#include <sublet/error.hpp>

#include "jit/codegen/math_library.hpp"
#include "jit/llvm/arithmetic.hpp"
#include "jit/llvm/emit.hpp"
#include "jit/llvm/host.hpp"
#include "jit/llvm/target.hpp"

namespace sublet::detail::jit {
namespace {

using Family = TargetInfo::Family;

[[noreturn]] void fail(const ForeignFunction& function, std::string_view message) {
  throw CompileError(heading("CompileError", function).append(message));
}

/// A C++ function's name with its namespaces and template arguments, but with no parameters.
std::string plain_name(const llvm::Function& function) {
  std::string symbol = function.getName().str();
  llvm::ItaniumPartialDemangler demangler;
  if (demangler.partialDemangle(symbol.c_str()) || !demangler.isFunction()) return symbol;
  const std::unique_ptr<char, void (*)(void*)> name(demangler.getFunctionName(nullptr, nullptr), std::free);
  return name.get();
}

bool has_signature(const llvm::Function& candidate, const ForeignFunction& function) {
  const auto is = [](const llvm::Type* given, const ForeignType& wanted) {
    return given == llvm_type(given->getContext(), wanted.type) ||
           (wanted.type == Type::f16 && given->isHalfTy()) ||
           (wanted.type == Type::bf16 && given->isBFloatTy());
  };
  return !candidate.isVarArg() && is(candidate.getReturnType(), function.result) &&
         std::ranges::equal(candidate.getFunctionType()->params(), function.parameters, is);
}

llvm::Function& find(const ForeignFunction& function, const std::string& file, llvm::Module& code) {
  const auto is_struct = [](const ForeignType& value) { return value.type == Type::none; };
  if (is_struct(function.result) || std::ranges::any_of(function.parameters, is_struct)) {
    fail(function,
         fmt::format("it passes a struct, and {} is bitcode, where each compiler does that in its own "
                     "way\nPass the members one by one, or give the function as source.",
                     file));
  }
  std::vector<llvm::Function*> named, fitting;
  for (llvm::Function& each : code) {
    if (each.isDeclaration() || (each.getName() != function.name && plain_name(each) != function.name))
      continue;
    named.push_back(&each);
    if (has_signature(each, function)) fitting.push_back(&each);
  }
  if (fitting.size() == 1) return *fitting.front();
  if (named.empty()) {
    fail(function, fmt::format("{} defines no function of that name\nCheck the name. A compiler drops a "
                               "function that is inline or static, unless something calls it.",
                               file));
  }
  std::string list;
  for (const llvm::Function* each : named)
    llvm::raw_string_ostream(list) << "  " << each->getName() << ": " << *each->getFunctionType() << "\n";
  fail(function,
       fmt::format("{} has {} function {}. It has:\n{}{}", file, fitting.empty() ? "no" : "more than one",
                   signature_of(function), list,
                   fitting.empty() ? "Give the signature the same types." : "Use one of those names."));
}

/// Leaves the entry and what it needs, with nothing that ties them to another processor or compiler.
void isolate(llvm::Module& code, llvm::Function& entry) {
  llvm::StripDebugInfo(code);
  code.setModuleInlineAsm("");
  while (!code.named_metadata_empty()) code.eraseNamedMetadata(&*code.named_metadata_begin());
  for (llvm::GlobalVariable& variable : llvm::make_early_inc_range(code.globals())) {
    if (variable.hasAppendingLinkage()) variable.eraseFromParent();
  }
  for (llvm::GlobalValue& value : code.global_values()) {
    if (value.isDeclaration()) continue;
    if (auto* object = llvm::dyn_cast<llvm::GlobalObject>(&value)) object->setComdat(nullptr);
    value.setLinkage(&value == &entry ? llvm::GlobalValue::ExternalLinkage
                                      : llvm::GlobalValue::InternalLinkage);
  }
  llvm::ModuleAnalysisManager no_analyses;
  llvm::GlobalDCEPass().run(code, no_analyses);

  for (llvm::Function& each : code) {
    if (each.isDeclaration()) continue;
    each.setAttributes(each.getAttributes().removeFnAttributes(code.getContext()));
    each.addFnAttr(llvm::Attribute::AlwaysInline);
    each.setDoesNotThrow();
    for (llvm::Instruction& instruction : llvm::instructions(each)) {
      if (auto* call = llvm::dyn_cast<llvm::CallBase>(&instruction))
        call->removeFnAttr(llvm::Attribute::NoInline);
    }
  }
}

void check_instruction(const ForeignFunction& function, const llvm::Instruction& instruction) {
  if (instruction.isAtomic()) refuse_impure(function, "an atomic operation");
  const llvm::Value* written = nullptr;
  if (const auto* store = llvm::dyn_cast<llvm::StoreInst>(&instruction)) written = store->getPointerOperand();
  if (const auto* fill = llvm::dyn_cast<llvm::MemIntrinsic>(&instruction)) written = fill->getDest();
  if (written != nullptr && llvm::isa<llvm::GlobalVariable>(written = llvm::getUnderlyingObject(written)))
    refuse_impure(function, fmt::format("a store to `{}`", llvm::demangle(written->getName())));
}

void check_declaration(const ForeignFunction& function, const llvm::Function& callee, Family family) {
  const llvm::StringRef name = callee.getName();
  if (callee.isIntrinsic()) {
    const auto is_in_name = [&](const char* part) { return name.contains(part); };
    if (callee.isConvergent() ||
        std::ranges::any_of(std::array{".sreg.", ".workitem.", ".workgroup.", ".implicitarg.", ".dispatch.",
                                       ".mbcnt.", ".s.mem", "counter"},
                            is_in_name))
      refuse_impure(function, fmt::format("`{}`", name.str()));
  } else if (family == Family::host ? host_function(name.str()) == 0
                                    : !is_of_device_library(callee) && name != "__nvvm_reflect") {
    refuse_undefined(function, name);
  }
}

void check_purity(const ForeignFunction& function, llvm::Module& code, Family family) {
  for (const llvm::Function& each : code) {
    if (each.isDeclaration()) check_declaration(function, each, family);
    for (const llvm::Instruction& instruction : llvm::instructions(each))
      check_instruction(function, instruction);
  }
  for (llvm::GlobalVariable& variable : code.globals()) {
    if (variable.getName().starts_with("__oclc_")) continue;
    if (variable.getAddressSpace() == shared_space) refuse_impure(function, "shared memory");
    if (variable.isDeclaration()) refuse_undefined(function, variable.getName());
    const bool may_be_set = !variable.isConstant() || variable.isExternallyInitialized();
    if (variable.isThreadLocal() || (may_be_set && (variable.getInitializer()->isNullValue() ||
                                                    llvm::isa<llvm::UndefValue>(variable.getInitializer()))))
      refuse_variable(function, variable.getName());
    variable.setExternallyInitialized(false);
  }
}

}  // namespace

llvm::Function& link_foreign(const ForeignFunction& function, const ForeignBody& body, Family family,
                             const std::string& prefix, llvm::Module& module) {
  const std::string file = code_for(function, family)->files.front().name;
  auto parsed = llvm::parseBitcodeFile({*body.code, file}, module.getContext());
  if (!parsed) {
    fail(function,
         fmt::format("LLVM cannot read the bitcode of {}: {}\nUse a compiler whose LLVM is no newer "
                     "than Sublet's.",
                     file, llvm::toString(parsed.takeError())));
  }
  llvm::Module& code = **parsed;
  llvm::Function* entry =
      body.kind == ForeignBody::Kind::bitcode ? &find(function, file, code) : code.getFunction(source_entry);
  if (entry == nullptr)
    fail(function, "its call is missing from what hiprtc made\nLook for a macro left open.");
  if (llvm::is_contained({llvm::CallingConv::PTX_Kernel, llvm::CallingConv::AMDGPU_KERNEL},
                         entry->getCallingConv()))
    fail(function, "it is a kernel\nName a device function.");
  isolate(code, *entry);
  check_purity(function, code, family);

  // Or a helper called `exp` would take the calls that the kernel makes to the math library.
  for (llvm::GlobalValue& value : code.global_values()) {
    if (!value.isDeclaration()) value.setName(prefix + value.getName().str());
  }
  const std::string symbol = entry->getName().str();
  code.setTargetTriple(module.getTargetTriple());
  code.setDataLayout(module.getDataLayout());
  if (llvm::Linker::linkModules(module, std::move(*parsed)))
    fail(function, fmt::format("LLVM cannot link {} into the kernel", file));
  llvm::Function& linked = *module.getFunction(symbol);
  linked.setLinkage(llvm::GlobalValue::InternalLinkage);
  return linked;
}

ForeignCode read_llvm(const std::string& name, const std::string& contents) {
  const auto refuse = [&](std::string_view problem, std::string_view remedy) {
    throw BuildError(fmt::format("BuildError in foreign code {}: {}\n{}", name,
                                 std::string_view(llvm::StringRef(problem).rtrim()), remedy));
  };
  constexpr std::string_view how =
      "Make it with clang -c -emit-llvm, of a version no newer than Sublet's LLVM.";
  register_target(Family::host);  // It turns LLVM's fatal errors into exceptions.
  const std::shared_lock lock(llvm_globals());
  auto context = std::make_unique<llvm::LLVMContext>();
  context->setDiagnosticHandlerCallBack([](const llvm::DiagnosticInfo*, void*) {});
  llvm::SMDiagnostic diagnostic;
  std::unique_ptr<llvm::Module> module;
  try {
    module = llvm::parseIR({contents, name}, diagnostic, *context);
  } catch (const FatalError& error) {
    std::ignore = context.release();  // its destructor could follow pointers into frames that are gone
    refuse(error.what(), how);
  }
  std::string problems;
  llvm::raw_string_ostream stream(problems);
  if (!module) diagnostic.print(nullptr, stream, false);
  if (!module || llvm::verifyModule(*module, &stream)) refuse("LLVM cannot read it:\n" + problems, how);

  const llvm::Triple::ArchType architecture = module->getTargetTriple().getArch();
  ForeignCode code{.is_bitcode = true,
                   .for_cpu = architecture == llvm::Triple(processor_named("cpu").triple).getArch(),
                   .for_nvidia = architecture == llvm::Triple::nvptx64,
                   .for_amd = architecture == llvm::Triple::amdgcn,
                   .files = {{name, {}}}};
  if (!code.for_cpu && !code.for_nvidia && !code.for_amd) {
    refuse(fmt::format("its target triple is \"{}\"", module->getTargetTriple().str()),
           "Compile it for nvptx64, for amdgcn or for this CPU.");
  }
  llvm::raw_string_ostream bitcode(code.files.front().text);
  llvm::WriteBitcodeToFile(*module, bitcode);
  return code;
}

}  // namespace sublet::detail::jit
