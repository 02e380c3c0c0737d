#include <cublas_v2.h>
#include <dlfcn.h>

#include <cub/device/device_histogram.cuh>
#include <cub/device/device_radix_sort.cuh>
#include <cub/device/device_select.cuh>
#include <iostream>
#include <optional>

#include "arrays/peers.hpp"
#include "harness/cuda.hpp"

namespace sublet::bench::workloads {
namespace {

constexpr float one = 1, zero = 0;

void check_blas(cublasStatus_t status) {
  if (status != CUBLAS_STATUS_SUCCESS) throw std::runtime_error("cuBLAS: status " + std::to_string(status));
}

struct Blas {
  cublasHandle_t handle;
  decltype(&cublasSgemm_v2) gemm;
  decltype(&cublasSgemv_v2) gemv;
};

// cuBLAS is loaded on first use, so that the program starts where it is not installed.
std::optional<Blas> load_blas(Stream stream) {
  const std::string name = "libcublas.so." + std::to_string(CUBLAS_VER_MAJOR);
  void* library = dlopen(name.c_str(), RTLD_NOW);
  if (library == nullptr) library = dlopen((SUBLET_BENCH_CUDA_LIBRARIES "/" + name).c_str(), RTLD_NOW);
  if (library == nullptr) {
    std::cerr << "sublet-bench: " << name << " was not found, so some peers are missing\n";
    return std::nullopt;
  }
#define SUBLET_FIND(function) reinterpret_cast<decltype(&function)>(dlsym(library, #function))
  Blas blas{nullptr, SUBLET_FIND(cublasSgemm_v2), SUBLET_FIND(cublasSgemv_v2)};
  check_blas(SUBLET_FIND(cublasCreate_v2)(&blas.handle));
  check_blas(SUBLET_FIND(cublasSetStream_v2)(blas.handle, stream));
#undef SUBLET_FIND
  return blas;
}

// A run uses one device, and so one stream.
const std::optional<Blas>& shared_blas(Stream stream) {
  static const std::optional<Blas> blas = load_blas(stream);
  return blas;
}

/// `run(scratch, bytes)` calls CUB, which with no scratch memory only says how much it needs.
template <class Run>
Call with_scratch(const Run& run) {
  std::size_t needed = 0;
  check(run(nullptr, needed));
  return [=, scratch = allocate<std::byte>(needed)] {
    std::size_t bytes = needed;
    check(run(scratch.get(), bytes));
  };
}

struct IsPositive {
  __device__ bool operator()(float x) const { return x > 0; }
};

}  // namespace

// cuBLAS is column-major, so it sees each matrix transposed.
Call cublas_product(Stream stream, int n, const float* a, const float* b, float* c) {
  const std::optional<Blas> blas = shared_blas(stream);
  if (!blas) return {};
  return [=] {
    check_blas(blas->gemm(blas->handle, CUBLAS_OP_N, CUBLAS_OP_N, n, n, n, &one, b, n, a, n, &zero, c, n));
  };
}

Call cublas_times_vector(Stream stream, Along along, int n, const float* a, const float* x, float* y) {
  const std::optional<Blas> blas = shared_blas(stream);
  if (!blas) return {};
  const cublasOperation_t operation = along == Along::rows ? CUBLAS_OP_T : CUBLAS_OP_N;
  return [=] { check_blas(blas->gemv(blas->handle, operation, n, n, &one, a, n, x, 1, &zero, y, 1)); };
}

Call cub_histogram(Stream stream, const int* keys, int size, int* bins, int count) {
  return with_scratch([=](std::byte* scratch, std::size_t& bytes) {
    return cub::DeviceHistogram::HistogramEven(scratch, bytes, keys, bins, count + 1, 0, count, size, stream);
  });
}

Call cub_sort(Stream stream, const unsigned* keys, unsigned* sorted, int size) {
  return with_scratch([=](std::byte* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortKeys(scratch, bytes, keys, sorted, size, 0, 32, stream);
  });
}

Call cub_sort_pairs(Stream stream, const unsigned* keys, const float* values, unsigned* sorted, float* moved,
                    int size) {
  return with_scratch([=](std::byte* scratch, std::size_t& bytes) {
    return cub::DeviceRadixSort::SortPairs(scratch, bytes, keys, sorted, values, moved, size, 0, 32, stream);
  });
}

Call cub_keep_positive(Stream stream, const float* x, float* kept, int* count, int size) {
  return with_scratch([=](std::byte* scratch, std::size_t& bytes) {
    return cub::DeviceSelect::If(scratch, bytes, x, kept, count, size, IsPositive{}, stream);
  });
}

}  // namespace sublet::bench::workloads
