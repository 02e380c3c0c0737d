#include <iostream>
#include <sublet/sublet.hpp>
using namespace sublet;

int main() {
  Kernel saxpy("saxpy", {.names = {"a", "x", "y"}}, [](Val<float> a, In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += a * x[i]; });
  });
  std::cout << saxpy.explain();

  Buffer<float> x(std::vector<float>(4096, 3.0f)), y(4096);  // y is all zeros
  Device device = Device::best();
  for (int step = 0; step < 10; ++step) device.launch(saxpy, 0.5f, x, y);
  return y.read()[4095] == 15 ? 0 : 1;
}
