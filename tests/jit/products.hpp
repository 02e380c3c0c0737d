// Kernels that between them use every operation that drives matrix units.
#pragma once

#include <sublet/tile.hpp>

#include "jit/plan/plan.hpp"

namespace sublet::test {

template <class T, class U = T>
Kernel natural_product() {
  using Total = detail::SumOfProducts<T, U>;
  const auto widened = [](const auto& x) {
    if constexpr (std::is_same_v<T, float>) return tile::to_tf32(x);
    if constexpr (!std::is_same_v<T, float>) return cast<Total>(x);
  };
  return Kernel("product",
                [&](In<T, 2> a, In<U, 2> b, Mut<Total, 2> c) {
                  parallel_for(c.shape(), [&](Index i, Index j) {
                    Sum<Total> sum;
                    serial_for(a.extent(1), [&](Index k) { sum += widened(a(i, k)) * widened(b(k, j)); });
                    c(i, j) = sum.value();
                  });
                })
      .with({.block = {64, 32}, .unroll = 32, .staging = Staging::matrices, .parts = 1});
}

/// The second product takes its left factor from registers, and the last is too thin for any unit.
inline Kernel chained_products() {
  return Kernel("chained", [](In<bfloat16, 2> x, Mut<bfloat16, 2> y) {
    tile::parallel_groups(ceil_div(y.extent(0), 64), [&](Group, Index i) {
      const auto a = tile::load<64, 16>(x, i, 0);
      const auto b = tile::cast<bfloat16>(matmul(a, tile::load<16, 16>(x, 0, 0)));
      const auto c = matmul(b, tile::load<16, 16>(x, 1, 0));
      tile::store(y, i, 0, tile::cast<bfloat16>(matmul(tile::sum<1>(c), tile::max<0>(c))));
    });
  });
}

/// What a launch finds if its extents are multiples of 16, and no check can fail.
inline detail::Specialization regular_launch(const detail::Plan& plan) {
  return {.kept_checks = std::vector(plan.queries.decisions.size(), false),
          .extents = std::vector<std::int64_t>(plan.queries.extents.size(), -16),
          .sizes = {},
          .narrow = true,
          .aligned = true};
}

}  // namespace sublet::test
