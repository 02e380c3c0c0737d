#pragma once

#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// Keeps each parallel loop, of whatever kind, from starting if it goes past `limit::items`.
void enforce_item_limit(Lowered& lowered);

}  // namespace sublet::detail
