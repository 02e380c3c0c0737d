// Compiles and runs a kernel, and catches an error that the library throws.
#include <iostream>
#include <sublet/sublet.hpp>

using namespace sublet;

int main() {
  const Kernel saxpy("saxpy", [](Val<float> a, In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += a * x[i]; });
  });
  Buffer<float> x(std::vector<float>(1000, 3.0f)), y(1000);
  const Device device = Device::best();
  device.launch(saxpy, 2.0f, x, y);
  std::cout << "y[999] = " << y.read()[999];

  try {
    device.launch(saxpy, 2.0f, y, y);
  } catch (const BorrowError&) {
    std::cout << ", overlap refused\n";
  }
}
