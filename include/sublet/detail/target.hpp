#pragma once

#include <string>
#include <sublet/schedule.hpp>

namespace sublet {

/// "cpu" (this machine), a level of CPU such as "x86-64-v3", an NVIDIA architecture such as "sm_90", or an
/// AMD one such as "gfx942".
class SUBLET_API Target {
 public:
  /// Throws a `CompileError` if the name is of no known family.
  explicit Target(std::string name, Compiler compiler = Compiler::llvm);

  const std::string& name() const { return name_; }
  Compiler compiler() const { return compiler_; }

 private:
  std::string name_;
  Compiler compiler_;
};

}  // namespace sublet
