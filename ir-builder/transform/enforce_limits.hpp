// The proofs rule out wrapping by taking two limits for granted. This is where both are made true.
#pragma once

#include "transform/lowered.hpp"

namespace sublet::detail {

/// Keeps each parallel loop, of whatever kind, from starting if it goes past `limit::items`.
void enforce_item_limit(Lowered& lowered);

/// Throws an `ArgumentError` if an extent goes past `limit::extent`, as one of an empty buffer can.
void enforce_extent_limit(const Program& program, std::size_t parameter, std::span<const ir::Bits> extents);

}  // namespace sublet::detail
