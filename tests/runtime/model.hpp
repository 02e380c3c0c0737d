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

/// What a kernel does, given its two buffers.
using Effect = std::function<void(const unsigned* x, unsigned* y)>;

Effect effect_of(const Elementwise& operation, std::size_t size);

/// `(In list, Mut y, Val first)`: `y[list[i]] = first + i`, and what that does with a list of `size` entries.
const Kernel& numbering_kernel();
Effect numbering_effect(std::size_t size, unsigned first);

struct ModelOptions {
  std::vector<Device> devices;
  unsigned seed = 1;
  int steps = 1000;
  /// Of each buffer.
  std::size_t length = 96;
  /// Told what the next launch does.
  std::function<void(const Kernel&, const Effect&)> announce = [](const Kernel&, const Effect&) {};
  /// Runs one step. It may make the step fail, which must then change nothing.
  std::function<void(const std::function<void()>&)> attempt = [](const std::function<void()>& step) {
    step();
  };
};

void run_model(const ModelOptions& options);

}  // namespace test
