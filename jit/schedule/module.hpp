// One variant of a kernel, scheduled for one target: what a compiler takes, and how to launch it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "executable/executable.hpp"
#include "ir/ir.hpp"
#include "ir/program.hpp"
#include "support/hash.hpp"

namespace sublet::detail {

/// An entry point, with its code at the device level. The immediates of `buffer` and `argument` index
/// `memories` and `arguments`.
struct Entry : EntryLayout {
  ir::Function function;
};

struct Module {
  Math math = Math::standard;
  /// The program's, which must outlive the module's compilation.
  std::span<const Site> sites{};
  ForeignFunctions foreign{};
  /// Ordered by stage.
  std::vector<Entry> entries;
  /// How many registers a launch needs. It is at least `LaunchPlan::register_count`.
  std::size_t register_count = 0;
  std::size_t workspace_bytes = 0;
  /// Whether any entry can write to the `Log`.
  bool prints = false;
};

/// Covers all that a compiler reads, but for the places in the user's source.
Digest hash(const Module& module);
Digest hash_places(const Module& module);

}  // namespace sublet::detail
