// The one description of what code is made for.
#pragma once

#include <string>
#include <sublet/schedule.hpp>

namespace sublet::detail {

struct TargetInfo {
  /// How loops are laid out. The interpreter takes them as they were written.
  enum class Kind : std::uint8_t { interpreter, cpu, gpu };
  /// Whose instructions, compilers and libraries. Only the code generators ask.
  enum class Family : std::uint8_t { host, nvidia, amd };
  /// The generation of its matrix units. Later NVIDIA cards count as `ampere`, whose instructions they keep.
  enum class MatrixUnits : std::uint8_t { none, ampere, hopper, cdna2, cdna3, rdna3 };

  Kind kind = Kind::cpu;
  Family family = Family::host;
  /// "cpu" for this machine, "x86-64-v3", "sm_90" or "gfx942".
  std::string name = "cpu";
  /// 90 for "sm_90" or "sm_90a"; 0 for any other form of name.
  int compute_capability = 0;
  /// Lanes of a warp or a wavefront.
  unsigned subgroup_width = 1;
  /// Of the CPU's widest vectors, or of a GPU's widest access.
  unsigned vector_bytes = 16;
  /// The CPU's vector registers, or the 32-bit registers of one of a GPU's multiprocessors.
  unsigned registers = 16;
  /// What a multiprocessor has for all its blocks, and what one of them may take.
  std::size_t shared_bytes = 0, block_shared_bytes = 0;
  /// How many threads a multiprocessor holds at once.
  unsigned resident_threads = 1;
  /// Whether it has instructions that convert between `half` and `float`.
  bool converts_halves = true;
  /// Whether a kernel can start before the one ahead of it has ended.
  bool has_dependent_launch = false;
  MatrixUnits matrix_units = MatrixUnits::none;

  Compiler compiler = Compiler::llvm;
  // What only a device can tell. Each is 0 if there is none.
  /// Multiprocessors, or the CPU's threads. No code depends on it: launches pass in what follows from it.
  unsigned cores = 0;
  /// Of the driver or runtime that will load the code, as its API reports it.
  int driver_version = 0;

  bool is_gpu() const { return kind == Kind::gpu; }
  bool is_interpreter() const { return kind == Kind::interpreter; }
};

/// Nothing else parses a target's name. Throws a `CompileError` if it is of no family.
TargetInfo describe_target(std::string_view name, Compiler compiler = Compiler::llvm);

}  // namespace sublet::detail
