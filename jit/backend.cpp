#include "jit/backend.hpp"

#include <fmt/format.h>

#include <charconv>
#include <sublet/error.hpp>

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
