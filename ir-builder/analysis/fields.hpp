// Which bytes of a struct a view reaches. Members that share none count as different buffers.
#pragma once

#include <compare>

#include "ir/ir.hpp"

namespace sublet::detail {

class Field {
 public:
  Field(const ir::Function& function, ir::Value view);

  /// It errs towards true: two arrays of a union overlap unless their elements line up.
  bool overlaps(const Field& other) const;

  auto operator<=>(const Field&) const = default;

 private:
  /// Some bytes of an element. If they are an array, `stride` is the size of that array's elements.
  struct Level {
    std::size_t begin = 0, end = SIZE_MAX, stride = 0;

    auto operator<=>(const Level&) const = default;
  };

  /// For the buffer's own elements, and then for those of each array member on the way.
  std::vector<Level> levels_{Level{}};
};

}  // namespace sublet::detail
