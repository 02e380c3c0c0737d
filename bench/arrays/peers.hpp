// The peers that run in this process. Matrices are square and row-major. nvcc reads this header.
#pragma once

#include <cstdint>

#include "harness/call.hpp"

namespace sublet::bench::workloads {

/// Which lines of a matrix are summed.
enum class Along : std::uint8_t { rows, columns };

Call openmp_histogram(const int* keys, Long size, int* bins, int count);
Call standard_sort(const unsigned* keys, unsigned* sorted, Long size);

#ifdef SUBLET_BENCH_TWINS

Call cublas_product(Stream stream, int n, const float* a, const float* b, float* c);
Call cublas_times_vector(Stream stream, Along along, int n, const float* a, const float* x, float* y);
Call cub_histogram(Stream stream, const int* keys, int size, int* bins, int count);
Call cub_sort(Stream stream, const unsigned* keys, unsigned* sorted, int size);
Call cub_sort_pairs(Stream stream, const unsigned* keys, const float* values, unsigned* sorted, float* moved,
                    int size);
Call cub_keep_positive(Stream stream, const float* x, float* kept, int* count, int size);

#else

inline constexpr Absent cublas_product, cublas_times_vector, cub_histogram, cub_sort, cub_sort_pairs,
    cub_keep_positive;

#endif

}  // namespace sublet::bench::workloads
