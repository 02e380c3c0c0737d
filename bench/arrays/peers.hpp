// The peers that run in this process. Matrices are square and row-major. nvcc reads this header.
#pragma once

#include <cstdint>

#include "harness/call.hpp"

namespace sublet::bench::workloads {

/// Which lines of a matrix are summed.
enum class Along : std::uint8_t { rows, columns };

Call openmp_histogram(const int* keys, Long size, int* bins, int count);

#ifdef SUBLET_BENCH_TWINS

Call cublas_product(Stream stream, int n, const float* a, const float* b, float* c);
Call cublas_times_vector(Stream stream, Along along, int n, const float* a, const float* x, float* y);
Call cub_histogram(Stream stream, const int* keys, int size, int* bins, int count);

#else

inline constexpr Absent cublas_product, cublas_times_vector, cub_histogram;

#endif

}  // namespace sublet::bench::workloads
