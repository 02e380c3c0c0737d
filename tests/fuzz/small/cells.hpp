// The model of a view: a table of the ints that it reaches.
#pragma once

#include "fuzz/small/evaluate.hpp"

namespace fuzz::small {

/// An int of a buffer that the kernel may write: 0 is `y`, 1 is `z`, and 2 is `records`.
struct Cell {
  std::size_t buffer = 0, position = 0;

  auto operator<=>(const Cell&) const = default;
};

struct Cells {
  /// Empty where an access would fault. With one axis, each row has one cell.
  std::vector<std::vector<std::optional<Cell>>> rows;
  /// A `reshape` changes the number of elements, which may fault even if nothing is accessed.
  bool malformed = false;

  std::optional<Cell> at(Int row, Int column) const;
};

Cells cells_of(const View& view, const Environment& environment);

}  // namespace fuzz::small
