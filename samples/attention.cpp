// Runs the kernel of attention.hpp, with and without its causal mask, and checks it against the definition.
#include "attention.hpp"

#include <iostream>
#include <vector>

using namespace sublet;

namespace {

// The length is no multiple of a tile.
constexpr int heads = 2, length = 200, width = 64;

Buffer<bfloat16, 3> pattern(double frequency) {
  Buffer<bfloat16, 3> values({heads, length, width});
  double next = 0;
  for (bfloat16& element : values.write()) element = bfloat16(std::sin(frequency * std::pow(++next, 1.5)));
  return values;
}

}  // namespace

int main() {
  const auto q = pattern(1), k = pattern(2), v = pattern(3);
  Buffer<bfloat16, 3> out({heads, length, width});
  const Device device = Device::best();
  const Kernel kernel("attention", {.names = {"causal", "q", "k", "v", "out"}}, samples::attention<width>);

  int wrong = 0;
  for (const bool causal : {false, true}) {
    device.launch(kernel, causal, q, k, v, out);
    const auto queries = q.read(), keys = k.read(), values = v.read(), found = out.read();
    for (int row = 0; row < heads * length; ++row) {
      const int head = row / length, i = row % length;
      std::vector<double> sums(width);
      double total = 0;
      for (int j = 0; j < (causal ? i + 1 : length); ++j) {
        double score = 0;
        for (int d = 0; d < width; ++d) score += float(queries(head, i, d)) * float(keys(head, j, d));
        const double weight = std::exp(score / std::sqrt(width));
        total += weight;
        for (int d = 0; d < width; ++d) sums[d] += weight * float(values(head, j, d));
      }
      // The weights and the result are each rounded to 8 bits, and no value is over 1.
      for (int d = 0; d < width; ++d)
        wrong += std::abs(float(found(head, i, d)) - sums[d] / total) <= 0x1p-7 ? 0 : 1;
    }
  }
  std::cout << "attention over " << length << " positions on " << device.name() << ", " << wrong
            << " wrong\n";
  return wrong == 0 ? 0 : 1;
}
