// The baselines on the CPU, in a file of their own to be compiled at full strength.
#include <algorithm>

#include "arrays/peers.hpp"

namespace sublet::bench::workloads {
namespace {

void count_keys(const int* keys, Long size, int* bins, int count) {
  std::fill_n(bins, count, 0);
#pragma omp parallel for reduction(+ : bins[ : count])
  for (Long i = 0; i < size; ++i) ++bins[keys[i]];
}

}  // namespace

Call openmp_histogram(const int* keys, Long size, int* bins, int count) {
  return [=] { count_keys(keys, size, bins, count); };
}

Call standard_sort(const unsigned* keys, unsigned* sorted, Long size) {
  return [=] { std::sort(sorted, std::copy_n(keys, size, sorted)); };
}

}  // namespace sublet::bench::workloads
