// bfloat16 and TF32. Few processors convert to them, so the IR spells each conversion out in integer
// arithmetic. The matrix units need to see it whole again.
#pragma once

#include "ir/builder.hpp"

namespace sublet::detail::ir {

/// The first two can be the immediate of a `round_to`.
enum class Format : std::uint8_t { half, bfloat16, tf32 };

// Those that narrow take a float, and round to the nearest, with ties to even.
Value to_bfloat16(Builder& b, Value single);
Value from_bfloat16(Builder& b, Value value);
/// A float with 10 bits of fraction.
Value to_tf32(Builder& b, Value single);

/// A conversion, from any type.
Value widen(Builder& b, Type type, Value value);
/// What the bits of a float become.
Bits rounded(Format format, Bits single);

/// The value of 8 or 16 bits that `value` is a conversion of.
std::optional<Value> widened_from(const Function& function, Value value);

struct Rounding {
  Format format{};
  Value single = no_value;
};
/// The float that `value` is a rounding of.
std::optional<Rounding> rounded_from(const Function& function, Value value);

}  // namespace sublet::detail::ir
