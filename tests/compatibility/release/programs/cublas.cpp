// An ordinary CUDA program, with its own stream and memory, that mixes cuBLAS and Sublet with no copies.
// It computes one layer of a network, relu(W x + bias), and the length of the result.
#include <cublas_v2.h>
#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <iostream>
#include <source_location>
#include <stdexcept>
#include <string>
#include <sublet/sublet.hpp>
#include <vector>

using namespace sublet;

namespace {

constexpr int n = 512;
constexpr int exit_skipped = 77;

template <class Status>
void check(Status status, std::source_location where = std::source_location::current()) {
  if (status != Status{})
    throw std::runtime_error("a CUDA call failed on line " + std::to_string(where.line()));
}

double expected_length() {
  double squares = 0;
  for (int row = 0; row < n; ++row) {
    double sum = -n;
    for (int column = 0; column < n; ++column) sum += (row + column) % 5 * (row % 3) * 0.5;
    squares += std::pow(std::max(sum, 0.0), 2);
  }
  return std::sqrt(squares);
}

}  // namespace

int main() try {
  if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess || count == 0) {
    std::cout << "This sample needs an NVIDIA GPU.\n";
    return exit_skipped;
  }

  // What the application has already.
  cudaStream_t stream = nullptr;
  cublasHandle_t blas = nullptr;
  double *weights = nullptr, *input = nullptr;
  check(cudaStreamCreate(&stream));
  check(cublasCreate(&blas));
  check(cublasSetStream(blas, stream));
  check(cudaMalloc(&weights, sizeof(double) * n * n));
  check(cudaMalloc(&input, sizeof(double) * n));
  const std::vector<double> halves(n, 0.5);
  check(cudaMemcpyAsync(input, halves.data(), sizeof(double) * n, cudaMemcpyHostToDevice, stream));

  const Kernel initialize("initialize", [](Mut<double, 2> w) {
    parallel_for(w.shape(), [&](Index row, Index column) {
      w(row, column) = cast<double>((row + column) % 5 * (row % 3));
    });
  });
  const Kernel activate("activate", [](Val<double> bias, Mut<double> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = max(y[i] + bias, 0.0); });
  });

  // Sublet works in the application's stream, on the application's memory...
  const Device device = Device::wrap(stream);
  auto w = Buffer<double, 2>::wrap(device, weights, {n, n});
  device.launch(initialize, w);

  // ...and cuBLAS on Sublet's. The stream orders them, so nothing waits.
  Buffer<double> y(n);
  const double one = 1, zero = 0;
  check(cublasDgemv(blas, CUBLAS_OP_T, n, n, &one, weights, n, input, 1, &zero,
                    y.native(device, Access::overwrite).data(), 1));
  device.launch(activate, -n, y);
  double length = 0;
  check(cublasDnrm2(blas, n, y.native(device, Access::read).data(), 1, &length));
  device.sync();

  check(cublasDestroy(blas));
  check(cudaFree(weights));
  check(cudaFree(input));
  check(cudaStreamDestroy(stream));

  const Stats stats = device.stats();
  std::cout << "length " << length << ", with " << stats.uploads << " uploads and " << stats.downloads
            << " downloads\n";
  return std::abs(length / expected_length() - 1) < 1e-12 && stats.uploads + stats.downloads == 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
