#include "jit/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sublet/error.hpp>

#include "jit/system.hpp"

namespace sublet::detail::jit {
namespace {

using Family = Architecture::Family;

/// Older ones cannot pass values between the lanes of a warp.
constexpr int oldest_sm = 30;

}  // namespace

int sm_number(std::string_view name) {
  int number = 0;
  if (name.starts_with("sm_")) std::from_chars(name.data() + 3, name.data() + name.size(), number);
  return number;
}

Machine machine_of(const Architecture& architecture) {
  if (architecture.family == Family::host) return {Machine::Kind::cpu, 1};
  // GCN and CDNA, whose generation is one digit, have 64 lanes. RDNA runs best with 32.
  const std::string_view name = architecture.name;
  const bool wide = architecture.family == Family::amd && !name.starts_with("gfx1");
  return {Machine::Kind::gpu, wide ? 64U : 32U};
}

bool awaits_predecessor(const Architecture& architecture) {
  return architecture.compiler == Compiler::llvm && sm_number(architecture.name) >= 90;
}

bool wants_lines(Family family) {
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

Architecture route_for(Architecture architecture) {
  if (architecture.family == Family::host) architecture.compiler = Compiler::llvm;
  if (architecture.family == Family::amd) {
    // Code compiled without "xnack" or "sramecc" settings runs under all of them.
    architecture.name = architecture.name.substr(0, architecture.name.find(':'));
    // AMD has nothing like PTX, so only hiprtc can serve a device that is newer than our LLVM.
    if (architecture.driver_version != 0 && !llvm_knows_amd(architecture.name)) {
      architecture.compiler = Compiler::vendor;
    }
  }
  return architecture;
}

Output compile_module(const Module& module, const Architecture& architecture, Listings listings) {
  const Architecture route = route_for(architecture);
  if (const int number = sm_number(route.name); number > 0 && number < oldest_sm) {
    throw CompileError(fmt::format("CompileError: cannot compile for {}: it is too old\nUse sm_{} or later.",
                                   route.name, oldest_sm));
  }
  return route.compiler == Compiler::vendor ? compile_with_vendor(module, route, listings)
                                            : compile_with_llvm(module, route, listings);
}

}  // namespace sublet::detail::jit
