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

/// ir/foreign.hpp defines it.
struct ForeignFunction;
using ForeignFunctions = std::vector<std::shared_ptr<const ForeignFunction>>;

struct Program : Definition {
  Math math = Math::standard;
  std::vector<Site> sites;
  ir::Function function;
  /// Covers the name, the math mode, the parameters' types, the IR and the foreign functions.
  Digest digest;
  /// What the IR's `foreign` operations call; empty if it has none.
  ForeignFunctions foreign{};

  mutable std::once_flag attached;
  mutable std::unique_ptr<Attachment> attachment;

  /// It lives as long as the kernel.
  static std::shared_ptr<const Program> of(const Kernel& kernel);
};

}  // namespace sublet::detail
