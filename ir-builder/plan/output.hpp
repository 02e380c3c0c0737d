#pragma once

#include <span>

#include "program.hpp"

namespace sublet::detail {

/// The text of one `print`. Throws `fmt::format_error` if the site's format does not suit its types.
std::string format_values(const Site& site, std::span<const ir::Bits> values);

}  // namespace sublet::detail
