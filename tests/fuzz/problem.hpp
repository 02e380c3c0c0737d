// Everything about one random kernel that follows from its seed, apart from its body.
#pragma once

#include <cstdint>
#include <random>
#include <sublet/sublet.hpp>
#include <vector>

namespace fuzz {

/// The standard distributions differ between libraries, and a seed must mean one kernel everywhere. For the
/// same reason, no expression may hold two draws whose order C++ leaves open.
class Dice {
 public:
  explicit Dice(std::uint64_t seed) : engine_(seed) {}

  /// From `low` to `high`, both included.
  int between(int low, int high) {
    return low + static_cast<int>(engine_() % static_cast<unsigned>(high - low + 1));
  }
  bool percent(int chance) { return between(1, 100) <= chance; }
  template <class T>
  const T& pick(const std::vector<T>& options) {
    return options[engine_() % options.size()];
  }

 private:
  std::mt19937_64 engine_;
};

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

sublet::Schedule random_schedule(Dice& dice);

}  // namespace fuzz
