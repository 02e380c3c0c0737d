// How a kernel's loops are laid out on a device. A schedule changes no result, apart from fused
// multiply-add, the order of atomics and the grouping of floating sums.
#pragma once

#include <cstdint>
#include <string>
#include <sublet/detail/export.hpp>
#include <vector>

namespace sublet {

/// Which items of the last axis one thread takes: neighbours, or items a block's width apart.
enum class Layout : std::uint8_t { adjacent, strided };

/// Whether consecutive loops are joined where the joined body passes the borrow check.
enum class Fusion : std::uint8_t { fused, separate };

/// Whether each block of a GPU copies small `In` arrays into its shared memory, and reads them there.
enum class Staging : std::uint8_t { none, shared };

/// `llvm` is built in. `vendor` is NVRTC or hiprtc, and has no effect on the CPU.
enum class Compiler : std::uint8_t { llvm, vendor };

/// Whether the compiler is told what the borrow check has proved. `unknown` is for measuring the gain.
enum class Aliasing : std::uint8_t { proven, unknown };

/// Whatever is left empty or 0 is chosen for each loop from its access pattern. Lists are matched to a
/// loop's axes from the last, and are padded with 1 in front.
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

  bool operator==(const Schedule&) const = default;
};

/// A short description, such as "block 8x32, items 4x1, unroll 8".
SUBLET_API std::string to_string(const Schedule& schedule);

}  // namespace sublet
