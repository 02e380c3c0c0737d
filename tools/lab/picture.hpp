// Buffers as pictures. Values that are not finite are drawn in red, and take no part in the scale.
#pragma once

#include <limits>
#include <string>

#include "lab/elements.hpp"

namespace sublet::tools {

/// The least and the greatest of the finite values added.
struct Interval {
  double low = std::numeric_limits<double>::infinity(), high = -low;
  std::size_t not_finite = 0;

  void add(double value);
  bool empty() const { return low > high; }
  /// Where a value lies, from 0 to 1.
  double fraction(double value) const;
};

struct Picture {
  std::string png;
  Interval values;
};

// Both need at least one element.

/// Each column of pixels spans the extremes of its elements, so no spike is lost.
Picture draw_line(const Elements& elements);
/// Row 0 is at the top. A pixel that covers several elements shows their mean.
Picture draw_heat_map(const Elements& elements, std::size_t rows, std::size_t columns);

}  // namespace sublet::tools
