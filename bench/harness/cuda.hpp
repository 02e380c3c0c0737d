// Helpers over the CUDA runtime, for builds that have it.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>
#include <memory>
#include <stdexcept>
#include <string>

namespace sublet::bench::workloads {

inline void check(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(std::string("CUDA: ") + cudaGetErrorString(status));
}

/// Memory on the GPU, which lasts as long as the calls that hold it.
template <class T>
std::shared_ptr<T> allocate(std::size_t count) {
  T* data = nullptr;
  check(cudaMalloc(&data, count * sizeof(T)));
  return {data, cudaFree};
}

}  // namespace sublet::bench::workloads
