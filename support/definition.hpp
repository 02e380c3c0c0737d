// What a `Kernel` points to.
#pragma once

#include <memory>
#include <mutex>
#include <sublet/detail/kernel.hpp>

#include "support/signature.hpp"
#include "support/system.hpp"

namespace sublet::detail {

struct Program;

/// Either a `Program`, which holds the IR of a kernel that was built in this process, or a `SavedDefinition`.
struct Definition : Signature {
  bool is_saved = false;

  static const std::shared_ptr<const Definition>& of(const Kernel& kernel) { return kernel.definition_; }
  static Kernel as_kernel(std::shared_ptr<const Definition> definition) {
    return Kernel(std::move(definition));
  }
  /// Null unless the kernel came from `Kernel::with`, which has validated it.
  static const Schedule* schedule_of(const Kernel& kernel) { return kernel.schedule_.get(); }
};

/// A kernel from a library. Only the compiler can read its IR, and does so when it is first needed.
struct SavedDefinition : Definition {
  std::span<const std::byte> packed_program{};
  mutable std::once_flag unpacked{};
  mutable std::shared_ptr<const Program> program{};
};

}  // namespace sublet::detail
