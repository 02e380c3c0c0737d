// Whether two runs left the same result in a buffer. It is decided on the device, since a download of
// large outputs would take the whole budget.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "runtime/tuning_hooks.hpp"

namespace sublet::detail::tune {

/// One scalar of each element: the element itself, or a member of a struct.
struct Member {
  Type type = Type::none;
  std::size_t offset = 0;

  auto operator<=>(const Member&) const = default;
};

/// The scalars of a parameter's elements that the program reaches.
std::vector<Member> members_of(const Program& program, std::size_t parameter);

class Comparison {
 public:
  explicit Comparison(DeviceState& device);

  /// How two buffers differ, in words. Integers must be equal. Floating values may differ by what fused
  /// multiply-add and regrouped sums explain, relative to the largest of them; a NaN equals a NaN.
  std::optional<std::string> difference(const Argument& actual, const Argument& expected, Member member);

 private:
  DeviceState& device_;
  /// What `norms_` is a copy of.
  std::vector<double> zeros_;
  ScratchCopy norms_;
};

}  // namespace sublet::detail::tune
