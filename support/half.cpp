#include <algorithm>
#include <bit>
#include <cmath>
#include <sublet/half.hpp>

namespace sublet {
namespace {

/// Rounds once, to nearest even, to a 16-bit format with `FractionBits` after the point.
template <int FractionBits>
std::uint16_t narrow(double value) {
  constexpr int bias = (1 << (14 - FractionBits)) - 1;
  constexpr std::uint64_t one = 1;
  constexpr std::uint64_t infinity = 0x7fff >> FractionBits << FractionBits;

  const auto bits = std::bit_cast<std::uint64_t>(value);
  const auto with_sign = [bits](std::uint64_t magnitude) {
    return static_cast<std::uint16_t>((bits >> 48 & 0x8000) | magnitude);
  };
  const std::uint64_t fraction = bits & ((one << 52) - 1);
  if (std::isnan(value)) {
    return with_sign(infinity | one << (FractionBits - 1) | fraction >> (52 - FractionBits));
  }

  const int exponent = static_cast<int>(bits >> 52 & 0x7ff) - 1023 + bias;
  const int dropped = 52 - FractionBits + std::max(1 - exponent, 0);
  if (dropped > 53) return with_sign(0);
  const std::uint64_t significand = fraction | one << 52;
  const std::uint64_t odd = significand >> dropped & 1;
  const std::uint64_t rounded = (significand + (one << (dropped - 1)) - 1 + odd) >> dropped;
  // The leading 1 adds itself to the exponent, and so does a carry out of the fraction.
  const auto scale = static_cast<std::uint64_t>(std::max(exponent - 1, 0));
  return with_sign(std::min((scale << FractionBits) + rounded, infinity));
}

}  // namespace

half::half(double value) : bits(narrow<10>(value)) {}

half::operator float() const {
  const std::uint32_t sign = (bits & 0x8000U) << 16, exponent = bits >> 10 & 0x1fU, fraction = bits & 0x3ffU;
  if (exponent == 0) return static_cast<float>(fraction) * (sign != 0 ? -0x1p-24F : 0x1p-24F);
  const std::uint32_t widened = exponent == 0x1f ? 0xff : exponent + (127 - 15);
  return std::bit_cast<float>(sign | widened << 23 | fraction << 13);
}

bfloat16::bfloat16(double value) : bits(narrow<7>(value)) {}

bfloat16::operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }

}  // namespace sublet
