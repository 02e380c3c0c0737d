#include "jit/codegen/math_library.hpp"

#include <fmt/format.h>
#include <gnu/libc-version.h>

#include <map>
#include <mutex>
#include <sublet/error.hpp>

#include "jit/codegen/system.hpp"

namespace sublet::detail::jit {
namespace {

using Family = TargetInfo::Family;

Paths libdevice_paths() {
  if (const auto chosen = environment("SUBLET_LIBDEVICE")) return {*chosen};
  Paths paths;
  for (const auto& root : toolkit_roots(Family::nvidia)) {
    paths.push_back(root / "nvvm/libdevice/libdevice.10.bc");
  }
  paths.emplace_back("/usr/lib/nvidia-cuda-toolkit/libdevice/libdevice.10.bc");
  paths.emplace_back("/usr/lib/cuda/nvvm/libdevice/libdevice.10.bc");
  return paths;
}

Paths ocml_paths() {
  if (const auto chosen = environment("SUBLET_OCML")) return {*chosen};
  Paths paths;
  for (const auto& root : toolkit_roots(Family::amd)) {
    paths.push_back(root / "amdgcn/bitcode/ocml.bc");
    paths.push_back(root / "lib/amdgcn/bitcode/ocml.bc");
  }
  paths.emplace_back("/usr/lib/x86_64-linux-gnu/amdgcn/bitcode/ocml.bc");
  // Later Debian and Ubuntu releases keep it beside the clang that built it.
  for (const int version : {21, 20, 19, 17}) {
    paths.emplace_back(fmt::format("/usr/lib/llvm-{0}/lib/clang/{0}/amdgcn/bitcode/ocml.bc", version));
  }
  return paths;
}

const std::optional<SharedLibrary>& vector_library() {
  static const auto library = SharedLibrary::open("libmvec.so.1");
  return library;
}

}  // namespace

std::string c_name(MathFunction function, Type type) {
  return fmt::format("{}{}", ir::name_of(function), type == Type::f32 ? "f" : "");
}

bool has_approximation(MathFunction function) {
  using enum MathFunction;
  // Not `pow`, whose approximation gives NaN for every negative base.
  for (const MathFunction quick : {exp, exp10, log, log2, log10, sin, cos, tan}) {
    if (function == quick) return true;
  }
  return false;
}

std::optional<MathFunction> library_call(const ir::Function& function) {
  for (const ir::Op& op : function.ops) {
    if (op.code == Opcode::math && !is_exact(op.as<MathFunction>())) return op.as<MathFunction>();
  }
  return std::nullopt;
}

std::optional<MathFunction> library_call(const Module& module) {
  for (const Entry& entry : module.entries) {
    if (const auto needed = library_call(entry.function)) return needed;
  }
  return std::nullopt;
}

const Bitcode& device_library(Family family, std::string_view needed) {
  // Never destroyed, since the destructors of other globals may launch.
  static auto& mutex = *new std::mutex;
  static auto& loaded = *new std::map<std::filesystem::path, Bitcode>;

  const bool cuda = family == Family::nvidia;
  const Paths paths = cuda ? libdevice_paths() : ocml_paths();
  const std::scoped_lock lock(mutex);
  for (const auto& path : paths) {
    if (const auto found = loaded.find(path); found != loaded.end()) return found->second;
    if (auto bytes = read_file(path)) {
      const Digest digest = hash(*bytes);
      return loaded[path] = {std::move(*bytes), digest};
    }
  }
  throw CompileError(fmt::format(
      "CompileError: {}() needs {}, which is at none of these paths:\n{}Install {}, or set {} to the file.",
      needed, cuda ? "NVIDIA's libdevice" : "AMD's ocml", list_paths(paths),
      cuda ? "the CUDA toolkit" : "rocm-device-libs", cuda ? "SUBLET_LIBDEVICE" : "SUBLET_OCML"));
}

std::uintptr_t host_function(const std::string& name) {
  static const auto scalar_library = SharedLibrary::open("libm.so.6");
  const auto& library = name.starts_with("_ZGV") ? vector_library() : scalar_library;
  return library ? reinterpret_cast<std::uintptr_t>(library->find(name)) : 0;
}

Paths host_libraries() {
  Paths paths;
  for (const char* name : {"libmvec.so.1", "libm.so.6", "libc.so.6"}) {
    if (const auto library = SharedLibrary::open(name)) paths.push_back(library->path());
  }
  return paths;
}

std::string math_library_identity(std::optional<MathFunction> needed, Family family) {
  if (!needed) return {};
  if (family != Family::host) return device_library(family, ir::name_of(*needed)).digest.hex();
  return fmt::format("glibc {}{}", gnu_get_libc_version(), vector_library() ? " with libmvec" : "");
}

}  // namespace sublet::detail::jit
