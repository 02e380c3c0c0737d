// Buffers as pictures. Values that are not finite are drawn in red, and take no part in the scale.
#pragma once

#include <array>
#include <string>
#include <sublet/detail/storage.hpp>

#include "lab/findings.hpp"

namespace sublet::tools {

using Colour = std::array<std::uint8_t, 3>;

/// A heat map's colours, evenly spaced from its lowest value. Their lightness rises all the way.
inline constexpr std::array<Colour, 5> heat_colours{
    {{68, 1, 84}, {59, 82, 139}, {33, 145, 140}, {94, 201, 98}, {253, 231, 37}}};

struct Picture {
  /// Empty if there are no elements.
  std::string png;
  /// All but its name and file.
  Shown shown;
};

/// One axis gives a line, two a heat map, and three an image. No spike is lost from a line; elsewhere a pixel
/// that covers several elements shows their mean. Row 0 is at the top.
Picture draw(const detail::Argument& buffer);

}  // namespace sublet::tools
