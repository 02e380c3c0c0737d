// Output and assertions in kernels.
#pragma once

#include <array>
#include <string_view>
#include <sublet/value.hpp>

namespace sublet {
namespace detail {

struct Format {
  template <std::convertible_to<std::string_view> Text>
  Format(const Text& format, Location location = Location::current()) : text(format), where(location) {}

  std::string_view text;
  Location where;
};

}  // namespace detail

/// Writes to standard output, in fmt's syntax, when the host next waits for the device.
template <class... X>
  requires((detail::Traced<X> || detail::Scalar<X>) && ...)
void print(detail::Format format, const X&... values) {
  const std::array<detail::Handle, sizeof...(X)> handles{[](const auto& x) {
    if constexpr (detail::Traced<X>) {
      return detail::as<typename X::value_type>(x);
    } else {
      return detail::as<X>(x);
    }
  }(values)...};
  detail::trace::print(format.text, handles, format.where);
}

/// A fault unless `condition` holds. It ends the item's loops, and is reported as a `BoundsError`.
inline void require(const Val<bool>& condition, std::string_view message,
                    detail::Location where = detail::Location::current()) {
  detail::trace::require(detail::as<bool>(condition), message, where);
}

}  // namespace sublet
