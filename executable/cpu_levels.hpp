// The CPUs that code can be made for without knowing the machine that will run it.
#pragma once

#include <span>
#include <string_view>

namespace sublet::detail {

struct CpuLevel {
  /// As a `Target` names it.
  std::string_view name;
  /// What its code needs beyond the baseline of the architecture, in the words of LLVM and GCC.
  std::string_view features;
  unsigned vector_bytes = 0, registers = 0;
  bool converts_halves = false;
};

/// Those of this architecture, from the highest. The last is its baseline.
std::span<const CpuLevel> cpu_levels();
/// Those of them that this machine can run.
std::span<const CpuLevel> cpu_levels_here();

}  // namespace sublet::detail
