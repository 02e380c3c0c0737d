// One variant of a kernel, scheduled for one kind of machine: what a compiler takes, and how to launch it.
#pragma once

#include <optional>
#include <string>
#include <sublet/kernel.hpp>
#include <vector>

#include "ir/ir.hpp"
#include "plan/formula.hpp"
#include "program.hpp"
#include "support/hash.hpp"

namespace sublet::detail {

struct Machine {
  enum class Kind : std::uint8_t { interpreter, cpu, gpu };

  Kind kind = Kind::cpu;
  /// Lanes of a warp or a wavefront.
  unsigned warp_size = 1;
};

/// A pointer that an entry point takes.
struct Memory {
  enum class Source : std::uint8_t { parameter, scratch, log, fault_record };

  Source source = Source::parameter;
  /// The kernel's parameter, or the offset in bytes into the plan's scratch memory.
  std::size_t index = 0;
  bool written = false;
  /// Nothing that is written is reached through both this pointer and another, or by another thread.
  bool noalias = false;
  /// An `In` argument, which no stage of the launch changes.
  bool is_input = false;
  unsigned alignment = 1;
};

struct ScalarArgument {
  Register source = 0;
  Type type = Type::none;
};

/// How many slots an entry takes as parameters. Every driver passes 4 KiB, and HIP may add 256 bytes of its
/// own. A GPU's entry finds its further slots in the module's table, which the entries before it have filled.
inline constexpr std::size_t direct_slots = (4096 - 256) / sizeof(std::uint64_t);

/// An entry point. Its parameters are 8-byte slots: the addresses of `memories`, then the bits of
/// `arguments`. On a GPU it runs as a one-dimensional grid. On the CPU it is called once for each block, in
/// any order and from any threads, as `void entry(const std::uint64_t* slots, std::int64_t block)`.
struct Entry {
  /// A C identifier, unique in the module.
  std::string symbol;
  /// The stage of the plan that it belongs to. A stage's entries run in order.
  std::size_t stage = 0;
  /// At the device level. The immediates of `buffer` and `argument` index the two lists below.
  ir::Function function;
  std::vector<Memory> memories;
  std::vector<ScalarArgument> arguments;

  /// Evaluated before each launch, to fill `blocks` and some of the `arguments`.
  Formula setup;
  /// Holds the number of blocks, which may be 0.
  Register blocks = 0;
  unsigned threads = 1;
  std::size_t shared_bytes = 0;
  /// Whether it follows `fixed_register::direction`.
  bool reversible = false;
  /// If it is set, the function is empty: the entry copies its slots to the module's table, from here on.
  std::optional<std::size_t> table_position;

  std::size_t slots() const { return memories.size() + arguments.size(); }
};

struct Module {
  Math math = Math::standard;
  /// The program's, which must outlive the module's compilation.
  std::span<const Site> sites{};
  /// Ordered by stage.
  std::vector<Entry> entries;
  /// How many registers a launch needs. It is at least `Plan::register_count()`.
  std::size_t register_count = 0;
  /// Whether any entry can write a `FaultRecord`; and the `Log`'s words.
  bool can_fault = false, prints = false;
};

/// Covers all that a compiler reads, but for the places in the user's source.
Digest hash(const Module& module);
Digest hash_places(const Module& module);

}  // namespace sublet::detail
