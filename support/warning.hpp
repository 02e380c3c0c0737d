#pragma once

#include <string_view>

namespace sublet::detail {

/// Writes "sublet: warning: <message>" to standard error, the first time that `topic` comes up.
void warn_once(std::string_view topic, std::string_view message) noexcept;

}  // namespace sublet::detail
