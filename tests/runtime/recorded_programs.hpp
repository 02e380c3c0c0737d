// Random programs, replayed as graphs on one set of buffers and launched one by one on another.
#pragma once

#include "support/test.hpp"

namespace test {

/// Kernels that take `(In<unsigned> x, Mut<unsigned> y, Val<unsigned> a)`, with `x` and `y` of one size.
struct Repertoire {
  /// None of these faults, or depends on the device's data for its control flow.
  std::vector<Kernel> plain;
  /// These fault if `x` holds the `poison`.
  std::vector<Kernel> faulting{};
  std::vector<Kernel> steered{};
};

inline constexpr unsigned poison = 0xdead'beef;

const Repertoire& full_repertoire();

struct ProgramOptions {
  const Repertoire& repertoire;
  unsigned seed = 1;
  Graph::Options graph{};
  /// Slices have one of these sizes, and start at multiples of four elements.
  std::vector<std::size_t> sizes{40, 300};
};

/// Between the replays there are host writes and reads, new scalars, poison and evictions.
void compare_recorded_program(const ProgramOptions& options);

}  // namespace test
