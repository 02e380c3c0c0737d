// Past a certain length a kernel is compiled by other passes, and records its faults in another way.
#include <array>
#include <sublet/compile.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

/// Not a multiple of any vector's width.
constexpr int items = 37;

/// Follows `steps` links from each item. No proof can remove the checks.
Kernel walker(int steps, std::string& line) {
  return Kernel("walk", {.names = {"links", "y"}}, [&](In<int> links, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      Var<int> at = links[i];
      for (int k = 0; k < steps; ++k) {
        if (k != steps / 2) {
          at = links[at];
          continue;
        }
        line = next_line();
        at = links[at + y[i]];
      }
      y[i] = at + 1;
    });
  });
}

}  // namespace

TEST_CASE("long chains of arithmetic keep their order and their roundings") {
  static constexpr int steps = 800;
  const Kernel kernel("chains", {.math = Math::strict}, [](In<float> x, Mut<float> y, Mut<uint32_t> z) {
    parallel_for(y.size(), [&](Index i) {
      Var<float> sum = x[i];
      Var<uint32_t> hash = cast<uint32_t>(i);
      for (int k = 0; k < steps; ++k) {
        sum = sum * -0.99F + x[i + k % 7];
        hash = (hash ^ (hash >> 7U)) * 0x9e3779b1U + static_cast<uint32_t>(k);
      }
      y[i] = sum;
      z[i] = hash;
    });
  });
  const auto input = [](int i) { return static_cast<float>(noise(i)) / 7; };
  Buffer<float> y(items);
  Buffer<uint32_t> z(items);
  device().launch(kernel, filled<float>(items + 6, input), y, z);

  check_each(y, [&](int i) {
    float sum = input(i);
    for (int k = 0; k < steps; ++k) {
      const volatile float product = sum * -0.99F;
      sum = product + input(i + k % 7);
    }
    return sum;
  });
  check_each(z, [](int i) {
    auto hash = static_cast<uint32_t>(i);
    for (uint32_t k = 0; k < steps; ++k) hash = (hash ^ (hash >> 7U)) * 0x9e3779b1U + k;
    return hash;
  });
}

TEST_CASE("a long loop of branches and accesses to a Local stands beside a short loop") {
  static constexpr int steps = 600, bins = 8;
  const Kernel kernel("tally", [](In<int> x, Mut<int, 2> counts, Mut<int> last) {
    parallel_for(last.size(), [&](Index i) {
      Local<int> tally(bins);
      for (int k = 0; k < steps; ++k) when(x[i + k] > k % 9, [&] { tally[x[i + k] & (bins - 1)] += k; });
      for (int bin = 0; bin < bins; ++bin) counts(i, bin) = tally[bin];
    });
    parallel_for(last.size(), [&](Index i) { last[i] = counts(items - 1 - i, 3); });
  });
  Buffer<int, 2> counts({items, bins});
  Buffer<int> last(items);
  device().launch(kernel, filled<int>(items + steps, noise), counts, last);

  std::vector<int> expected(items * bins);
  for (int i = 0; i < items; ++i) {
    for (int k = 0; k < steps; ++k)
      expected[i * bins + (noise(i + k) & (bins - 1))] += noise(i + k) > k % 9 ? k : 0;
  }
  check_equal(counts, expected);
  check_each(last, [&](int i) { return expected[(items - 1 - i) * bins + 3]; });
}

TEST_CASE("a long kernel sees each store to a Local, whether its subscript is a constant or not") {
  static constexpr int steps = 2'000, length = 50;
  const auto stir = [](auto& cells, const auto& i) {
    for (int k = 0; k < steps; ++k) {
      if (k == steps / 2) cells[i] = 7U;
      cells[k % length] = cells[(k + 1) % length] * 3U + cells[k * 7 % length] + static_cast<uint32_t>(k);
    }
  };
  Buffer<uint32_t> y(items);
  run(
      [&](Mut<uint32_t> out) {
        parallel_for(out.size(), [&](Index i) {
          Local<uint32_t> cells(length);
          stir(cells, i);
          out[i] = cells[length - 1];
        });
      },
      y);
  check_each(y, [&](int i) {
    std::array<uint32_t, length> cells{};
    stir(cells, i);
    return cells.back();
  });
}

TEST_CASE("of hundreds of checks, the one that fails is reported") {
  static constexpr int steps = 600;
  std::string line;
  const Kernel kernel = walker(steps, line);
  const auto links = filled<int>(items, [](int i) { return (i + 1) % items; });
  Buffer<int> y = filled<int>(items, [](int) { return 0; });
  device().launch(kernel, links, y);
  check_each(y, [](int i) { return (i + 1 + steps) % items + 1; });

  y = filled<int>(items, [](int i) { return i == 5 ? 7'000 : 0; });
  const int wild = (5 + 1 + steps / 2) % items + 7'000;
  fails(kernel, links, y).mentions({"\"links\"", std::to_string(wild), std::to_string(items), line});
}

TEST_CASE("a long kernel compiles for a GPU with one copy of the code that records a fault") {
  std::string line;
  const Kernel kernel = walker(610, line);
  const std::string code(compile(kernel, Target("sm_90")).llvm_ir());
  CHECK(code.find("atomicrmw xchg") != std::string::npos);
  CHECK(code.find("atomicrmw xchg") == code.rfind("atomicrmw xchg"));
}
