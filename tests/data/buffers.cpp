#include "support/test.hpp"

TEST_SUITE_BEGIN("data");

namespace {

Kernel doubler() {
  return Kernel("doubler", [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] *= 2; }); });
}

}  // namespace

TEST_CASE("a new buffer is zeros, even where an old one has just been") {
  for (int round = 0; round < 3; ++round) {
    Buffer<int> fresh(5000);
    run([](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += 1; }); }, fresh);
    check_each(fresh, [](int) { return 1; });
  }
}

TEST_CASE("host views are row-major and checked") {
  auto m = counting<int, 2>({3, 17});
  CHECK(m.size() == 51);
  CHECK(m.slice(1, 3).extent(0) == 2);
  CHECK(m.slice(1, 3).slice(1, 2).read()(0, 4) == 38);
  m.write()(2, 1) = -1;
  CHECK(m.read()[35] == -1);
  throws<BoundsError>([&] { m.read()(0, 19); }).mentions({"19", "17"});
  throws<BoundsError>([&] { m.read()[-1]; }).mentions({"-1"});
  throws<BoundsError>([&] { m.slice(1, 4); });
  throws<BoundsError>([&] { m.slice(2, 1); });
}

TEST_CASE("impossible shapes are refused") {
  throws<ArgumentError>([] { Buffer<int, 2>(std::vector<int>(5), {2, 3}); }).mentions({"5", "6"});
  throws<ArgumentError>([] { Buffer<int, 2>({int64_t{1} << 32, int64_t{1} << 32}); });
  throws<ArgumentError>([] { Buffer<int>(-1); });
}

TEST_CASE("a clone is independent, and a move keeps the elements") {
  auto original = counting(3);
  device().launch(doubler(), original);
  auto copy = original.clone();
  device().launch(doubler(), original);
  check_equal(copy, {0, 2, 4});
  copy = std::move(original);
  check_equal(copy, {0, 4, 8});
}

TEST_CASE("a resident vector is moved in and handed back") {
  std::vector<int> values{1, 2, 3};
  const int* memory = values.data();
  {
    auto held = resident(values);
    CHECK(values.empty());
    device().launch(doubler(), held);
  }
  check_equal(values, {2, 4, 6});
  CHECK(values.data() == memory);

  auto held = resident(values);
  device().launch(doubler(), held.slice(1, 3));
  held.finish();
  check_equal(values, {2, 8, 12});
  CHECK_THROWS_AS(device().launch(doubler(), held), Error);
}

TEST_CASE("a resident span is up to date when it is finished") {
  std::array memory{1, 2, 3};
  auto held = resident(std::span(memory));
  device().launch(doubler(), held);
  device().launch(doubler(), held);
  held.finish();
  CHECK(memory == std::array{4, 8, 12});
}

TEST_CASE("resident memory comes back after a fault, and the fault is not lost") {
  const Kernel stray("stray", [](Mut<int> y) { y[y[0] * y[0]] = 1; });
  std::vector<int> values{5, 6};
  {
    auto held = resident(values);
    device().launch(stray, held);
    throws<BoundsError>([&] { held.finish(); });
    check_equal(values, {5, 6});
  }
  device().launch(stray, resident(values));
  check_equal(values, {5, 6});
  throws<BoundsError>([] { device().sync(); }).mentions({"stray"});
}
