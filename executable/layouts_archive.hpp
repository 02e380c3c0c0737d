// Layouts as bytes, which executables and libraries both hold.
#pragma once

#include "executable/layouts.hpp"
#include "support/archive.hpp"

namespace sublet::detail {

SUBLET_FIELDS(ArgumentLayout::Axis, number, step)
SUBLET_FIELDS(ArgumentLayout, parameter, rank, order)

}  // namespace sublet::detail
