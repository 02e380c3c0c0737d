// LLVM's targets, and the state that it keeps for the whole process.
#pragma once

#include <memory>
#include <shared_mutex>
#include <stdexcept>
#include <tuple>

#include "jit/codegen/backend.hpp"

namespace llvm {
class TargetMachine;
}

namespace sublet::detail::jit {

/// Held shared to compile, and alone to change LLVM's globals, which registering a target and lld both do.
std::shared_mutex& llvm_globals();

/// Thrown through LLVM's frames, which have no clean-ups, in place of ending the process.
struct FatalError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

[[noreturn]] void fail(const TargetInfo& target, std::string_view reason);

/// Must come before any other use of the family's target.
void register_target(TargetInfo::Family family);

/// A target machine, for one compilation at a time. They are kept, since making one costs a tenth of a small
/// compile.
class MachineLease {
 public:
  using Key = std::tuple<std::string, int, Math>;

  MachineLease(const TargetInfo& target, Math math);
  ~MachineLease();

  llvm::TargetMachine* get() const { return machine_.get(); }
  llvm::TargetMachine* operator->() const { return get(); }

 private:
  Key key_;
  std::unique_ptr<llvm::TargetMachine> machine_;
};

}  // namespace sublet::detail::jit
