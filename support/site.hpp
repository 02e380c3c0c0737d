#pragma once

#include <span>
#include <string>
#include <vector>

#include "support/scalar.hpp"

namespace sublet::detail {

/// A place in the user's source that the IR refers to. Lines are kept here, outside the IR and its hash.
struct Site {
  std::string file{};
  std::uint32_t line = 0;
  /// What failed, for an `expect` or a `require`; the format of a `print`.
  std::string text{};
  /// What a `print` is given.
  std::vector<Type> types{};
};

/// "file.cpp:12"
std::string place_of(const Site& site);

/// The text of one `print`. Throws `fmt::format_error` if the site's format does not suit its types.
std::string format_values(const Site& site, std::span<const Bits> values);

}  // namespace sublet::detail
