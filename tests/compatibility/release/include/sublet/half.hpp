// The 16-bit floating types, as the host stores them. Both convert to float, and round to nearest even.
#pragma once

#include <cstdint>
#include <sublet/detail/export.hpp>

namespace sublet {

/// IEEE 754 binary16.
struct SUBLET_API half {
  half() = default;
  half(double value);
  operator float() const;

  std::uint16_t bits;
};

/// The upper half of a float: its range, with 8 bits of precision.
struct SUBLET_API bfloat16 {
  bfloat16() = default;
  bfloat16(double value);
  operator float() const;

  std::uint16_t bits;
};

}  // namespace sublet
