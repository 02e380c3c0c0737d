// Compiles a module to an image, with LLVM or with a vendor's compiler.
#pragma once

#include <span>
#include <string>
#include <string_view>

#include "jit/schedule/module.hpp"

namespace sublet::detail::jit {

/// Whether NVRTC or hiprtc is installed and can compile for a GPU. It loads the library to find out.
bool vendor_available(const TargetInfo& target);

/// As in a `Variant`.
bool awaits_predecessor(const TargetInfo& target);

/// Whether code for NVIDIA carries the user's C++ lines: under their profilers, or as SUBLET_LINE_INFO says.
/// Lines are then part of the cache's key. Read at each call.
bool wants_lines(TargetInfo::Family family);

/// Whether to keep the readable forms too. They take about as long again.
enum class Listings : std::uint8_t { none, all };

struct Output {
  Image image{};
  /// Whether `image` is PTX and a NUL.
  bool is_ptx = false;
  std::string llvm_ir{}, source{}, assembly{};
};

/// Compiles by the route that `route_for` picks. Throws a `CompileError`.
Output compile_module(const Module& module, const TargetInfo& target, Listings listings);

/// The target as it will be compiled for: by the other compiler, if the one asked for cannot serve.
/// Only LLVM can inline `foreign` functions.
TargetInfo route_for(TargetInfo target, const ForeignFunctions& foreign = {});

Output compile_with_llvm(const Module& module, const TargetInfo& target, Listings listings);
/// Whether LLVM has heard of an AMD processor. It starts nothing.
bool llvm_knows_amd(std::string_view name);

Output compile_with_vendor(const Module& module, const TargetInfo& target, Listings listings);
/// The name and version of the compiler that `compile_with_vendor` will use.
std::string vendor_identity(const TargetInfo& target);

/// The name of a site's file, with a `?` for each byte that could end a string in PTX or C++.
std::string printable_file(const Site& site);

}  // namespace sublet::detail::jit
