#include "rajaperf/checksum.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <numeric>
#include <vector>

namespace sublet::bench {
namespace {

// A weight in [0.5, 1.5) that depends on position and sign, so that a misplaced or negated value shows.
// The suite rounds the product to a double, so this file is built without fused multiply-add.
double weight(std::size_t position, long double value) {
  const double turns = (static_cast<double>(position) + (value >= 0 ? 1.0 : 0.5)) * std::numbers::inv_pi;
  return turns - std::floor(turns) + 0.5;
}

}  // namespace

template <class T>
long double checksum_of(std::span<const T> values, Role role) {
  // Fixed blocks fix the order of the additions, and keep the rounding error far below the tightest
  // tolerance without the suite's compensated sum.
  constexpr std::size_t block_size = 4096;
  std::vector<long double> sums((values.size() + block_size - 1) / block_size);
#pragma omp parallel for
  for (std::size_t block = 0; block < sums.size(); ++block) {
    const std::size_t end = std::min(values.size(), (block + 1) * block_size);
    long double sum = 0;
    for (std::size_t i = block * block_size; i < end; ++i) {
      const auto value = static_cast<long double>(values[i]);
      sum += (role == Role::result ? 1.0 : weight(i, value)) * std::abs(value);
    }
    sums[block] = sum;
  }
  return std::accumulate(sums.begin(), sums.end(), 0.0L);
}

template long double checksum_of(std::span<const double>, Role);
template long double checksum_of(std::span<const int>, Role);
template long double checksum_of(std::span<const std::int64_t>, Role);
template long double checksum_of(std::span<const std::uint64_t>, Role);

}  // namespace sublet::bench
