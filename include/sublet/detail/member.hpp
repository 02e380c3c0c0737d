#pragma once

#include <compare>
#include <cstddef>
#include <sublet/detail/interface.hpp>

namespace sublet::detail {

/// One scalar of each element of a buffer: the element itself, or a member of a struct.
struct Member {
  Type type = Type::none;
  std::size_t offset = 0;

  auto operator<=>(const Member&) const = default;
};

}  // namespace sublet::detail
