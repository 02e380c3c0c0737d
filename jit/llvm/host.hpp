#pragma once

#include <string>
#include <string_view>

namespace sublet::detail::jit {

/// This machine's processor, in LLVM's terms.
struct Processor {
  std::string triple, name;
  /// "+avx2,-avx512f,...", in alphabetical order and with a comma after each.
  std::string features;

  bool has(std::string_view feature) const {
    return features.find("+" + std::string(feature) + ",") != std::string::npos;
  }
};

const Processor& host_processor();

}  // namespace sublet::detail::jit
