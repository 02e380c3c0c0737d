// Cuts a foreign function out of the PTX that NVRTC has made of its source, so that it can be inlined.
#pragma once

#include "ir/foreign.hpp"

namespace sublet::detail::jit {

struct PtxFragment {
  /// A block of statements, which reads the registers `word_in` and writes those of `word_out`.
  std::string block;
  /// The tables that it reads, and the functions that NVRTC has kept out of line.
  std::string declarations;
};

/// Each name that could meet another gains the `prefix`. Throws a `CompileError` if the code is not pure.
PtxFragment cut_fragment(const ForeignFunction& function, std::string_view ptx, std::string_view prefix);

/// Raises the version in the head of `ptx` to the first of `other`'s major version, which a fragment of that
/// may need. Every driver of that major version takes it.
void raise_version(std::string& ptx, std::string_view other);

}  // namespace sublet::detail::jit
