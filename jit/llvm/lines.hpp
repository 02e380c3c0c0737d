// The user's C++ lines, as NVIDIA's profilers read them from PTX, and the lab from any assembly.
#pragma once

#include <llvm/IR/DIBuilder.h>
#include <llvm/IR/Module.h>

#include <algorithm>

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

class LineTable {
 public:
  LineTable(std::span<const Site> sites, llvm::Module& module) : sites_(sites), builder_(module) {
    module.addModuleFlag(llvm::Module::Warning, "Debug Info Version", llvm::DEBUG_METADATA_VERSION);
    builder_.createCompileUnit(llvm::dwarf::DW_LANG_C_plus_plus, file_of(sites.back()), "Sublet", true, "", 0,
                               "", llvm::DICompileUnit::DebugDirectivesOnly);
  }

  /// Returns the place of the entry's first line, for the code that comes before it.
  llvm::DebugLoc begin(const Entry& entry, llvm::Function& function) {
    const auto placed = std::ranges::find_if(entry.function.ops, &ir::Op::site);
    const ir::SiteId first = placed != entry.function.ops.end() ? placed->site : 0;
    llvm::DIFile* file = file_of(sites_[first]);
    function_ = builder_.createFunction(
        file, entry.symbol, "", file, sites_[first].line,
        builder_.createSubroutineType(builder_.getOrCreateTypeArray({})), sites_[first].line,
        llvm::DINode::FlagZero, llvm::DISubprogram::SPFlagDefinition | llvm::DISubprogram::SPFlagOptimized);
    function.setSubprogram(function_);
    return place_of(first);
  }

  llvm::DebugLoc place_of(ir::SiteId site) {
    llvm::DIScope* scope = builder_.createLexicalBlockFile(function_, file_of(sites_[site]));
    return llvm::DILocation::get(function_->getContext(), sites_[site].line, 0, scope);
  }

  void finish() { builder_.finalize(); }

 private:
  llvm::DIFile* file_of(const Site& site) { return builder_.createFile(printable_file(site), ""); }

  std::span<const Site> sites_;
  llvm::DIBuilder builder_;
  llvm::DISubprogram* function_ = nullptr;
};

}  // namespace sublet::detail::jit
