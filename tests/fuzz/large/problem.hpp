// Everything about one random kernel that follows from its seed, apart from its body.
#pragma once

#include <cstdint>
#include <sublet/sublet.hpp>
#include <vector>

#include "fuzz/dice.hpp"

namespace fuzz::large {

/// The kernel's parameters, in order. It may write the last five.
struct Problem {
  explicit Problem(Dice& dice);

  int n;  ///< about the extent of a loop; `x`, `list`, `a` and `b` are over eight times as long
  int k;  ///< from 0 to 3
  int c;  ///< from 1 to 3, compiled in
  std::vector<int> x;
  std::vector<int> list;  ///< a permutation
  std::vector<int> a, b;
  std::size_t rows, columns;
  std::vector<int> m;
  std::vector<int> bins, totals;
};

}  // namespace fuzz::large
