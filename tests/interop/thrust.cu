// Thrust's vectors and cudaMallocPitch's memory as arguments, on a real GPU.
#include <cuda_runtime.h>
#include <thrust/device_vector.h>
#include <thrust/host_vector.h>

#include <iostream>
#include <sublet/strided.hpp>
#include <sublet/sublet.hpp>

namespace {

using sublet::In, sublet::Index, sublet::Mut, sublet::Strided;

constexpr int rows = 300, columns = 201, skipped = 77;

void expect(bool holds, const char* what) {
  if (!holds) throw std::runtime_error(what);
}

int value_at(int row, int column) { return 1000 * row + column; }

}  // namespace

int main() try {
  if (int count = 0; cudaGetDeviceCount(&count) != cudaSuccess || count == 0) return skipped;
  // Thrust works in the default stream.
  const sublet::Device device = sublet::Device::wrap(cudaStream_t{});
  const sublet::Kernel add("add", [](In<int, 2> a, Mut<int, 2> b) {
    parallel_for(b.shape(), [&](Index i, Index j) { b(i, j) += a(i, j); });
  });

  thrust::host_vector<int> values(rows * columns);
  for (int k = 0; k < rows * columns; ++k) values[k] = value_at(k % rows, k / rows);
  const thrust::device_vector<int> by_columns = values;
  const auto source = Strided<const int, 2>::wrap(device, thrust::raw_pointer_cast(by_columns.data()),
                                                  {rows, columns}, sublet::column_major);

  int* image = nullptr;
  std::size_t pitch = 0;
  expect(cudaMallocPitch(&image, &pitch, columns * sizeof(int), rows) == cudaSuccess, "cudaMallocPitch");
  cudaMemset(image, 0xff, pitch * rows);
  device.launch(add, source, Strided<int, 2>::wrap(device, image, {rows, columns}, sublet::Pitch{pitch}));
  const int width = static_cast<int>(pitch / sizeof(int));
  std::vector<int> pixels(rows * width);
  cudaMemcpy(pixels.data(), image, pitch * rows, cudaMemcpyDeviceToHost);
  cudaFree(image);
  for (int k = 0; k < rows * width; ++k)
    expect(pixels[k] == (k % width < columns ? value_at(k / width, k % width) : 0) - 1, "pitched memory");

  // One member of each pair is added to the other.
  thrust::device_vector<int> pairs = thrust::host_vector<int>(2 * rows * columns, 1);
  const auto both = Strided<int, 3>::wrap(device, thrust::raw_pointer_cast(pairs.data()), {rows, columns, 2},
                                          sublet::row_major);
  device.launch(add, source, both.at(2, 0));
  device.launch(add, both.at(2, 0), both.at(2, 1));
  values = pairs;
  for (int k = 0; k < 2 * rows * columns; ++k)
    expect(values[k] == value_at(k / 2 / columns, k / 2 % columns) + 1 + k % 2, "interleaved members");

  device.sync();
  std::cout << "Thrust's vectors and pitched memory: ok\n";
} catch (const std::exception& error) {
  std::cerr << "wrong: " << error.what() << '\n';
  return 1;
}
