// Many of LLVM's passes take time that grows with the square of a function's length. An entry past a certain
// length is kept from those, and gets a few cheap passes in their place. The others are compiled as usual.
#pragma once

#include <llvm/IR/OptBisect.h>
#include <llvm/Passes/PassBuilder.h>

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// It serves one compilation, and changes nothing that another can see.
class LongEntries final : llvm::OptPassGate {
 public:
  LongEntries(const Module& source, TargetInfo::Family family);

  /// For the `PassBuilder`. They make the usual pipeline pass over the long entries.
  llvm::PassInstrumentationCallbacks* callbacks() { return &callbacks_; }

  /// Comes after the usual pipeline, which has inlined their calls. It also restrains the code generator.
  void optimise(llvm::Module& module, llvm::PassBuilder& builder, llvm::FunctionAnalysisManager& analyses);

 private:
  bool is_named_in(llvm::StringRef text) const;
  bool isEnabled() const override { return !symbols_.empty(); }
  bool shouldRunPass(llvm::StringRef pass, llvm::StringRef subject) const override;

  TargetInfo::Family family_;
  std::vector<std::string> symbols_;
  llvm::PassInstrumentationCallbacks callbacks_;
  bool in_usual_pipeline_ = true;
};

}  // namespace sublet::detail::jit
