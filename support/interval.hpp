// Interval arithmetic with strides, on the mathematical values of integers. A result that may wrap
// around becomes the whole range of its type.
#pragma once

#include "support/arithmetic.hpp"

namespace sublet::detail {

__extension__ using Wide = __int128;

struct Interval {
  Wide low = 1, high = 0;
  /// Every value is `low` plus a multiple of this; 0 for a single value.
  Wide stride = 1;
  /// Both ends are taken, when the loops that the value depends on run to their ends.
  bool tight = false;
  /// So is every value between them.
  bool dense = false;

  static Interval point(Wide value) { return {value, value, 0, true, true}; }
  static Interval between(Wide low, Wide high) { return {low, high, low == high ? 0 : 1}; }
  static Interval of(Type type, Bits bits);
  /// Every value of the type; for a floating one, every bit pattern.
  static Interval all(Type type);

  bool empty() const { return low > high; }
  bool is_point() const { return low == high; }
  bool is(Wide value) const { return low == value && high == value; }
  bool within(const Interval& outer) const { return empty() || (low >= outer.low && high <= outer.high); }
};

Wide gcd(Wide a, Wide b);
Interval hull(const Interval& a, const Interval& b);
/// The values of `a` from `low` to `high`.
Interval clip(const Interval& a, Wide low, Wide high);
/// Whether the two share no value, by range or by remainder.
bool disjoint(const Interval& a, const Interval& b);

/// Whether two operands depend on different loop counters, so that each pair of their values occurs.
enum class Operands : std::uint8_t { related, independent };

Interval apply(ScalarOp operation, const Interval& a, const Interval& b, const Interval& c,
               Operands operands = Operands::related);

enum class Direction : std::uint8_t { up, down };

/// The values of a loop's counter, in those runs of the loop that count in one direction, or in all.
Interval counter_values(const Interval& begin, const Interval& end, const Interval& step,
                        Direction direction);
Interval counter_values(const Interval& begin, const Interval& end, const Interval& step);

}  // namespace sublet::detail
