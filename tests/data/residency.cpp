#include "support/test.hpp"

TEST_SUITE_BEGIN("data");

TEST_CASE("small results stay right when the host reads one after every launch") {
  const Kernel bump("bump", [](Mut<uint8_t> y) { parallel_for(y.size(), [&](Index i) { y[i] += 1; }); });
  for (const std::size_t size : {1, 7, 1024, 1025}) {
    auto bytes = counting<uint8_t>(size + 3);
    for (int round = 1; round <= 40; ++round) {
      device().launch(bump, bytes.slice(3, size + 3));
      check_each(bytes, [&](int i) { return static_cast<uint8_t>(i < 3 ? i : i + round); });
    }
  }
}

namespace {

Kernel fill() {
  return Kernel("fill",
                [](Val<int> value, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] = value; }); });
}

Kernel add() {
  return Kernel("add", [](In<int> x, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += x[i]; }); });
}

Buffer<int> sevens(std::size_t count) { return Buffer<int>(std::vector<int>(count, 7)); }

}  // namespace

TEST_CASE("elements that a kernel does not write keep their values") {
  const auto after = [](const std::function<void(const Mut<int>&)>& body) {
    auto values = sevens(6);
    run([&](Mut<int> y) { body(y); }, values);
    return values;
  };
  check_equal(
      after([](Mut<int> y) { parallel_for(y.size(), [&](Index i) { when(i > 3, [&] { y[i] = 1; }); }); }),
      {7, 7, 7, 7, 1, 1});
  check_equal(after([](Mut<int> y) { parallel_for(2, [&](Index i) { y[5 * i] = 1; }); }), {1, 7, 7, 7, 7, 1});
  check_equal(after([](Mut<int> y) { parallel_for(3, [&](Index i) { y.strided(2)[i] = 1; }); }),
              {1, 7, 1, 7, 1, 7});
  check_equal(after([](Mut<int> y) { parallel_for(Range(1, 5), [&](Index i) { y[i] = 1; }); }),
              {7, 1, 1, 1, 1, 7});
  check_equal(after([](Mut<int> y) {
                parallel_for(y.size(), [&](Index i) { serial_for(i, [&](Index) { y[i] = 1; }); });
              }),
              {7, 1, 1, 1, 1, 1});
  check_equal(after([](Mut<int> y) {
                const Val<int> first = y[0];
                parallel_for(y.size(), [&](Index i) { y[i] = first + 1; });
              }),
              {8, 8, 8, 8, 8, 8});
}

TEST_CASE("slices that kernels write join with what the host holds") {
  auto y = sevens(3000);
  device().launch(fill(), 1, y.slice(0, 1000));
  device().launch(fill(), 2, y.slice(1000, 2001));
  check_each(y, [](int i) { return i < 1000 ? 1 : i < 2001 ? 2 : 7; });
}

TEST_CASE("any mix of host and device writes to slices keeps one history") {
  const Kernel set = fill(), sum = add();
  const auto ones = filled<int>(101, [](int) { return 1; });
  std::vector<int> model(101);
  Buffer<int> y(101);
  for (int step = 0; step < 300; ++step) {
    const auto [low, high] = std::minmax({noise(3 * step) + 50, noise(3 * step + 1) + 51});
    auto part = y.slice(static_cast<std::size_t>(low), static_cast<std::size_t>(high));
    const std::span expected(model.begin() + low, model.begin() + high);
    const int action = (noise(3 * step + 2) + 50) % 5;
    if (action == 0) device().launch(set, step, part);
    if (action == 1) device().launch(sum, ones, part);
    if (action == 2) Device::open("cpu").launch(sum, ones, part);
    if (action == 3) std::ranges::for_each(part.write(), [](int& x) { ++x; });
    if (action == 4) {
      check_equal(part, {expected.begin(), expected.end()});
    } else {
      for (int& x : expected) x = action == 0 ? step : x + 1;
    }
  }
  check_equal(y, model);
}

TEST_CASE("a buffer may end while a launch uses it") {
  constexpr std::size_t count = 100'000;
  const Kernel set = fill(), sum = add();
  Buffer<int> y(count);
  for (int round = 0; round < 4; ++round) {
    device().launch(sum, sevens(count), y);
    Buffer<int> successor(count);
    device().launch(set, -1, successor);
  }
  check_each(y, [](int) { return 28; });
}

TEST_CASE("a launch sees the host's data as it was") {
  constexpr std::size_t count = 300'000;
  auto x = sevens(count);
  Buffer<int> y(count);
  device().prefetch(x);
  device().launch(add(), x, y);
  std::ranges::fill(x.write(), 100);
  device().launch(add(), x, y);
  std::ranges::fill(x.write(), -1);
  check_each(y, [](int) { return 107; });
}

TEST_CASE("only what the other side lacks is copied" * doctest::skip(!on_gpu())) {
  auto x = sevens(1000), y = sevens(1000);
  const Counters counters;
  device().launch(fill(), 1, y);
  CHECK(counters().uploads == 0);

  device().prefetch(x);
  CHECK(counters().bytes_uploaded == 4000);
  device().launch(add(), x, y);
  device().launch(add(), x, y);
  CHECK(counters().uploads == 1);
  CHECK(x.read()[0] == 7);
  CHECK(counters().downloads == 0);

  CHECK(y.slice(0, 100).read()[0] == 15);
  CHECK(counters().bytes_downloaded == 400);
  CHECK(y.read()[999] == 15);
  CHECK(y.read()[500] == 15);
  CHECK(counters().downloads == 2);
  CHECK(counters().bytes_downloaded == 4000);

  x.slice(10, 20).write()[0] = 0;
  device().launch(add(), x, y);
  CHECK(counters().bytes_uploaded == 4040);
  CHECK(y.read()[10] == 15);
}

TEST_CASE("the CPU copies nothing" * doctest::skip(on_gpu())) {
  auto y = sevens(10);
  const Counters counters;
  device().launch(add(), sevens(10), y);
  CHECK(y.read()[0] == 14);
  CHECK(counters().launches == 1);
  CHECK(counters().uploads + counters().downloads == 0);
}
