// Where the functions of <cmath> come from: libdevice on NVIDIA, ocml on AMD, and glibc on the CPU.
#pragma once

#include <string>

#include "jit/codegen/system.hpp"

namespace sublet::detail::jit {

/// Whether IEEE 754 fixes the function's result and every target has instructions for it.
constexpr bool is_exact(MathFunction function) { return function <= MathFunction::fma; }

/// "sinf" or "sin".
std::string c_name(MathFunction function, Type type);

/// Whether NVIDIA's hardware has a quick approximation of the function on floats.
bool has_approximation(MathFunction function);

/// The first function that is not exact.
std::optional<MathFunction> library_call(const ir::Function& function);
std::optional<MathFunction> library_call(const Module& module);

struct Bitcode {
  Image bytes;
  Digest digest;
};

/// libdevice or ocml, which lives as long as the process. If it is missing, the `CompileError` says that
/// the function `needed` is why it was sought, and where.
const Bitcode& device_library(TargetInfo::Family family, std::string_view needed);

/// The address of a function in libmvec, libm or libc; 0 if there is none.
std::uintptr_t host_function(const std::string& name);
/// The files of those libraries.
Paths host_libraries();

/// Changes whenever the math library that LLVM would use does; empty if none is `needed`.
std::string math_library_identity(std::optional<MathFunction> needed, TargetInfo::Family family);

}  // namespace sublet::detail::jit
