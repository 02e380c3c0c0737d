// Inputs for the algorithms.
#pragma once

#include <random>
#include <sublet/algorithm.hpp>

#include "support/test.hpp"

namespace test {

/// Any bits at all, with repeats and with the extremes of the type.
template <class T>
std::vector<T> arbitrary(std::size_t count) {
  using Bits = detail::UnsignedOfSize<sizeof(T)>;
  constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  std::vector<T> special;
  for (const Bits bits : {Bits{0}, sign, Bits(sign - 1), Bits(~Bits{0}), Bits{1}})
    special.push_back(std::bit_cast<T>(bits));
  if constexpr (!std::integral<T>)
    special.insert(special.end(), {convert<T>(INFINITY), convert<T>(-INFINITY)});

  std::mt19937_64 random(count);
  std::vector<T> values;
  while (values.size() < count) {
    const std::uint64_t bits = random();
    values.push_back(random() % 4 == 0 ? special[bits % special.size()]
                                       : std::bit_cast<T>(static_cast<Bits>(bits)));
  }
  return values;
}

/// The order of `algorithm::sort`.
template <class T>
bool comes_before(T a, T b) {
  const Wide<T> x = a, y = b;
  return x < y || (std::isnan(y) && !std::isnan(x));
}

/// Nothing, one, and sizes round the edges of tiles of these lengths.
inline std::vector<int> sizes_round(std::initializer_list<int> tiles) {
  std::vector<int> sizes{0, 1, 33};
  for (const int tile : tiles) sizes.insert(sizes.end(), {tile - 1, tile, tile + 1});
  return sizes;
}

/// Whether the device runs the algorithms' forms for GPUs.
inline bool has_gpu_forms() { return on_gpu() || on_simulator(); }

}  // namespace test
