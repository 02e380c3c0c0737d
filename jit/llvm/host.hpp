#pragma once

#include <string>
#include <string_view>

namespace sublet::detail::jit {

/// A processor, in LLVM's terms.
struct Processor {
  std::string triple, name;
  /// "+avx2,-avx512f,...", in alphabetical order and with a comma after each.
  std::string features;
};

/// This machine's for "cpu", or else that of a `CpuLevel`.
Processor processor_named(std::string_view name);

}  // namespace sublet::detail::jit
