// The two routes from a module to an image: through LLVM, and through a vendor's compiler.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "jit/jit.hpp"

namespace sublet::detail::jit {

/// Whether to keep the readable forms too. They take about as long again.
enum class Listings : std::uint8_t { none, all };

struct Output {
  Image image{};
  /// Whether `image` is PTX and a NUL.
  bool is_ptx = false;
  std::string llvm_ir{}, source{}, assembly{};
};

/// Compiles by the route that `route_for` picks. Throws a `CompileError`.
Output compile_module(const Module& module, const Architecture& architecture, Listings listings);

/// The architecture as it will be compiled for: without AMD's feature suffixes, and by the other compiler if
/// the one asked for cannot serve.
Architecture route_for(Architecture architecture);

Output compile_with_llvm(const Module& module, const Architecture& architecture, Listings listings);
/// Whether LLVM has heard of an AMD processor. It starts nothing.
bool llvm_knows_amd(std::string_view name);

Output compile_with_vendor(const Module& module, const Architecture& architecture, Listings listings);
/// The name and version of the compiler that `compile_with_vendor` will use.
std::string vendor_identity(const Architecture& architecture);

/// The name of a site's file, with a `?` for each byte that could end a string in PTX or C++.
std::string printable_file(const Site& site);

/// 90 for "sm_90" or "sm_90a"; 0 for a name of another form.
int sm_number(std::string_view name);

inline Image to_image(std::string_view bytes) {
  const auto view = std::as_bytes(std::span(bytes));
  return {view.begin(), view.end()};
}
inline std::string_view as_text(std::span<const std::byte> bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

}  // namespace sublet::detail::jit
