// Random host writes, launches, slices, devices, graphs and evictions, compared with plain vectors.
#pragma once

#include "support/test.hpp"

namespace test {

/// A kernel `(In x, Mut y)`, and what it makes of one pair of elements.
struct Elementwise {
  Kernel kernel;
  unsigned (*element)(unsigned x, unsigned y);
};

/// One that updates `y`, one that overwrites it, and one that writes only some of it.
const std::array<Elementwise, 3>& elementwise_kernels();

struct ModelOptions {
  std::vector<Device> devices;
  unsigned seed = 1;
  int steps = 1000;
  /// Told what the next launch does, and to how many elements.
  std::function<void(const Elementwise&, std::size_t)> announce = [](const Elementwise&, std::size_t) {};
  /// Runs one step. It may make the step fail, which must then change nothing.
  std::function<void(const std::function<void()>&)> attempt = [](const std::function<void()>& step) {
    step();
  };
};

void run_model(const ModelOptions& options);

}  // namespace test
