// The source of every random choice.
#pragma once

#include <cstdint>
#include <random>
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
  /// A position in a list of `count` entries.
  std::size_t below(std::size_t count) { return engine_() % count; }
  template <class T>
  void shuffle(std::vector<T>& values) {
    for (std::size_t i = 1; i < values.size(); ++i) std::swap(values[i], values[below(i + 1)]);
  }
  template <class T>
  const T& pick(const std::vector<T>& options) {
    return options[below(options.size())];
  }

 private:
  std::mt19937_64 engine_;
};

}  // namespace fuzz
