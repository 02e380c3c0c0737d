// A kernel as the compiler sees it: the traced IR, and all that messages about it need.
#pragma once

#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <sublet/detail/trace.hpp>
#include <vector>

#include "ir/ir.hpp"
#include "support/definition.hpp"
#include "support/hash.hpp"
#include "support/site.hpp"

namespace sublet::detail {

/// What the engine keeps with a kernel, for as long as the kernel lives.
struct Attachment {
  virtual ~Attachment() = default;
};

struct Program : Definition {
  Math math = Math::standard;
  std::vector<Site> sites;
  ir::Function function;
  /// Covers the name, the math mode, the parameters' types and the IR.
  Digest digest;

  mutable std::once_flag attached;
  mutable std::unique_ptr<Attachment> attachment;

  /// It lives as long as the kernel.
  static std::shared_ptr<const Program> of(const Kernel& kernel);
};

}  // namespace sublet::detail
