// This machine: what its processor is, and linking objects into this process. Neither needs a code
// generator, so a start from the cache sets none up.
#include "jit/llvm/host.hpp"

#include <fmt/format.h>
#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>
#include <llvm/TargetParser/Host.h>

#include <map>
#include <mutex>
#include <sublet/error.hpp>

#include "jit/codegen/backend.hpp"
#include "jit/codegen/math_library.hpp"
#include "jit/llvm/host_library.hpp"

namespace sublet::detail::jit {
namespace {

namespace orc = llvm::orc;

[[noreturn]] void fail_to_load(const std::string& reason) {
  throw CompileError("CompileError: cannot load the compiled kernel into this process: " + reason);
}

/// Resolves calls from glibc alone, whatever else the application has loaded.
class GlibcSymbols final : public orc::DefinitionGenerator {
  llvm::Error tryToGenerate(orc::LookupState& /*state*/, orc::LookupKind /*kind*/, orc::JITDylib& library,
                            orc::JITDylibLookupFlags /*flags*/, const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& symbol : wanted) {
      if (const std::uintptr_t address = host_function((*symbol.first).str())) {
        found[symbol.first] = {orc::ExecutorAddr(address), llvm::JITSymbolFlags::Exported};
      }
    }
    return found.empty() ? llvm::Error::success() : library.define(orc::absoluteSymbols(std::move(found)));
  }
};

std::unique_ptr<orc::ExecutorProcessControl> this_process() {
  auto control = orc::SelfExecutorProcessControl::Create();
  if (!control) fail_to_load(llvm::toString(control.takeError()));
  return std::move(*control);
}

/// LLVM takes x86's gathers to be fast. Under the microcode that guards against Downfall they are several
/// times slower than plain loads, and a virtual machine does not say whether that is in use.
constexpr const char* without_gathers = "+prefer-no-gather,+prefer-no-scatter,";

Processor detect_processor() {
  std::map<std::string, bool> features;
  for (const auto& feature : llvm::sys::getHostCPUFeatures())
    features[feature.first().str()] = feature.second;
  Processor processor{llvm::sys::getProcessTriple(), llvm::sys::getHostCPUName().str(), {}};
  for (const auto& [name, present] : features) processor.features += (present ? "+" : "-") + name + ",";
  if (llvm::Triple(processor.triple).isX86()) processor.features += without_gathers;
  return processor;
}

const Processor& host_processor() {
  static const auto& processor = *new Processor(detect_processor());
  return processor;
}

}  // namespace

Processor processor_named(std::string_view name) {
  const Processor& host = host_processor();
  if (name == "cpu") return host;
  if (llvm::Triple(host.triple).isX86()) return {host.triple, std::string(name), without_gathers};
  return {host.triple, "generic", "+neon,"};
}

std::string host_description() {
  const Processor& processor = host_processor();
  const std::string features = Hasher().add(processor.features).finish().hex();
  return fmt::format("{} (features {})", processor.name, features.substr(0, 16));
}

struct HostLibrary::State {
  State() {
    session.setErrorReporter(
        [this](llvm::Error error) { reported += llvm::toString(std::move(error)) + "\n"; });
    library.addGenerator(std::make_unique<GlibcSymbols>());
  }
  ~State() { llvm::consumeError(session.endSession()); }

  std::mutex mutex;
  std::string reported;
  orc::ExecutionSession session{this_process()};
  orc::ObjectLinkingLayer linker{session};
  orc::JITDylib& library = session.createBareJITDylib("kernel");
};

HostLibrary::HostLibrary(const Image& object, const HostSymbols& symbols)
    : state_(std::make_unique<State>()) {
  orc::SymbolMap given;
  for (const auto& [name, address] : symbols)
    given[state_->session.intern(name)] = {orc::ExecutorAddr(address), llvm::JITSymbolFlags::Exported};
  llvm::cantFail(state_->library.define(orc::absoluteSymbols(std::move(given))));
  auto buffer = llvm::MemoryBuffer::getMemBufferCopy(as_text(object));
  if (llvm::Error error = state_->linker.add(state_->library, std::move(buffer))) {
    fail_to_load(llvm::toString(std::move(error)));
  }
}

HostLibrary::~HostLibrary() = default;

HostEntry HostLibrary::find(const std::string& symbol) const {
  const std::scoped_lock lock(state_->mutex);
  auto found = state_->session.lookup({&state_->library}, symbol);
  if (!found) fail_to_load(state_->reported + llvm::toString(found.takeError()));
  return found->getAddress().toPtr<HostEntry>();
}

}  // namespace sublet::detail::jit
