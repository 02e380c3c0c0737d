#include "jit/codegen/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sublet/error.hpp>

#include "jit/codegen/line_scope.hpp"
#include "jit/codegen/system.hpp"

namespace sublet::detail::jit {
namespace {

using Family = TargetInfo::Family;

/// Older ones cannot pass values between the lanes of a warp.
constexpr int oldest_sm = 30;

}  // namespace

bool awaits_predecessor(const TargetInfo& target) {
  return target.compiler == Compiler::llvm && target.has_dependent_launch;
}

bool wants_lines(Family family) {
  if (LineScope::active()) return true;
  if (family != Family::nvidia) return false;
  if (const auto setting = environment("SUBLET_LINE_INFO")) return *setting == "1";
  // Nsight Compute and compute-sanitizer set these for the program that they start.
  return environment("NV_NSIGHT_INJECTION_PORT_BASE") || environment("NV_COMPUTE_PROFILER_PERFWORKS_DIR") ||
         environment("NV_SANITIZER_INJECTION_PORT_BASE");
}

std::string printable_file(const Site& site) {
  std::string name = site.file.empty() ? "?" : site.file;
  std::ranges::replace_if(name, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '?');
  return name;
}

TargetInfo route_for(TargetInfo target, const ForeignFunctions& foreign) {
  if (target.family == Family::host || !foreign.empty()) {
    target.compiler = Compiler::llvm;
    return target;
  }
  // AMD has nothing like PTX, so only hiprtc can serve a device that is newer than our LLVM.
  if (target.family == Family::amd && target.driver_version != 0 && !llvm_knows_amd(target.name))
    target.compiler = Compiler::vendor;
  return target;
}

Output compile_module(const Module& module, const TargetInfo& target, Listings listings) {
  const TargetInfo route = route_for(target, module.foreign);
  if (const int number = route.compute_capability; number > 0 && number < oldest_sm) {
    throw CompileError(fmt::format("CompileError: cannot compile for {}: it is too old\nUse sm_{} or later.",
                                   route.name, oldest_sm));
  }
  return route.compiler == Compiler::vendor ? compile_with_vendor(module, route, listings)
                                            : compile_with_llvm(module, route, listings);
}

}  // namespace sublet::detail::jit
