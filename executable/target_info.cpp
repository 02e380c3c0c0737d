#include "executable/target_info.hpp"

#include <fmt/format.h>

#include <charconv>
#include <sublet/error.hpp>

namespace sublet::detail {

TargetInfo describe_target(std::string_view name, Compiler compiler) {
  if (name == "cpu") return {};
  TargetInfo target{.kind = TargetInfo::Kind::gpu, .name = std::string(name), .compiler = compiler};
  if (name.starts_with("sm_")) {
    target.family = TargetInfo::Family::nvidia;
    std::from_chars(name.data() + 3, name.data() + name.size(), target.compute_capability);
    target.subgroup_width = 32;
    target.has_dependent_launch = target.compute_capability >= 90;
  } else if (name.starts_with("gfx")) {
    target.family = TargetInfo::Family::amd;
    // Code compiled without settings such as ":xnack-" runs under all of them.
    target.name = name.substr(0, name.find(':'));
    // GCN and CDNA, whose generation is one digit, have 64 lanes. RDNA runs best with 32.
    target.subgroup_width = name.starts_with("gfx1") ? 32 : 64;
  } else {
    throw CompileError(fmt::format(
        "CompileError: unknown target \"{}\"\n"
        "Use \"cpu\", an NVIDIA architecture such as \"sm_90\", or an AMD one such as \"gfx942\".",
        name));
  }
  return target;
}

}  // namespace sublet::detail
