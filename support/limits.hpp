// The limits of a kernel. They are far above real use, and exist so that a mistake fails quickly.
#pragma once

#include <cstddef>
#include <cstdint>

namespace sublet::detail::limit {

inline constexpr std::size_t nesting = 64;
inline constexpr std::size_t operations = 1'000'000;
inline constexpr std::size_t parameters = 4096;
inline constexpr std::size_t struct_parameter_bytes = 4096;
inline constexpr std::size_t view_depth = 64;
inline constexpr std::size_t local_bytes = std::size_t{64} * 1024;
inline constexpr std::size_t shared_bytes = std::size_t{224} * 1024;
/// All the tiles of a group, which the CPU keeps on its stack.
inline constexpr std::size_t tile_bytes = std::size_t{2} * 1024 * 1024;
inline constexpr std::size_t block_threads = 1024;
// The proofs rule out wrapping by taking these two for granted. `enforce_item_limit` makes the first true,
// and `LaunchPlan::assess` the second.

/// Of one parallel loop, and the span of each of its axes. It keeps a pin `a * i + b` from wrapping around.
inline constexpr std::int64_t items = std::int64_t{1} << 40;
/// No extent of a buffer is larger.
inline constexpr std::int64_t extent = std::int64_t{1} << 48;

}  // namespace sublet::detail::limit
