#include "executable/target_info.hpp"

#include <fmt/format.h>

#include <charconv>
#include <sublet/detail/target.hpp>
#include <sublet/error.hpp>

#include "executable/cpu_levels.hpp"

namespace sublet::detail {
namespace {

using Units = TargetInfo::MatrixUnits;

TargetInfo describe_cpu(std::string_view name, const CpuLevel& level) {
  return {.name = std::string(name),
          .vector_bytes = level.vector_bytes,
          .registers = level.registers,
          .converts_halves = level.converts_halves};
}

}  // namespace

TargetInfo describe_target(std::string_view name, Compiler compiler) {
  if (name == "cpu") return describe_cpu(name, cpu_levels_here().front());
  for (const CpuLevel& level : cpu_levels()) {
    if (name == level.name) return describe_cpu(name, level);
  }
  TargetInfo target{.kind = TargetInfo::Kind::gpu, .name = std::string(name), .compiler = compiler};
  if (name.starts_with("sm_")) {
    target.family = TargetInfo::Family::nvidia;
    std::from_chars(name.data() + 3, name.data() + name.size(), target.compute_capability);
    target.subgroup_width = 32;
    target.registers = 65'536;
    // The designs for data centres have more of everything than those of the same years for desktops.
    const bool large = target.compute_capability >= 80 && target.compute_capability % 10 == 0 &&
                       target.compute_capability < 120;
    const std::size_t kib =
        !large ? (target.compute_capability >= 80 ? 100 : 64) : (target.compute_capability == 80 ? 164 : 228);
    target.shared_bytes = kib * 1024;
    target.block_shared_bytes = (target.compute_capability >= 80 ? kib - 1 : 48) * 1024;
    target.resident_threads = large || target.compute_capability < 75 ? 2048 : 1536;
    target.has_dependent_launch = target.compute_capability >= 90;
    if (target.compute_capability >= 80)
      target.matrix_units = target.compute_capability == 90 ? Units::hopper : Units::ampere;
  } else if (name.starts_with("gfx")) {
    target.family = TargetInfo::Family::amd;
    // Code compiled without settings such as ":xnack-" runs under all of them.
    target.name = name.substr(0, name.find(':'));
    // GCN and CDNA, whose generation is one digit, have 64 lanes. RDNA runs best with 32.
    target.subgroup_width = name.starts_with("gfx1") ? 32 : 64;
    target.registers = 131'072;
    target.shared_bytes = target.block_shared_bytes = std::size_t{64} * 1024;
    target.resident_threads = 2048;
    if (target.name == "gfx90a") target.matrix_units = Units::cdna2;
    if (target.name == "gfx942") target.matrix_units = Units::cdna3;
    if (name.starts_with("gfx110")) target.matrix_units = Units::rdna3;
  } else {
    throw CompileError(fmt::format(
        "CompileError: unknown target \"{}\"\n"
        "Use \"cpu\", an NVIDIA architecture such as \"sm_90\", or an AMD one such as \"gfx942\".",
        name));
  }
  return target;
}

}  // namespace sublet::detail

sublet::Target::Target(std::string name, Compiler compiler) : name_(std::move(name)), compiler_(compiler) {
  detail::describe_target(name_);
}
