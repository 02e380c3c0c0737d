#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE("random_bits gives Philox4x32-10's known answers") {
  const auto seeds = buffer_of<uint64_t>({0, ~uint64_t{0}, 0x299f31d0'a4093822});
  const auto counters = buffer_of<uint64_t>({0, ~uint64_t{0}, 0x85a308d3'243f6a88});
  const auto streams = buffer_of<uint64_t>({0, ~uint64_t{0}, 0x03707344'13198a2e});
  Buffer<uint64_t> bits(4);
  run(
      [](In<uint64_t> seed, In<uint64_t> counter, In<uint64_t> stream, Mut<uint64_t> y) {
        parallel_for(3, [&](Index i) { y[i] = random_bits(seed[i], counter[i], stream[i]); });
        y[3] = random_bits(0, 0);
      },
      seeds, counters, streams, bits);
  check_equal(bits, {0xe169c58d'6627e8d5, 0x41c83b0e'408f276d, 0x94fdcceb'd16cfe09, 0xe169c58d'6627e8d5});
}

TEST_CASE_TEMPLATE("uniform deviates are the leading bits of a draw", T, float, double) {
  Buffer<uint64_t> bits(1000);
  Buffer<T> uniform(1000);
  run(
      [](Index seed, Mut<uint64_t> y, Mut<T> z) {
        parallel_for(y.size(), [&](Index i) {
          y[i] = random_bits(seed, i, 3);
          z[i] = random_uniform<T>(seed, i, 3);
        });
      },
      42, bits, uniform);
  constexpr int digits = std::numeric_limits<T>::digits;
  const auto drawn = bits.read();
  check_each(uniform, [&](int i) { return std::ldexp(static_cast<T>(drawn[i] >> (64 - digits)), -digits); });
}

TEST_CASE_TEMPLATE("normal deviates have the right moments", T, float, double) {
  constexpr int count = 10000;
  Buffer<T> deviates(count);
  run([](Mut<T> y) { parallel_for(y.size(), [&](Index i) { y[i] = random_normal<T>(7, i); }); }, deviates);
  double mean = 0, variance = 0, kurtosis = 0;
  for (const double x : deviates.to_vector()) {
    mean += x / count;
    variance += x * x / count;
    kurtosis += x * x * x * x / count;
  }
  // Each bound is five standard errors.
  CHECK(std::abs(mean) < 0.05);
  CHECK(std::abs(variance - 1) < 0.07);
  CHECK(std::abs(kurtosis - 3) < 0.5);
}
