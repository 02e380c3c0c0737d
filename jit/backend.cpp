#include "jit/backend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <sublet/error.hpp>

#include "jit/system.hpp"

namespace sublet::detail::jit {
namespace {

using Family = Architecture::Family;

/// The most that every GPU driver passes to a kernel.
constexpr std::size_t slot_limit = 4096 / sizeof(std::uint64_t);

void check_slots(const Module& module, const Architecture& architecture) {
  for (const Entry& entry : module.entries) {
    const std::size_t slots = entry.memories.size() + entry.arguments.size();
    if (slots <= slot_limit) continue;
    throw CompileError(
        fmt::format("CompileError: {} takes {} addresses, extents and scalars, and {} allows {}\n"
                    "Pass the scalars in a buffer, or split the loop.",
                    entry.symbol, slots, architecture.name, slot_limit));
  }
}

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
  if (route.family != Family::host) check_slots(module, route);
  return route.compiler == Compiler::vendor ? compile_with_vendor(module, route, listings)
                                            : compile_with_llvm(module, route, listings);
}

}  // namespace sublet::detail::jit
