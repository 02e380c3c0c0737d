// What a Kernel points to: the traced IR, and all that messages about it need.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <sublet/kernel.hpp>
#include <vector>

#include "ir/ir.hpp"
#include "support/hash.hpp"
#include "support/signature.hpp"
#include "support/site.hpp"

namespace sublet::detail {

/// What the engine keeps with a kernel, for as long as the kernel lives.
struct Attachment {
  virtual ~Attachment() = default;
};

struct Program : Signature {
  Math math = Math::standard;
  std::vector<Site> sites;
  ir::Function function;
  /// Covers the name, the math mode, the parameters' types and the IR.
  Digest digest;

  mutable std::once_flag attached;
  mutable std::unique_ptr<Attachment> attachment;

  static const std::shared_ptr<const Program>& of(const Kernel& kernel) { return kernel.program_; }
  static Kernel as_kernel(std::shared_ptr<const Program> program) { return Kernel(std::move(program)); }
  /// Null unless the kernel came from `Kernel::with`, which has validated it.
  static const Schedule* schedule_of(const Kernel& kernel) { return kernel.schedule_.get(); }
};

}  // namespace sublet::detail
