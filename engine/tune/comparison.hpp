// Whether two runs left the same result in a buffer. It is decided on the device, since a download of
// large outputs would take the whole budget.
#pragma once

#include <sublet/detail/member.hpp>
#include <vector>

#include "engine/tune/trials.hpp"

namespace sublet::detail::tune {

/// The scalars of a parameter's elements that the program reaches.
std::vector<Member> members_of(const Program& program, std::size_t parameter);

/// How far one buffer lies from another. A NaN equals a NaN.
struct Gap {
  /// The largest difference. It is infinite if integers differ, or values of which one is not finite.
  double difference = 0;
  /// The largest difference between finite values.
  double finite_difference = 0;
  /// The largest finite value that was expected.
  double magnitude = 0;
};

class Comparison {
 public:
  explicit Comparison(DeviceState& device);

  Gap gap(const Argument& actual, const Argument& expected, Member member);

 private:
  DeviceState& device_;
  /// What `norms_` is a copy of.
  std::vector<double> zeros_;
  ScratchCopy norms_;
};

}  // namespace sublet::detail::tune
