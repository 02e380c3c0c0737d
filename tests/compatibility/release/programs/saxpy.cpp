// A whole program. On a GPU, x goes up once and y comes down once, though there are a hundred launches.
#include <iostream>
#include <sublet/sublet.hpp>

using namespace sublet;

int main() {
  Kernel saxpy("saxpy", [](Val<float> a, In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += a * x[i]; });
  });

  Buffer<float> x(std::vector<float>(1000, 1.0f)), y(1000);  // y starts as zeros
  Device device = Device::best();
  for (int step = 0; step < 100; ++step) device.launch(saxpy, 2.0f, x, y);
  const float result = y.read()[0];

  const Stats stats = device.stats();
  std::cout << "y[0] = " << result << " on " << device.name() << " (compiles " << stats.compiles
            << ", uploads " << stats.uploads << ", downloads " << stats.downloads << ")\n";
  return result == 200.0f ? 0 : 1;
}
