#include "rajaperf/mesh.hpp"

#include <algorithm>
#include <random>

namespace sublet::bench {
namespace {

constexpr Long padding_before = 2, padding_after = 1;

Long power(Long base, int exponent) { return exponent == 0 ? 1 : base * power(base, exponent - 1); }

}  // namespace

Long Mesh::stride(int axis) const { return power(padding_before + edge_ + 1 + padding_after, axis); }

Long Mesh::zones() const {
  Long last = 0;
  for (int axis = 0; axis < axes_; ++axis) last += (padding_before + edge_) * stride(axis);
  return last + 1;
}

Array<Long> Mesh::real_zones() {
  Array<Long> list = data_.zeros<Long>(power(edge_, axes_));
  tabulate(list.values(), [this](Long rest) {
    Long zone = 0;
    for (int axis = 0; axis < axes_; ++axis, rest /= edge_)
      zone += (padding_before + rest % edge_) * stride(axis);
    return zone;
  });
  if (data_.is_random()) std::ranges::shuffle(list.values(), std::mt19937());
  return list;
}

Array<double> Mesh::coordinates(int axis, double spacing) {
  Array<double> shifts = data_.zeros(nodes());  // in [-1, 1] on random data
  tabulate(shifts.values(), [&shifts, spacing, step = stride(axis), width = row()](Long node) {
    return (static_cast<double>(node / step % width) + 0.2 * shifts[node]) * spacing;
  });
  return shifts;
}

}  // namespace sublet::bench
