// The operations that drive NVIDIA's matrix units, as inline assembly for both compilers.
#pragma once

#include <string>

#include "jit/schedule/module.hpp"

namespace sublet::detail::jit {

struct Assembly {
  /// `%0` is the first result, and the inputs are numbered on from the results.
  std::string text;
  std::vector<Type> results{};
  std::vector<ir::Value> inputs{};
  /// Whether the last inputs, one for each result, are in the results' own registers.
  bool is_in_place = false;
  /// Whether it may be moved or dropped, as arithmetic may.
  bool is_pure = false;
};

/// Nothing for an operation of another kind.
std::optional<Assembly> ptx_for(const ir::Function& function, const ir::Op& op);

/// The letter that asks for a register of this type.
inline char constraint_for(Type type) {
  return is_floating(type) ? (size_of(type) == 8 ? 'd' : 'f') : (size_of(type) == 8 ? 'l' : 'r');
}

/// Whether a module has instructions that only sm_90 has.
bool needs_sm_90a(const Module& module);

}  // namespace sublet::detail::jit
