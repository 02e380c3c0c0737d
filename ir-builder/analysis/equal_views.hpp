// When the subscripts of two views of one buffer can be compared.
#pragma once

#include "analysis/symbols.hpp"

namespace sublet::detail {

/// How many leading axes two views of one root have in common: wherever two accesses differ on one of those,
/// they reach different bytes. It is all of them for equal views, and those of the struct for a struct and an
/// array among its members. It is nothing for views that are not known to be related.
std::optional<std::size_t> common_axes(const Symbols& symbols, ir::Value first, ir::Value second);

}  // namespace sublet::detail
