#include <iostream>
#include <sublet/sublet.hpp>
using namespace sublet;

int main() {
  Kernel midpoints("midpoints", [](In<float> edges, Mut<float> centres) {
    parallel_for(centres.size(), [&](Index i) { centres[i] = (edges[i] + edges[i + 1]) / 2; });
  });

  Buffer<float> edges(std::vector<float>{0, 2, 6, 12}), centres(3);
  Device device = Device::best();            // a GPU if there is one, else the CPU
  device.launch(midpoints, edges, centres);  // compiles, uploads, runs
  std::cout << centres.read()[2] << " on " << device.name() << '\n';
  return centres.read()[2] == 9 ? 0 : 1;
}
