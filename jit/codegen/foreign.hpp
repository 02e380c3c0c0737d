// What stands for a foreign function on a target.
//
// Source is compiled alone, by the vendor's compiler, so it shares no name and no macro with the kernel or
// with other source. NVRTC gives PTX and hiprtc gives bitcode, and LLVM inlines either into the kernel.
#pragma once

#include "ir/foreign.hpp"
#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// The first of its codes that is for the family; null if none is.
std::shared_ptr<const ForeignCode> code_for(const ForeignFunction& function, TargetInfo::Family family);

/// The function that foreign source is compiled into. As bitcode it takes the addresses of the arguments'
/// words and of the result's. As PTX it has them in the registers below, each followed by a number.
inline constexpr std::string_view source_entry = "__sublet_call", word_in = "__sublet_in",
                                  word_out = "__sublet_out";

/// The CPU's code calls a host function as `host_caller(host_symbol(number), arguments, result)`. Both
/// symbols get their addresses when the image is loaded.
inline constexpr std::string_view host_caller = "sublet_call_host";
std::string host_symbol(std::size_t function);

struct ForeignBody {
  enum class Kind : std::uint8_t { unused, host_call, bitcode, source_as_bitcode, source_as_ptx };

  Kind kind = Kind::unused;
  std::shared_ptr<const std::string> code{};
};

/// One for each of `module.foreign`. Throws a `CompileError`.
std::vector<ForeignBody> foreign_bodies(const Module& module, const TargetInfo& target);

/// Changes whenever a compiler or a library that the functions need on this target does.
std::string foreign_toolchain(const ForeignFunctions& functions, const TargetInfo& target);

enum class HostDevice : std::uint8_t { cpu, interpreter };
/// Throws a `CompileError` for a function that has no host function, and that the device needs one for.
void require_host_functions(const ForeignFunctions& functions, HostDevice device);

[[noreturn]] void refuse_impure(const ForeignFunction& function, std::string_view what);
[[noreturn]] void refuse_undefined(const ForeignFunction& function, std::string_view symbol);
[[noreturn]] void refuse_variable(const ForeignFunction& function, std::string_view symbol);

/// PTX or bitcode that defines `source_entry`.
std::string compile_foreign_source(const ForeignFunction& function, const ForeignCode& code,
                                   const TargetInfo& target, Math math);

/// Checks LLVM's bitcode or text, and gives it as bitcode, with no digest yet. Throws a `BuildError`.
ForeignCode read_llvm(const std::string& name, const std::string& contents);

}  // namespace sublet::detail::jit
