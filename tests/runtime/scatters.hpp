// Launches that write through an index list, in the forms that residency tells apart.
#pragma once

#include "support/test.hpp"

namespace test {

struct ScatterCase {
  enum class Output : std::uint8_t { spared, uploaded };

  std::string name;
  Output output;
  std::vector<int> list;
  /// `(In<int> list, Mut<int> y)`, which writes only negative numbers.
  Kernel kernel;

  /// Launches it on a `y` that holds `before`.
  std::vector<int> result(const Device& on, int before) const;
};

std::vector<ScatterCase> scatter_cases();

}  // namespace test
