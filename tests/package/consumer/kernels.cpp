// What shipped.cpp launches.
#include <sublet/library.hpp>
#include <sublet/sublet.hpp>

using namespace sublet;

std::vector<LibraryEntry> sublet_kernels() {
  return {Kernel("saxpy", [](Val<float> a, In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += a * x[i]; });
  })};
}
