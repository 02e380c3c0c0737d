// Runs LLVM: picks the target, links the math library, optimises, and generates code.
#include <fmt/format.h>
#include <lld/Common/Driver.h>
#include <llvm/Bitcode/BitcodeReader.h>
#include <llvm/IR/DiagnosticInfo.h>
#include <llvm/IR/DiagnosticPrinter.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/Verifier.h>
#include <llvm/Linker/Linker.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/FileSystem.h>
#include <llvm/Support/Signals.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/TargetParser.h>
#include <llvm/Transforms/IPO/Internalize.h>
#include <llvm/Transforms/Utils/Cloning.h>

#include <fstream>
#include <map>
#include <mutex>
#include <shared_mutex>
#include <sublet/error.hpp>

#include "jit/backend.hpp"
#include "jit/llvm/emit.hpp"
#include "jit/llvm/host.hpp"
#include "jit/math_library.hpp"
#include "jit/system.hpp"

LLD_HAS_DRIVER(elf)

namespace sublet::detail::jit {
namespace {

using Family = Architecture::Family;

/// Held shared to compile, and alone to change LLVM's globals, which registering a target and lld both do.
std::shared_mutex& llvm_globals() {
  static auto& mutex = *new std::shared_mutex;
  return mutex;
}

/// Thrown through LLVM's frames, which have no clean-ups, in place of ending the process.
struct FatalError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

void register_target(Family family) {
  static std::array<std::once_flag, 3> registered;
  std::call_once(registered[static_cast<std::size_t>(family)], [&] {
    const std::scoped_lock lock(llvm_globals());
    llvm::remove_fatal_error_handler();
    llvm::install_fatal_error_handler([](void*, const char* reason, bool) { throw FatalError(reason); });
    switch (family) {
      case Family::host:
        llvm::InitializeNativeTarget();
        llvm::InitializeNativeTargetAsmPrinter();
        break;
      case Family::nvidia:
        LLVMInitializeNVPTXTargetInfo();
        LLVMInitializeNVPTXTarget();
        LLVMInitializeNVPTXTargetMC();
        LLVMInitializeNVPTXAsmPrinter();
        break;
      case Family::amd:
        LLVMInitializeAMDGPUTargetInfo();
        LLVMInitializeAMDGPUTarget();
        LLVMInitializeAMDGPUTargetMC();
        LLVMInitializeAMDGPUAsmPrinter();
        break;
    }
  });
}

[[noreturn]] void fail(const Architecture& architecture, std::string_view reason) {
  throw CompileError(fmt::format("CompileError: cannot compile for {}: {}", architecture.name, reason));
}

/// The architecture itself if LLVM knows it; else, for a device, the newest one before it, whose PTX the
/// driver can translate. LLVM writes the oldest PTX that has the architecture, which every driver for it
/// accepts.
std::string nvidia_processor(const llvm::MCSubtargetInfo& subtargets, const Architecture& architecture) {
  if (subtargets.isCPUStringValid(architecture.name)) return architecture.name;
  for (int number = architecture.driver_version != 0 ? sm_number(architecture.name) : 0; number > 0;
       --number) {
    if (std::string name = fmt::format("sm_{}", number); subtargets.isCPUStringValid(name)) return name;
  }
  fail(architecture, "LLVM knows no such architecture\nUse one such as \"sm_80\" or \"sm_90\".");
}

std::unique_ptr<llvm::TargetMachine> make_machine(const Architecture& architecture, Math math) {
  Processor processor = architecture.family == Family::host     ? host_processor()
                        : architecture.family == Family::nvidia ? Processor{"nvptx64-nvidia-cuda", {}, {}}
                                                                : Processor{"amdgcn-amd-amdhsa", {}, {}};
  const llvm::Triple triple(processor.triple);
  std::string error;
  const llvm::Target* target = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!target) fail(architecture, error);

  llvm::TargetOptions options;
  if (architecture.family == Family::nvidia) {
    const std::unique_ptr<llvm::MCSubtargetInfo> subtargets(target->createMCSubtargetInfo(triple, "", ""));
    processor.name = nvidia_processor(*subtargets, architecture);
    // Otherwise each operation is written with ".rn", which forbids ptxas to fuse it.
    if (math != Math::strict) options.AllowFPOpFusion = llvm::FPOpFusion::Fast;
  } else if (architecture.family == Family::amd) {
    if (!llvm_knows_amd(architecture.name)) {
      fail(architecture, "LLVM knows no such architecture\nUse one such as \"gfx942\" or \"gfx1100\".");
    }
    processor.name = architecture.name;
    processor.features = fmt::format("+wavefrontsize{}", machine_of(architecture).warp_size);
  }
  // For NVIDIA the code generator proper is ptxas.
  const auto level = architecture.family == Family::nvidia ? llvm::CodeGenOptLevel::Default
                                                           : llvm::CodeGenOptLevel::Aggressive;
  return std::unique_ptr<llvm::TargetMachine>(target->createTargetMachine(
      triple, processor.name, processor.features, options, llvm::Reloc::PIC_, std::nullopt, level));
}

/// A target machine, for one compilation at a time. Making one costs a tenth of a small compile.
class MachineLease {
 public:
  MachineLease(const Architecture& architecture, Math math)
      : key_(architecture.name, architecture.driver_version, math) {
    std::unique_lock lock(idle().mutex);
    if (const auto found = idle().machines.extract(key_)) machine_ = std::move(found.mapped());
    lock.unlock();
    if (!machine_) machine_ = make_machine(architecture, math);
  }
  ~MachineLease() {
    const std::scoped_lock lock(idle().mutex);
    idle().machines.emplace(key_, std::move(machine_));
  }
  MachineLease(const MachineLease&) = delete;
  MachineLease& operator=(const MachineLease&) = delete;

  llvm::TargetMachine* get() const { return machine_.get(); }
  llvm::TargetMachine* operator->() const { return get(); }

 private:
  using Key = std::tuple<std::string, int, Math>;
  struct Idle {
    std::mutex mutex;
    std::multimap<Key, std::unique_ptr<llvm::TargetMachine>> machines;
  };
  static Idle& idle() {
    static auto& instance = *new Idle;
    return instance;
  }

  Key key_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

/// For PTX with no library calls. The schedule has done the loop transforms, and ptxas optimises again.
constexpr llvm::StringLiteral short_pipeline =
    "function(sroa,early-cse<memssa>,simplifycfg,instcombine<no-verify-fixpoint>,"
    "loop-mssa(loop-rotate,licm),jump-threading,gvn,dse,simplifycfg,infer-alignment)";

/// Version 5 is the newest that all of ROCm 6 and 7 load. HIP reports ROCm 6.0 as 60000000.
unsigned code_object_version(const Architecture& architecture) {
  return architecture.driver_version != 0 && architecture.driver_version < 60'000'000 ? 400 : 500;
}

/// One run of LLVM. It owns everything that a fatal error can leave half-changed.
class Compilation {
 public:
  Compilation(const Module& source, const Architecture& architecture)
      : source_(source), architecture_(architecture), machine_(architecture, source.math) {
    context_.setDiagnosticHandlerCallBack(collect, &errors_);
    module_.setTargetTriple(machine_->getTargetTriple());
    module_.setDataLayout(machine_->createDataLayout());
  }

  Output run(Listings listings) {
    context_.setDiscardValueNames(listings == Listings::none);
    build();
    optimise();
    if (awaits_predecessor(architecture_)) emit_waits(source_, module_);

    Output output;
    if (listings == Listings::all) llvm::raw_string_ostream(output.llvm_ir) << module_;
    if (architecture_.family == Family::nvidia) {
      output.assembly = generate(module_, llvm::CodeGenFileType::AssemblyFile);
      output.image = to_image(output.assembly + '\0');
      output.is_ptx = true;
      return output;
    }
    if (listings == Listings::all) {
      copy_ = llvm::CloneModule(module_);
      output.assembly = generate(*copy_, llvm::CodeGenFileType::AssemblyFile);
    }
    output.image = to_image(generate(module_, llvm::CodeGenFileType::ObjectFile));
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
    if (!errors_.empty()) fail(architecture_, llvm::StringRef(errors_).rtrim());
  }

  void build() {
    emit_module(source_, architecture_.family, module_);
    llvm::raw_string_ostream problems(errors_);
    llvm::verifyModule(module_, &problems);
    check();

    if (architecture_.family == Family::host) {
      for (llvm::Function& function : module_) {
        function.addFnAttr("prefer-vector-width", "512");
        function.addFnAttr("min-legal-vector-width", "512");
        // Large arrays must meet the stack's guard page, not step over it.
        function.addFnAttr("probe-stack", "inline-asm");
      }
    } else if (const auto needed = library_call(source_)) {
      link(device_library(architecture_.family, *needed));
    }
    if (architecture_.family == Family::amd) {
      module_.setModuleFlag(llvm::Module::Error, "amdhsa_code_object_version",
                            code_object_version(architecture_));
      define_ocml_settings();
    }
  }

  /// Reads only the functions that are called.
  void link(const Bitcode& bitcode) {
    auto library = llvm::getLazyBitcodeModule({as_text(bitcode.bytes), "math library"}, context_);
    if (!library)
      fail(architecture_, "the math library is unreadable: " + llvm::toString(library.takeError()));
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
        fail(architecture_, "the math library lacks " + function.getName().str());
      }
    }
  }

  /// ocml reads its options from constants. Distributions ship files for them, but not for every processor.
  void define_ocml_settings() {
    const llvm::AMDGPU::IsaVersion isa = llvm::AMDGPU::getIsaVersion(architecture_.name);
    const std::pair<const char*, unsigned> settings[] = {
        {"__oclc_ISA_version", isa.Major * 1000 + isa.Minor * 100 + isa.Stepping},
        {"__oclc_ABI_version", code_object_version(architecture_)},
        {"__oclc_wavefrontsize64", machine_of(architecture_).warp_size == 64},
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
    const bool host = architecture_.family == Family::host;
    llvm::PipelineTuningOptions tuning;
    tuning.LoopVectorization = tuning.LoopInterleaving = tuning.SLPVectorization = host;
    llvm::PassBuilder& builder = builder_.emplace(machine_.get(), tuning);
    builder.registerModuleAnalyses(modules_);
    builder.registerCGSCCAnalyses(call_graphs_);
    builder.registerFunctionAnalyses(functions_);
    builder.registerLoopAnalyses(loops_);
    builder.crossRegisterProxies(loops_, functions_, call_graphs_, modules_);
    if (architecture_.family == Family::nvidia && !library_call(source_)) {
      llvm::cantFail(builder.parsePassPipeline(optimiser_, short_pipeline));
    } else {
      optimiser_ = builder.buildPerModuleDefaultPipeline(llvm::OptimizationLevel::O3);
    }
    optimiser_.run(module_, modules_);
    modules_.clear();
    check();
  }

  std::string generate(llvm::Module& module, llvm::CodeGenFileType type) {
    generator_.emplace();
    if (machine_->addPassesToEmitFile(*generator_, stream_, nullptr, type)) {
      fail(architecture_, "LLVM was built without its code generator");
    }
    generator_->run(module);
    generator_.reset();
    std::string code(code_);
    code_.clear();
    check();
    return code;
  }

  const Module& source_;
  const Architecture& architecture_;
  std::string errors_;
  MachineLease machine_;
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

/// HIP loads shared objects only, and lld reads and writes only files.
Image link_code_object(const Image& object, const Architecture& architecture) {
  llvm::SmallString<128> name;
  if (const std::error_code error = llvm::sys::fs::createUniqueDirectory("sublet", name)) {
    fail(architecture, "no temporary folder for the linker: " + error.message() + "\nSet TMPDIR to one.");
  }
  const std::filesystem::path folder = name.c_str(), input = folder / "kernel.o",
                              output = folder / "kernel.hsaco";
  std::ofstream(input, std::ios::binary) << as_text(object);

  std::string messages;
  llvm::raw_string_ostream stream(messages);
  std::unique_lock lock(llvm_globals());
  const lld::Result result = lld::lldMain(
      {"ld.lld", "-shared", "--no-undefined", "--threads=1", input.c_str(), "-o", output.c_str()}, stream,
      stream, {{lld::Gnu, &lld::elf::link}});
  // lld sets handlers to remove its output on a signal, but signals belong to the application.
  llvm::sys::unregisterHandlers();
  lock.unlock();

  std::optional<Image> linked = read_file(output);
  std::error_code ignored;
  std::filesystem::remove_all(folder, ignored);
  if (result.retCode != 0 || !linked) fail(architecture, messages);
  return std::move(*linked);
}

}  // namespace

bool llvm_knows_amd(std::string_view name) {
  // Processors before gfx700 cannot run HIP's code objects.
  return llvm::AMDGPU::getIsaVersion(name).Major >= 7 && !name.ends_with("generic");
}

Output compile_with_llvm(const Module& module, const Architecture& architecture, Listings listings) {
  register_target(architecture.family);
  Output output;
  std::unique_ptr<Compilation> compilation;
  try {
    const std::shared_lock lock(llvm_globals());
    compilation = std::make_unique<Compilation>(module, architecture);
    output = compilation->run(listings);
    compilation.reset();
  } catch (const FatalError& error) {
    std::ignore = compilation.release();  // its destructor could follow pointers into frames that are gone
    fail(architecture, error.what());
  }
  if (architecture.family == Family::amd) output.image = link_code_object(output.image, architecture);
  return output;
}

}  // namespace sublet::detail::jit
