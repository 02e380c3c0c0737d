// Sizes at which 32-bit indices and offsets would wrap.
#include "support/test.hpp"

TEST_SUITE_BEGIN("large" * doctest::skip(on_check()));

TEST_CASE("a loop of 2^31 + 5 items") {
  constexpr int64_t count = (int64_t{1} << 31) + 5;
  const Kernel kernel("ramp", [](Mut<uint8_t> y, Mut<int64_t, 0> total) {
    parallel_for(y.size(), [&](Index i) { y[i] = cast<uint8_t>((i >> 31) + 1); });
    Sum<int64_t> sum;
    parallel_for(y.size(), [&](Index i) { sum += y[i]; });
    total() = sum.value();
  });
  Buffer<int64_t, 0> total;
  // A variant with narrow indices exists first, and must not be reused.
  device().launch(kernel, Buffer<uint8_t>(100'005), total);
  CHECK(total.read()() == 100'005);

  Buffer<uint8_t> y(count);
  device().launch(kernel, y, total);
  CHECK(total.read()() == count + 5);
  check_equal(y.slice(count - 7, count), {1, 1, 2, 2, 2, 2, 2});
}

TEST_CASE("a byte offset past 2^32") {
  constexpr int64_t row = int64_t{1} << 27;
  Buffer<double> values(4 * row + 1);
  run([&](Mut<double> y) { parallel_for(5, [&](Index i) { y[i * row] = cast<double>(i + 1); }); }, values);
  check_equal(values.slice(0, 2), {1, 0});
  check_equal(values.slice(4 * row - 1, 4 * row + 1), {0, 5});
}
