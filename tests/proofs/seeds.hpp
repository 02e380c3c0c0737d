// The seeds of a property test.
#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <ranges>

namespace proofs {

/// Each value of `--rand-seed` gives others.
inline auto seeds(std::uint64_t count) {
  const std::uint64_t first = doctest::getContextOptions()->rand_seed * count;
  return std::views::iota(first, first + count);
}

}  // namespace proofs
