// How an application is checked against its twin.
#pragma once

#include <stdexcept>

#include "applications/twins.hpp"
#include "harness/bench.hpp"

namespace sublet::bench::workloads {

struct Comparison {
  /// The part of the buffers' present contents that is compared.
  std::function<std::vector<double>()> outputs;
  /// The same, from plain loops on the host. Only a small run calls it.
  std::function<std::vector<double>()> reference;
  /// Of the largest magnitude.
  double tolerance = 0;
};

/// Measures a task whose peer is its twin. The right outputs are the twin's, or in a small run the host's.
inline void measure_beside_twin(Bench& bench, Task task, const Comparison& comparison) {
  if (!bench.small() && !bench.run_peer(task))
    throw std::runtime_error("the check at full size needs an NVIDIA GPU, and a build with CUDA");
  const std::vector<double> expected = bench.small() ? comparison.reference() : comparison.outputs();
  double largest = 0;
  for (const double x : expected) largest = std::max(largest, std::abs(x));
  task.right = [&] {
    return std::ranges::equal(comparison.outputs(), expected, [&](double a, double b) {
      return std::abs(a - b) <= comparison.tolerance * largest;
    });
  };
  bench.measure(task);
}

/// Calls `visit` with the elements of the rows near the start, near one third and near the end.
template <class T, std::size_t Rank>
void visit_bands(const Buffer<T, Rank>& buffer, std::size_t height, auto visit) {
  const auto band = [&](std::size_t begin, std::size_t end) {
    const auto rows = buffer.slice(begin, end);
    for (const T& element : rows.read()) visit(element);
  };
  const std::size_t rows = buffer.extent(0);
  if (rows <= 6 * height) return band(0, rows);
  for (const std::size_t begin : {std::size_t{0}, rows / 3 - height / 2, rows - height})
    band(begin, begin + height);
}

}  // namespace sublet::bench::workloads
