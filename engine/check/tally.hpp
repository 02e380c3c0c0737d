// What a reducer means: the interpreter's running result, which every schedule's must match.
#pragma once

#include "support/arithmetic.hpp"

namespace sublet::detail {

class Tally {
 public:
  Tally(Reduction reduction, Type type);

  /// A NaN is ignored, except by a sum. Of equal values, the lowest index stays.
  void feed(Bits value, std::int64_t index = 0);
  Bits value() const;
  std::int64_t index() const { return index_.value_or(-1); }

 private:
  void add_compensated(double term);

  Reduction reduction_;
  Type type_;
  Bits value_ = 0;
  std::optional<std::int64_t> index_;
  /// A floating sum, and what rounding has taken from it. An oracle must be closer than what it judges.
  double sum_ = 0, lost_ = 0;
};

/// `evaluate` for two operands of one type, which may be a 16-bit floating one.
Bits combine(Operation code, Type type, Bits a, Bits b);

}  // namespace sublet::detail
