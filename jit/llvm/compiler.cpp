// Runs LLVM: links the math library, optimises, and generates code.
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/TargetParser.h>
#include <llvm/Transforms/IPO/Internalize.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <shared_mutex>

#include "jit/codegen/backend.hpp"
#include "jit/codegen/math_library.hpp"
#include "jit/codegen/ptx_assembly.hpp"
#include "jit/codegen/ptx_fragment.hpp"
#include "jit/llvm/emit.hpp"
#include "jit/llvm/foreign.hpp"
#include "jit/llvm/foreign_bitcode.hpp"
#include "jit/llvm/linker.hpp"
#include "jit/llvm/long_entries.hpp"
#include "jit/llvm/ptx.hpp"
#include "jit/llvm/target.hpp"

namespace sublet::detail::jit {
namespace {

using Family = TargetInfo::Family;

/// For PTX with no library calls. The schedule has done the loop transforms, and ptxas optimises again.
constexpr llvm::StringLiteral short_pipeline =
    "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),jump-threading,gvn,dse,simplifycfg,infer-alignment)";

/// Version 5 is the newest that all of ROCm 6 and 7 load. HIP reports ROCm 6.0 as 60000000.
unsigned code_object_version(const TargetInfo& target) {
  return target.driver_version != 0 && target.driver_version < 60'000'000 ? 400 : 500;
}

/// Code with the instructions that later cards lack must say so.
TargetInfo processor_for(const Module& module, TargetInfo target) {
  if (needs_sm_90a(module)) target.name = "sm_90a";
  return target;
}

/// One run of LLVM. It owns everything that a fatal error can leave half-changed.
class Compilation {
 public:
  Compilation(const Module& source, const TargetInfo& target, std::span<const ForeignBody> foreign)
      : source_(source),
        target_(target),
        foreign_(foreign),
        machine_(processor_for(source, target), source.math) {
    context_.setDiagnosticHandlerCallBack(collect, &errors_);
    module_.setTargetTriple(machine_->getTargetTriple());
    module_.setDataLayout(machine_->createDataLayout());
  }

  Output run(Listings listings) {
    context_.setDiscardValueNames(listings == Listings::none);
    build();
    optimise();
    if (target_.family == Family::nvidia) finish_for_ptx(source_, target_, module_);

    Output output;
    if (listings == Listings::all) llvm::raw_string_ostream(output.llvm_ir) << module_;
    if (target_.family == Family::nvidia) {
      output.assembly = generate(module_, llvm::CodeGenFileType::AssemblyFile);
      for (const ForeignBody& body : foreign_) {
        if (body.kind == ForeignBody::Kind::source_as_ptx) raise_version(output.assembly, *body.code);
      }
      output.image = to_bytes(output.assembly + '\0');
      output.is_ptx = true;
      return output;
    }
    if (listings == Listings::all) {
      copy_ = llvm::CloneModule(module_);
      output.assembly = generate(*copy_, llvm::CodeGenFileType::AssemblyFile);
    }
    output.image = to_bytes(generate(module_, llvm::CodeGenFileType::ObjectFile));
    return output;
  }

 private:
  static void collect(const llvm::DiagnosticInfo* diagnostic, void* errors) {
    if (diagnostic->getSeverity() != llvm::DS_Error) return;
    llvm::raw_string_ostream stream(*static_cast<std::string*>(errors));
    llvm::DiagnosticPrinterRawOStream printer(stream);
    diagnostic->print(printer);
    stream << "\n";
  }
  void check() const {
    if (!errors_.empty()) fail(target_, llvm::StringRef(errors_).rtrim());
  }

  void build() {
    define_foreign_functions(source_.foreign, foreign_, target_.family, module_);
    emit_module(source_, target_, module_);
    llvm::raw_string_ostream problems(errors_);
    llvm::verifyModule(module_, &problems);
    check();

    if (target_.family == Family::host) {
      for (llvm::Function& function : module_) {
        function.addFnAttr("prefer-vector-width", "512");
        function.addFnAttr("min-legal-vector-width", "512");
        // Large arrays must meet the stack's guard page, not step over it.
        function.addFnAttr("probe-stack", "inline-asm");
      }
    } else if (const auto needed = library_call(source_)) {
      link(device_library(target_.family, ir::name_of(*needed)));
    } else if (const auto called = llvm::find_if(module_, is_of_device_library); called != module_.end()) {
      link(device_library(target_.family, called->getName()));
    }
    if (target_.family == Family::amd) {
      module_.setModuleFlag(llvm::Module::Error, "amdhsa_code_object_version", code_object_version(target_));
      define_ocml_settings();
    }
  }

  /// Reads only the functions that are called.
  void link(const Bitcode& bitcode) {
    auto library = llvm::getLazyBitcodeModule({as_text(bitcode.bytes), "math library"}, context_);
    if (!library) fail(target_, "the math library is unreadable: " + llvm::toString(library.takeError()));
    (*library)->setTargetTriple(module_.getTargetTriple());
    (*library)->setDataLayout(module_.getDataLayout());
    llvm::Linker::linkModules(module_, std::move(*library), llvm::Linker::LinkOnlyNeeded,
                              [](llvm::Module& module, const llvm::StringSet<>& linked) {
                                llvm::internalizeModule(module, [&](const llvm::GlobalValue& value) {
                                  return !linked.contains(value.getName());
                                });
                              });
    check();
    for (const llvm::Function& function : module_) {
      const bool missing = function.isDeclaration() && !function.isIntrinsic() && !function.use_empty();
      if (missing && function.getName() != "__nvvm_reflect") {
        fail(target_, "the math library lacks " + function.getName().str());
      }
    }
  }

  /// ocml reads its options from constants. Distributions ship files for them, but not for every processor.
  void define_ocml_settings() {
    const llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(target_.name);
    const std::pair<const char*, unsigned> settings[] = {
        {"__oclc_ISA_version", isa.Major * 1000 + isa.Minor * 100 + isa.Stepping},
        {"__oclc_ABI_version", code_object_version(target_)},
        {"__oclc_wavefrontsize64", target_.subgroup_width == 64},
        {"__oclc_correctly_rounded_sqrt32", 1},
        {"__oclc_daz_opt", 0},
        {"__oclc_finite_only_opt", 0},
        {"__oclc_unsafe_math_opt", source_.math == Math::fast}};
    for (const auto& [name, value] : settings) {
      if (llvm::GlobalVariable* setting = module_.getNamedGlobal(name)) {
        setting->setInitializer(llvm::ConstantInt::get(setting->getValueType(), value));
        setting->setConstant(true);
        setting->setLinkage(llvm::GlobalValue::InternalLinkage);
      }
    }
  }

  void optimise() {
    // On a GPU the schedule has laid the loops out already.
    const bool host = target_.family == Family::host;
    llvm::PipelineTuningOptions tuning;
    tuning.LoopVectorization = tuning.LoopInterleaving = tuning.SLPVectorization = host;
    llvm::PassBuilder& builder =
        builder_.emplace(machine_.get(), tuning, std::nullopt, long_entries_.callbacks());
    builder.registerModuleAnalyses(modules_);
    builder.registerCGSCCAnalyses(call_graphs_);
    builder.registerFunctionAnalyses(functions_);
    builder.registerLoopAnalyses(loops_);
    builder.crossRegisterProxies(loops_, functions_, call_graphs_, modules_);
    if (target_.family == Family::nvidia && !library_call(source_) && foreign_.empty()) {
      llvm::cantFail(builder.parsePassPipeline(optimiser_, short_pipeline));
    } else {
      optimiser_ = builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
    }
    optimiser_.run(module_, modules_);
    long_entries_.optimise(module_, builder, functions_);
    modules_.clear();
    check();
  }

  std::string generate(llvm::Module& module, llvm::CodeGenFileType type) {
    generator_.emplace();
    if (machine_->addPassesToEmitFile(*generator_, stream_, nullptr, type)) {
      fail(target_, "LLVM was built without its code generator");
    }
    generator_->run(module);
    generator_.reset();
    std::string code(code_);
    code_.clear();
    check();
    return code;
  }

  const Module& source_;
  const TargetInfo& target_;
  std::span<const ForeignBody> foreign_;
  std::string errors_;
  MachineLease machine_;
  LongEntries long_entries_{source_, target_.family};
  llvm::LLVMContext context_;
  llvm::Module module_{"sublet", context_};
  std::unique_ptr<llvm::Module> copy_;

  std::optional<llvm::PassBuilder> builder_;
  llvm::LoopAnalysisManager loops_;
  llvm::FunctionAnalysisManager functions_;
  llvm::CGSCCAnalysisManager call_graphs_;
  llvm::ModuleAnalysisManager modules_;
  llvm::ModulePassManager optimiser_;

  llvm::SmallString<0> code_;
  llvm::raw_svector_ostream stream_{code_};
  std::optional<llvm::legacy::PassManager> generator_;
};

}  // namespace

Output compile_with_llvm(const Module& module, const TargetInfo& target, Listings listings) {
  register_target(target.family);
  const std::vector<ForeignBody> foreign = foreign_bodies(module, target);
  Output output;
  std::unique_ptr<Compilation> compilation;
  try {
    const std::shared_lock lock(llvm_globals());
    compilation = std::make_unique<Compilation>(module, target, foreign);
    output = compilation->run(listings);
    compilation.reset();
  } catch (const FatalError& error) {
    std::ignore = compilation.release();  // its destructor could follow pointers into frames that are gone
    fail(target, error.what());
  }
  if (target.family == Family::amd) output.image = link_shared_object(output.image, target);
  return output;
}

}  // namespace sublet::detail::jit
