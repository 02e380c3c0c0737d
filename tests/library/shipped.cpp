// A shipped program, which is linked once with the runtime alone and once with the compiler: PROGRAM LIBRARY
#define DOCTEST_CONFIG_IMPLEMENT
#include <doctest/doctest.h>

#include <cstdio>
#include <functional>
#include <numeric>
#include <sublet/library.hpp>
#include <sublet/strided.hpp>

#include "particle.hpp"

using namespace sublet;
using doctest::Contains;

namespace {

std::string path;

Kernel kernel(std::string_view name) { return Library(path).kernel(name); }

const Device& device() {
  static const Device best = Device::best();
  return best;
}

bool can_open(std::string_view name) try {
  Device::open(name);
  return true;
} catch (const DeviceError&) {
  return false;
}
bool has_compiler() { return can_open("check"); }
bool runs_saved_code() { return device().name() == "cpu" || device().name().starts_with("cuda"); }

template <class T>
std::vector<T> counting(std::size_t count) {
  std::vector<T> values(count);
  std::iota(values.begin(), values.end(), T{});
  return values;
}

template <class... X>
void launch_and_wait(const Kernel& launched, X&&... arguments) {
  device().launch(launched, arguments...);
  device().sync();
}

void check_window(int width, std::size_t rows, std::size_t columns) {
  const std::size_t wide = columns + static_cast<std::size_t>(width) - 1;
  const Buffer<int, 2> x(counting<int>(rows * wide), {rows, wide});
  Buffer<int, 2> y({rows, columns});
  device().launch(kernel("window"), width, x, y);
  std::vector<int> expected;
  for (std::size_t k = 0; k < rows * columns; ++k)
    expected.push_back(width * static_cast<int>(k / columns * wide + k % columns) + width * (width - 1) / 2);
  CHECK(y.to_vector() == expected);
}

}  // namespace

TEST_CASE("a library names its kernels") {
  const Library library(path);
  CHECK(library.names() ==
        std::vector<std::string>{"saxpy", "window", "last", "scatter", "gather", "decay", "drift", "cubes"});
  CHECK_THROWS_WITH_AS(library.kernel("axpy"), Contains("no kernel \"axpy\"\nIt has: saxpy, window"),
                       LibraryError);
  for (const char* part :
       {"x86-64\n", "kernel \"saxpy\"(Val<float> a, In<float> x, Mut<float> y)", "count = 2; count = 4\n",
        "width = 3; any others", "width = 3, x 8x18, y 8x16", "x 8x18 (column-major), y", "block 64"})
    CHECK(library.explain().c_str() == Contains(part));
}

TEST_CASE("saved code serves any size and alignment, and nothing is compiled") {
  const Kernel saxpy = kernel("saxpy");
  const Stats before = device().stats();
  for (const std::size_t size : {0, 1, 7, 64, 1001, 4096}) {
    for (const std::size_t start : {0, 1}) {
      const Buffer<float> x(counting<float>(size + start));
      Buffer<float> y(size);
      device().launch(saxpy, 2.0F, x.slice(start, size + start), y);
      std::vector<float> expected;
      for (std::size_t i = 0; i < size; ++i) expected.push_back(2 * static_cast<float>(i + start));
      CHECK(y.to_vector() == expected);
    }
  }
  CHECK(device().stats().compiles == before.compiles);
}

TEST_CASE("a saved kernel checks its launches") {
  Buffer<float> x(4), y(8);
  const Kernel saxpy = kernel("saxpy");
  CHECK_THROWS_WITH_AS(launch_and_wait(saxpy, 1.0F, x, y), Contains("kernels.cpp:"), BoundsError);
  CHECK_THROWS_WITH_AS(launch_and_wait(saxpy, 1.0F, y, y), Contains("\"y\" overlaps"), BorrowError);
  CHECK_THROWS_WITH_AS(launch_and_wait(saxpy, x, y), Contains("takes 3 arguments"), ArgumentError);

  Buffer<int> list(std::vector{2, 0, 1}), out(3);
  device().launch(kernel("scatter"), list, out);
  CHECK(out.to_vector() == std::vector{1, 2, 0});
  // On a GPU this list is tested there.
  Buffer<int> twice(3);
  device().launch(kernel("scatter"), out.slice(0, 2), twice);
  CHECK_THROWS_WITH_AS(launch_and_wait(kernel("scatter"), twice, out), Contains("duplicate 0"), BorrowError);
  CHECK_THROWS_WITH_AS(launch_and_wait(kernel("gather"), list, twice, out), Contains("parameter \"x\""),
                       BoundsError);
}

TEST_CASE("general code serves the values and shapes that were not named") {
  check_window(3, 8, 16);
  check_window(3, 5, 333);
  check_window(6, 8, 16);
}

TEST_CASE("saved code serves any strides") {
  const Kernel window = kernel("window");
  const Stats before = device().stats();
  const Buffer<int> numbers(counting<int>(1000));
  using Steps = std::array<std::ptrdiff_t, 2>;
  for (const auto [down, across] : {Steps{1, 8}, Steps{20, 1}, Steps{41, 2}, Steps{0, 1}, Steps{1, 9}}) {
    Buffer<int, 2> y({8, 16});
    device().launch(window, 3, Strided<const int, 2>(numbers, {8, 18}, {down, across}), y);
    std::vector<int> expected;
    for (int k = 0; k < 8 * 16; ++k)
      expected.push_back(static_cast<int>(3 * (k / 16 * down + (k % 16 + 1) * across)));
    CHECK(y.to_vector() == expected);
  }
  Buffer<float> pairs(counting<float>(6));
  device().launch(kernel("saxpy"), 10.0F, strided(pairs).slice(0, 0, 6, 2),
                  strided(pairs).slice(0, 0, 6, -2));
  CHECK(pairs.to_vector() == std::vector<float>{0, 41, 2, 23, 4, 5});
  CHECK(device().stats().compiles == before.compiles);
}

TEST_CASE("a foreign function is saved with its kernel, but no host function") {
  Buffer<int> x(std::vector{2, -3});
  if (!runs_saved_code()) {
    CHECK_THROWS_WITH_AS(device().launch(kernel("cubes"), x), Contains("host function"), CompileError);
    return;
  }
  device().launch(kernel("cubes"), x);
  CHECK(x.to_vector() == std::vector{8, -27});
  if (!has_compiler()) return;
  device().launch(kernel("cubes").with({.block = {32}}), x);
  CHECK(x.to_vector() == std::vector{512, -19683});
}

TEST_CASE("a value that has no code is compiled, or else is refused") {
  Buffer<int> x(std::vector{1, 2});
  device().launch(kernel("last"), 4, x);
  CHECK(x.to_vector() == std::vector{8, 16});
  if (has_compiler()) {
    device().launch(kernel("last"), 3, x);
    device().launch(kernel("last").with({.block = {32}}), 2, x);
    CHECK(x.to_vector() == std::vector{64, 128});
  } else {
    CHECK_THROWS_WITH_AS(device().launch(kernel("last"), 3, x),
                         Contains("no code for count = 3, only for count = 2; count = 4"), LibraryError);
    CHECK_THROWS_WITH_AS(device().launch(kernel("last").with({.block = {32}}), 2, x),
                         Contains("no code for the schedule \"block 32\""), LibraryError);
    CHECK_THROWS_WITH_AS(Device::open("check"), Contains("link Sublet::sublet"), DeviceError);
  }
}

TEST_CASE("a saved kernel iterates, with reducers and math functions") {
  Buffer<half> x(std::vector<half>(100, 8.0));
  Buffer<int, 0> rounds;
  device().launch(kernel("decay"), x, rounds);
  CHECK(rounds.read()() == 6);
  CHECK(x.read()[99] == 0.125F);
}

TEST_CASE("a saved kernel knows its structs") {
  struct Other {
    float position, speed;
  };
  std::vector<Particle> particles{{1, 0}, {2, 0}};
  device().launch(kernel("drift"), Particle{0, 0.5F}, particles);
  CHECK(particles[1].position == 2.5F);
  CHECK_THROWS_WITH_AS(device().launch(kernel("drift"), Other{}, particles), Contains("is Val<Particle>"),
                       ArgumentError);
}

TEST_CASE("saved kernels are recorded, and their data stays on the device") {
  const Buffer<float> x(counting<float>(100));
  Buffer<float> y(100);
  float a = 1;
  const Graph graph = device().record([&] {
    device().launch(kernel("saxpy"), std::cref(a), x, y);
    device().launch(kernel("saxpy"), 1.0F, x, y);
  });
  device().launch(graph);
  const Stats before = device().stats();
  a = 3;
  device().launch(graph);
  CHECK(device().stats().uploads == before.uploads);
  CHECK(y.read()[10] == 60);
  if (runs_saved_code()) CHECK(device().stats().compiles == before.compiles);
}

int main(int argc, char** argv) {
  constexpr int skipped = 77;
  if (argc != 2) return std::fputs("usage: PROGRAM LIBRARY\n", stderr), 2;
  path = argv[1];
  if (const char* name = std::getenv("SUBLET_DEVICE");
      name != nullptr && std::string_view(name).starts_with("cuda") && !can_open(name))
    return skipped;
  return doctest::Context().run();
}
