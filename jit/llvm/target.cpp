#include "jit/llvm/target.hpp"

#include <fmt/format.h>
#include <llvm/MC/MCSubtargetInfo.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Support/VirtualFileSystem.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/TargetParser.h>

#include <map>
#include <mutex>
#include <sublet/error.hpp>

#include "jit/codegen/backend.hpp"
#include "jit/llvm/host.hpp"
#include "jit/llvm/statics.hpp"

namespace sublet::detail::jit {
namespace {

using Family = TargetInfo::Family;

/// The architecture itself if LLVM knows it; else, for a device, the newest one before it, whose PTX the
/// driver can translate. LLVM writes the oldest PTX that has the architecture, which every driver for it
/// accepts.
std::string nvidia_processor(const llvm::MCSubtargetInfo& subtargets, const TargetInfo& target) {
  if (subtargets.isCPUStringValid(target.name)) return target.name;
  for (int number = target.driver_version != 0 ? target.compute_capability : 0; number > 0; --number) {
    if (std::string name = fmt::format("sm_{}", number); subtargets.isCPUStringValid(name)) return name;
  }
  fail(target, "LLVM knows no such architecture\nUse one such as \"sm_80\" or \"sm_90\".");
}

std::unique_ptr<llvm::TargetMachine> make_machine(const TargetInfo& target, Math math) {
  Processor processor = target.family == Family::host     ? processor_named(target.name)
                        : target.family == Family::nvidia ? Processor{"nvptx64-nvidia-cuda", {}, {}}
                                                          : Processor{"amdgcn-amd-amdhsa", {}, {}};
  const llvm::Triple triple(processor.triple);
  std::string error;
  const llvm::Target* back_end = llvm::TargetRegistry::lookupTarget(triple, error);
  if (!back_end) fail(target, error);

  llvm::TargetOptions options;
  if (target.family == Family::nvidia) {
    const std::unique_ptr<llvm::MCSubtargetInfo> subtargets(back_end->createMCSubtargetInfo(triple, "", ""));
    processor.name = nvidia_processor(*subtargets, target);
    // The warp shuffles came with PTX 6.0, which is newer than these architectures.
    if (describe_target(processor.name).compute_capability < 70) processor.features = "+ptx60";
    // Otherwise each operation is written with ".rn", which forbids ptxas to fuse it.
    if (math != Math::strict) options.AllowFPOpFusion = llvm::FPOpFusion::Fast;
  } else if (target.family == Family::amd) {
    if (!llvm_knows_amd(target.name)) {
      fail(target, "LLVM knows no such architecture\nUse one such as \"gfx942\" or \"gfx1100\".");
    }
    processor.name = target.name;
    processor.features = fmt::format("+wavefrontsize{}", target.subgroup_width);
  }
  // For NVIDIA the code generator proper is ptxas.
  const auto level =
      target.family == Family::nvidia ? llvm::CodeGenOptLevel::Default : llvm::CodeGenOptLevel::Aggressive;
  return std::unique_ptr<llvm::TargetMachine>(back_end->createTargetMachine(
      triple, processor.name, processor.features, options, llvm::Reloc::PIC_, std::nullopt, level));
}

struct IdleMachines {
  std::mutex mutex;
  std::multimap<MachineLease::Key, std::unique_ptr<llvm::TargetMachine>> machines;
};

IdleMachines& idle() {
  static auto& instance = *new IdleMachines;
  return instance;
}

}  // namespace

std::shared_mutex& llvm_globals() {
  static auto& mutex = *new std::shared_mutex;
  return mutex;
}

void fail(const TargetInfo& target, std::string_view reason) {
  throw CompileError(fmt::format("CompileError: cannot compile for {}: {}", target.name, reason));
}

void register_target(Family family) {
  static std::array<std::once_flag, 3> registered;
  std::call_once(registered[static_cast<std::size_t>(family)], [&] {
    const std::scoped_lock lock(llvm_globals());
    keep_later_statics();
    llvm::remove_fatal_error_handler();
    llvm::install_fatal_error_handler([](void*, const char* reason, bool) { throw FatalError(reason); });
    // Every compilation shares it. Made later, it would be ordered only by a guard that TSan cannot see.
    llvm::vfs::getRealFileSystem();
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

bool llvm_knows_amd(std::string_view name) {
  // Processors before gfx700 cannot run HIP's code objects.
  return llvm::AMDGPU::getIsaVersion(name).Major >= 7 && !name.ends_with("generic");
}

MachineLease::MachineLease(const TargetInfo& target, Math math)
    : key_(target.name, target.driver_version, math) {
  std::unique_lock lock(idle().mutex);
  if (const auto found = idle().machines.extract(key_)) machine_ = std::move(found.mapped());
  lock.unlock();
  if (!machine_) machine_ = make_machine(target, math);
}

MachineLease::~MachineLease() {
  const std::scoped_lock lock(idle().mutex);
  idle().machines.emplace(key_, std::move(machine_));
}

}  // namespace sublet::detail::jit
