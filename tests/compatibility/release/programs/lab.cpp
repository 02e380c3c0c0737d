#include <sublet/lab.hpp>
using namespace sublet;

void experiment(Lab& lab) {
  auto& x = lab.buffer<float>("x", 1 << 24, [](std::size_t i) { return float(i % 7); });
  auto& y = lab.buffer<float>("y", 1 << 24);
  Kernel scale("scale", [](In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = 2 * x[i]; });
  });
  lab.run(scale, x, y);
}
