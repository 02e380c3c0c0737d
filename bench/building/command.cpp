#include "building/command.hpp"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdio>
#include <ctime>
#include <string>
#include <string_view>
#include <sublet/compile.hpp>
#include <sublet/sublet.hpp>
#include <vector>

namespace sublet::bench {
namespace {

/// One item is enough: the extents reach the checker as unknowns, and interpreting is not what is measured.
constexpr std::size_t items = 1;

/// A loop body that can be made at any size. `y` holds `size` elements for each of the `n` items.
struct Pattern {
  std::string_view name;
  std::array<int, 3> sizes;
  void (*body)(int size, const Index& i, const Index& n, const In<float>& x, const Mut<float>& y);
};

void arithmetic(int size, const Index& i, const Index& /*n*/, const In<float>& x, const Mut<float>& y) {
  // Each step needs the last, so none can be folded or shared.
  const Val<float> a = x[i];
  const auto steps = [&](const auto& self, const Val<float>& value, int count) -> Val<float> {
    if (count == 1) return value * a + a;
    return self(self, self(self, value, count / 2), count - count / 2);
  };
  y[i] = steps(steps, a, size / 2);
}

void same_pins(int size, const Index& i, const Index& n, const In<float>& x, const Mut<float>& y) {
  const auto rows = y.reshape(n, size);
  const Val<float> a = x[i];
  for (int c = 0; c < size; ++c) rows(i, c) = a;
}

void interleaved(int size, const Index& i, const Index& /*n*/, const In<float>& x, const Mut<float>& y) {
  const Val<float> a = x[i];
  for (int c = 0; c < size; ++c) y[size * i + c] = a;
}

void stacked(int size, const Index& i, const Index& n, const In<float>& x, const Mut<float>& y) {
  const Val<float> a = x[i];
  for (int c = 0; c < size; ++c) y[i + c * n] = a;
}

void reads(int size, const Index& i, const Index& /*n*/, const In<float>& x, const Mut<float>& y) {
  Var<float> sum;
  for (int c = 0; c < size; ++c) sum += x[i + c];
  y[i] = sum;
}

void gathers(int size, const Index& i, const Index& /*n*/, const In<float>& x, const Mut<float>& y) {
  Var<float> sum;
  for (int c = 0; c < size; ++c) sum += x[cast<int>(sum) + c];
  y[i] = sum;
}

void branches(int size, const Index& i, const Index& /*n*/, const In<float>& x, const Mut<float>& y) {
  Var<float> most = x[i];
  for (int c = 0; c < size; ++c)
    when(most < static_cast<float>(c), [&] { y[i] = most = most * most + 1.0F; });
}

constexpr std::array<int, 3> accesses{10, 100, 1'000};
constexpr Pattern patterns[] = {
    {"arithmetic", {1'000, 10'000, 100'000}, arithmetic},
    {"same pins y(i, c)", accesses, same_pins},
    {"interleaved y[k * i + c]", accesses, interleaved},
    {"stacked y[i + c * n]", accesses, stacked},
    {"reads x[i + c]", accesses, reads},
    {"gathers x[sum + c]", accesses, gathers},
    {"branches", accesses, branches},
};

Kernel build(const Pattern& pattern, int size) {
  return Kernel(pattern.name, [&](Index n, In<float> in, Mut<float> out) {
    parallel_for(n, [&](Index i) { pattern.body(size, i, n, in, out); });
  });
}

/// In microseconds.
struct Times {
  double build = HUGE_VAL, plan = HUGE_VAL;
};

Times measure(const Device& device, const Pattern& pattern, int size, int repeats) {
  using Clock = std::chrono::steady_clock;
  const auto since = [](Clock::time_point start) {
    return std::chrono::duration<double, std::micro>(Clock::now() - start).count();
  };
  Buffer<float> x(items * size), y(items * size);
  Times least;
  for (int repeat = 0; repeat < repeats; ++repeat) {
    auto start = Clock::now();
    const Kernel kernel = build(pattern, size);
    least.build = std::min(least.build, since(start));

    const auto launch = [&] {
      start = Clock::now();
      device.launch(kernel, std::int64_t{items}, x, y);
      device.sync();
      return since(start);
    };
    // The second launch only interprets.
    const double first = launch();
    least.plan = std::min(least.plan, first - std::min(first, launch()));
  }
  return least;
}

void run(int repeats) {
  const Device device = Device::open("check");
  fmt::print(
      "build: tracing, the borrow check and hashing. plan: what the first launch adds on \"check\".\n"
      "Each is the least of {} runs. A steady time for each operation means linear growth.\n\n",
      repeats);
  fmt::print("{:<26}{:>11}{:>11}{:>9}{:>11}{:>9}\n", "kernel", "operations", "build ms", "us each", "plan ms",
             "us each");
  for (const Pattern& pattern : patterns) {
    for (const int size : pattern.sizes) {
      const auto [build, plan] = measure(device, pattern, size, repeats);
      fmt::print("{:<26}{:>11}{:>11.2f}{:>9.2f}{:>11.2f}{:>9.2f}\n", pattern.name, size, build / 1e3,
                 build / size, plan / 1e3, plan / size);
      std::fflush(stdout);
    }
  }
}

void run_compiler(const Target& target, const std::vector<int>& sizes) {
  fmt::print(
      "Processor time of one compile() for \"{}\", which keeps every check and makes the listings too.\n\n",
      target.name());
  fmt::print("{:<26}{:>11}{:>11}{:>9}\n", "kernel", "operations", "compile s", "us each");
  for (const Pattern& pattern : patterns) {
    for (const int size : sizes) {
      const Kernel kernel = build(pattern, size);
      const std::clock_t start = std::clock();
      compile(kernel, target);
      const double seconds = static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
      fmt::print("{:<26}{:>11}{:>11.2f}{:>9.0f}\n", pattern.name, size, seconds, seconds * 1e6 / size);
      std::fflush(stdout);
    }
  }
}

}  // namespace

void add_building_command(CLI::App& app) {
  CLI::App* command =
      app.add_subcommand("building", "Time building, planning and compiling kernels of growing size");
  const CLI::Option* repeats = command->add_option("--repeats", "Runs of each measurement")
                                   ->check(CLI::Range(1, 1000))
                                   ->default_val(3);
  CLI::Option* target = command->add_option("--compile", "Time compiling for a target, such as cpu or sm_90");
  CLI::Option* sizes = command->add_option("--sizes", "The lengths to compile")
                           ->needs(target)
                           ->expected(1, 16)
                           ->check(CLI::Range(2, 100'000));
  target->needs(sizes);
  command->callback([=] {
    if (*target) return run_compiler(Target(target->as<std::string>()), sizes->as<std::vector<int>>());
    run(repeats->as<int>());
  });
}

}  // namespace sublet::bench
