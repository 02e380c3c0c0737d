#include "jit/codegen/foreign.hpp"

#include <fmt/format.h>

#include <map>
#include <mutex>
#include <sublet/error.hpp>

#include "jit/codegen/math_library.hpp"
#include "support/demangle.hpp"

namespace sublet::detail::jit {
namespace {

using Family = TargetInfo::Family;
using Kind = ForeignBody::Kind;

std::string demangled(std::string_view symbol) {
  // A plain name such as `f` would pass for a mangled type.
  const std::string name(symbol);
  return name.starts_with("_Z") ? demangle(name.c_str()) : name;
}

/// Every variant of every kernel that calls a function would otherwise run the vendor's compiler again.
std::shared_ptr<const std::string> compile_once(const ForeignFunction& function, const ForeignCode& code,
                                                const TargetInfo& target, Math math) {
  constexpr std::size_t most_kept = 1024;
  // Never destroyed, since the destructors of other globals may launch.
  static auto& mutex = *new std::mutex;
  static auto& kept = *new std::map<Digest, std::shared_ptr<const std::string>>;

  const Digest key =
      Hasher().add(function.digest).add(vendor_identity(target)).add(target.name).add(math).finish();
  std::unique_lock lock(mutex);
  if (const auto found = kept.find(key); found != kept.end()) return found->second;
  lock.unlock();
  auto compiled = std::make_shared<const std::string>(compile_foreign_source(function, code, target, math));
  lock.lock();
  if (kept.size() == most_kept) kept.clear();
  return kept[key] = std::move(compiled);
}

ForeignBody body_for(const ForeignFunction& function, const TargetInfo& target, Math math) {
  const auto code = code_for(function, target.family);
  if (code == nullptr && target.family == Family::host) return {Kind::host_call};
  const bool nvidia = target.family == Family::nvidia;
  if (code == nullptr) {
    throw CompileError(fmt::format("{}it has no code for {}\nGive it {} source, or bitcode for {}.",
                                   heading("CompileError", function), target.name, nvidia ? "CUDA" : "HIP",
                                   nvidia ? "nvptx64" : "amdgcn"));
  }
  if (code->is_bitcode) return {Kind::bitcode, {code, &code->files.front().text}};
  return {nvidia ? Kind::source_as_ptx : Kind::source_as_bitcode,
          compile_once(function, *code, target, math)};
}

}  // namespace

std::shared_ptr<const ForeignCode> code_for(const ForeignFunction& function, Family family) {
  for (const auto& code : function.codes) {
    if (family == Family::host ? code->for_cpu : family == Family::nvidia ? code->for_nvidia : code->for_amd)
      return code;
  }
  return nullptr;
}

std::string host_symbol(std::size_t function) { return fmt::format("sublet_host_function{}", function); }

std::vector<ForeignBody> foreign_bodies(const Module& module, const TargetInfo& target) {
  std::vector<ForeignBody> bodies(module.foreign.size());
  for (const Entry& entry : module.entries) {
    for (const ir::Op& op : entry.function.ops) {
      if (op.code != Opcode::foreign) continue;
      const std::size_t number = ir::ForeignCall::of(op).function;
      if (bodies.at(number).kind == Kind::unused)
        bodies[number] = body_for(*module.foreign[number], target, module.math);
    }
  }
  return bodies;
}

std::string foreign_toolchain(const ForeignFunctions& functions, const TargetInfo& target) {
  std::string identity;
  for (const auto& function : functions) {
    const auto code = code_for(*function, target.family);
    if (code == nullptr) continue;
    try {
      // Bitcode may call any function of the math library.
      identity += code->is_bitcode ? math_library_identity(MathFunction::sin, target.family)
                                   : vendor_identity(target);
    } catch (const CompileError&) {
      continue;  // It is not installed. If the scheduled code needs it, compiling will say so.
    }
  }
  return identity;
}

void require_host_functions(const ForeignFunctions& functions, HostDevice device) {
  for (const auto& function : functions) {
    if (function->host || (device == HostDevice::cpu && code_for(*function, Family::host) != nullptr))
      continue;
    throw CompileError(fmt::format(
        "{}it has no host function, which {}\nPass one after its code, where the foreign::Function is made.",
        heading("CompileError", *function),
        device == HostDevice::cpu ? "the CPU needs unless there is bitcode for it"
                                  : "`check` and the simulators need"));
  }
}

void refuse_impure(const ForeignFunction& function, std::string_view what) {
  throw CompileError(
      fmt::format("{}it is not pure, since it uses {}\nLet it compute from its arguments alone, and leave "
                  "memory, indices and other threads to the kernel.",
                  heading("CompileError", function), what));
}

void refuse_undefined(const ForeignFunction& function, std::string_view symbol) {
  throw CompileError(fmt::format(
      "{}it needs `{}`, which its code does not define\nInclude the definition, or take out the use.",
      heading("CompileError", function), demangled(symbol)));
}

void refuse_variable(const ForeignFunction& function, std::string_view symbol) {
  throw CompileError(fmt::format(
      "{}it uses the variable `{}`, which has no initial value, or only zeros\nThe kernel has its own copy, "
      "which nothing can set. Pass the value as an argument.",
      heading("CompileError", function), demangled(symbol)));
}

}  // namespace sublet::detail::jit
