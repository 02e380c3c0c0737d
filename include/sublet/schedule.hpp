// How a kernel's loops are laid out on a device. A schedule changes no result, apart from fused
// multiply-add, the order of atomics and the grouping of floating sums.
#pragma once

#include <cstdint>
#include <string>
#include <sublet/detail/interface.hpp>
#include <vector>

namespace sublet {

/// Which items of the last axis one thread takes: neighbours, or items a block's width apart. On the CPU that
/// is a vector's width. For a team, whether its threads are neighbours, or the threads of neighbouring items
/// are.
enum class Layout : std::uint8_t { adjacent = 0, strided = 1 };

/// Whether consecutive loops are joined where the joined body passes the borrow check.
enum class Fusion : std::uint8_t { fused = 0, separate = 1 };

/// What each block copies into fast memory, to read it there.
enum class Staging : std::uint8_t {
  none = 0,
  shared = 1,  ///< small `In` arrays, whole, on a GPU
  tiles = 2,   ///< what its items have in common in an inner loop, `unroll` rounds at a time
  /// The same for a GPU's matrix units. `block` is then the rectangle of items that a block takes.
  matrices = 3,
};

/// `llvm` is built in. `vendor` is NVRTC or hiprtc, and has no effect on the CPU.
enum class Compiler : std::uint8_t { llvm = 0, vendor = 1 };

/// Whether the compiler is told what the borrow check has proved. `unknown` is for measuring the gain.
enum class Aliasing : std::uint8_t { proven = 0, unknown = 1 };

/// Whatever is left empty or 0 is chosen for each loop by the cost model, except that a schedule with `block`
/// or `items` gets no `order`, `team` or `parts` unasked. Lists are matched to a loop's axes from the last,
/// and are padded with 1 in front. A step that does not suit a loop is left out there.
struct Schedule {
  /// Threads of a block on each axis. One number spreads a block over all axes, in row-major order. On the
  /// CPU, the extent of a cache block.
  std::vector<int> block{};
  /// Items for each thread on each axis. They are jammed through inner loops, so they share their loads.
  std::vector<int> items{};
  /// Rounds of an innermost serial loop for each trip.
  int unroll = 0;
  Layout layout = Layout::adjacent;
  Fusion fusion = Fusion::fused;
  Staging staging = Staging::none;
  Compiler compiler = Compiler::llvm;
  Aliasing aliasing = Aliasing::proven;
  /// The loop's axes, rearranged: neighbouring threads go along the last one named, and `block` and `items`
  /// follow this order. Numbers past the loop's own axes name independent inner loops, from the outermost.
  std::vector<int> order{};
  /// Threads of a GPU that share the rounds of one item's inner loops: a power of two.
  int team = 0;
  /// Blocks of a GPU that share them, each with a team.
  int parts = 0;
  /// One for each parallel loop in turn, counted after fusion, in place of the fields above. Only `fusion`,
  /// `compiler` and `aliasing` are always the whole kernel's.
  std::vector<Schedule> loops{};

  bool operator==(const Schedule&) const = default;
};

/// A short description, such as "block 8x32, items 4x1, unroll 8".
SUBLET_API SUBLET_REVISION_2 std::string to_string(const Schedule& schedule);

}  // namespace sublet
