// Images, kept in memory and on disk under a key that covers their code and all that compiled it.
#pragma once

#include <sublet/detail/function_ref.hpp>

#include "jit/codegen/backend.hpp"

namespace sublet::detail::jit {

/// Turns PTX, which ends in a NUL, into a cubin.
using Assembler = FunctionRef<Image(const Image& ptx)>;

struct Compiled {
  std::shared_ptr<const Image> image;
  /// Why it had to be compiled, in words; nothing if it came from the cache.
  std::optional<std::string> miss;
  Digest key{};
};

/// The loadable image of a module: from memory, else from disk, else compiled and stored in both. Threads
/// may compile different modules at once. `assemble` is called only for PTX.
Compiled compile_cached(const Module& module, const TargetInfo& architecture, Assembler assemble);

/// The image that `compile_cached` once gave under this key; null if it is no longer there whole.
std::shared_ptr<const Image> find_cached(Digest key);

/// Covers Sublet's compiler, the target and what compiles for it. `math` is a function that needs the math
/// library.
Digest toolchain_key(const TargetInfo& target, std::optional<MathFunction> math,
                     const ForeignFunctions& foreign = {});

}  // namespace sublet::detail::jit
