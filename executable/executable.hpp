// What the compiler gives the runtime: plain data, with no pointer into the IR.
#pragma once

#include <memory>

#include "executable/launch_plan.hpp"
#include "executable/target_info.hpp"
#include "support/hash.hpp"
#include "support/system.hpp"

namespace sublet::detail {

/// An object file, a cubin or an HSACO.
using Image = Bytes;

/// A pointer that an entry point takes.
struct Memory {
  enum class Source : std::uint8_t {
    parameter,
    scratch,
    log,
    fault_record,
    workspace,
    list_table,
    verdicts,
    array
  };

  Source source = Source::parameter;
  /// The kernel's parameter, the plan's array, or the offset in bytes into the plan's scratch memory.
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

/// How NVIDIA's copy engine sees a buffer. The runtime encodes one at each launch, from the entry's slots,
/// and passes it after them.
struct TensorMap {
  static constexpr std::size_t bytes = 128;

  struct Axis {
    /// The slots of its extent, and of its stride in bytes.
    std::size_t extent = 0, stride = 0;
    /// The elements that one copy moves along it.
    unsigned box = 1;
  };

  /// The slot of the address.
  std::size_t memory = 0;
  unsigned element_bytes = 0;
  /// Whether floats are rounded to TF32 on their way.
  bool rounds = false;
  /// From the last, which is contiguous. Its box is also the width of the swizzle.
  std::vector<Axis> axes{};
};

/// How many slots an entry takes as parameters. Every driver passes 4 KiB, and HIP may add 256 bytes of its
/// own. A GPU's entry finds its further slots in the variant's table, which the entries before it have
/// filled.
inline constexpr std::size_t direct_slots = (4096 - 256) / sizeof(std::uint64_t);

/// Shared memory up to this size is declared in the code. An entry with more must be given all of it at
/// launch.
inline constexpr std::size_t static_shared_limit = std::size_t{48} * 1024;

using HostEntry = void (*)(const std::uint64_t* slots, std::int64_t block);

/// An entry point. Its parameters are 8-byte slots: the addresses of `memories`, then the bits of
/// `arguments`. On a GPU it runs as a one-dimensional grid. On the CPU it is called once for each block, in
/// any order and from any threads, as a `HostEntry`.
struct EntryLayout {
  /// A C identifier, unique in the variant.
  std::string symbol;
  /// The stage of the plan that it belongs to. A stage's entries run in order.
  std::size_t stage = 0;
  std::vector<Memory> memories;
  std::vector<ScalarArgument> arguments;
  std::vector<TensorMap> tensors;

  /// Evaluated before each launch, to fill `blocks` and some of the `arguments`.
  Formula setup;
  /// Holds the number of blocks, which may be 0.
  Register blocks = 0;
  unsigned threads = 1;
  std::size_t shared_bytes = 0;
  /// Whether it follows `fixed_register::direction`.
  bool reversible = false;
  /// If it is set, the entry does nothing but copy its slots to the variant's table, from here on.
  std::optional<std::size_t> table_position;

  std::size_t slots() const { return memories.size() + arguments.size(); }
};

/// The code for the launches that have one specialization.
struct Variant {
  Specialization specialization;
  /// Ordered by stage.
  std::vector<EntryLayout> entries{};
  /// How many registers a launch needs. It is at least the plan's.
  std::size_t register_count = 0;
  /// Memory on the device through which the entries of a stage hand values on.
  std::size_t workspace_bytes = 0;
  /// Whether any entry can write to the `Log`.
  bool prints = false;
  /// Whether each entry begins by waiting for the kernel before it, so that it may be launched before that
  /// one has ended. Only the loads of its inputs may come ahead of the wait.
  bool awaits_predecessor = false;
  /// The cache keeps images apart, under this key, since many kernels may share one.
  Digest image_key{};
  std::shared_ptr<const Image> image{};
};

/// One kernel, for one target, one schedule and one set of values of its `Const` parameters.
struct Executable {
  std::shared_ptr<const LaunchPlan> plan;
  std::vector<Variant> variants{};
};

/// With a version and a checksum.
Bytes serialize(const Executable& executable);
/// Throws an `Error` if the bytes are damaged, or of another version.
Executable deserialize(std::span<const std::byte> bytes);

}  // namespace sublet::detail
