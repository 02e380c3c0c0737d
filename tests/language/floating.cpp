#include "support/operations.hpp"

TEST_SUITE_BEGIN("language");

namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();
constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

template <class T>
T least(T a, T b) {
  return a == b ? (std::signbit(a) ? a : b) : std::fmin(a, b);
}
template <class T>
T greatest(T a, T b) {
  return -least(-a, -b);
}

/// Each type finds a subnormal of its own here.
template <class T>
std::vector<T> edges() {
  std::vector<T> values;
  for (const double x :
       {0.0, -0.0, 1.0, not_a_number, -2.5, 0.1, 3.0, 60000.0, infinity, -infinity, 1e-6, 1e-39, 1e-310}) {
    values.push_back(convert<T>(x));
  }
  return values;
}

}  // namespace

TEST_CASE_TEMPLATE("strict floating operations give the host's bits", T, FLOATING_TYPES) {
  check_operations<T>(
      {
          AS_ON_HOST(a + b),
          AS_ON_HOST(a - b),
          AS_ON_HOST(a * b),
          AS_ON_HOST(a / b),
          AS_ON_HOST(-a),
          AS_ON_HOST(a + 0),
          AS_ON_HOST(a * 0),
          AS_ON_HOST(a / 3),
          AS_ON_HOST(a == b),
          AS_ON_HOST(a != b),
          AS_ON_HOST(a < b),
          AS_ON_HOST(a <= b),
          AS_ON_HOST(a > b),
          AS_ON_HOST(a >= b),
          AS_ON_HOST(!(a < b)),
          OPERATION(AFTER(v /= b), a / b),
          OPERATION(AFTER(++v), a + 1),
          OPERATION(select(a < b, a, b), a < b ? a : b),
          OPERATION(sqrt(a), std::sqrt(a)),
          OPERATION(fma(a, b, a), std::fma(a, b, a)),
          OPERATION(abs(a), std::abs(a)),
          OPERATION(fabs(a), std::abs(a)),
          OPERATION(min(a, b), least(a, b)),
          OPERATION(max(a, b), greatest(a, b)),
          OPERATION(fmin(a, b), least(a, b)),
          OPERATION(fmax(a, b), greatest(a, b)),
          OPERATION(clamp(a, -1, 2), std::fmin(std::fmax(a, -1), 2)),
          OPERATION(isnan(a), std::isnan(a)),
          OPERATION(isinf(a), std::isinf(a)),
          OPERATION(isfinite(a), std::isfinite(a)),
          OPERATION(signbit(a), std::signbit(a)),
      },
      edges<T>());
}

TEST_CASE_TEMPLATE("operations on the last bit match the host", T, float, double) {
  check_operations<T>({OPERATION(nextafter(a, b), std::nextafter(a, b)),
                       OPERATION(lerp(a, b, 0.25), std::fma(T(0.25), b, std::fma(T(-0.25), a, a)))},
                      edges<T>());
}

TEST_CASE("literals keep the host's bits") {
  const std::vector<double> doubles{0.1, 2e50, -0.0, 4.9e-324, infinity, not_a_number};
  const std::vector<float> floats{0.1f, 3e38f, -0.0f, 1e-45f, 1.0000001f, -1e-40f};
  Buffer<double> wide(6);
  Buffer<float> narrow(6);
  run(
      [&](Mut<double> y, Mut<float> z) {
        for (std::size_t i = 0; i < doubles.size(); ++i) {
          y[i] = doubles[i];
          z[i] = floats[i];
        }
      },
      wide, narrow);
  check_equal(wide, doubles);
  check_equal(narrow, floats);
}

TEST_CASE("strict math neither fuses nor regroups") {
  const Kernel kernel("strict", {.math = Math::strict}, [](Val<float> a, Val<float> big, Mut<float> y) {
    y[0] = a * a - (1 + 0x1p-11);
    y[1] = (a + big) - big;
  });
  Buffer<float> y(2);
  device().launch(kernel, 1 + 0x1p-12f, 1e30f, y);
  check_equal(y, {0, 0});
}

TEST_CASE("fast math stays close") {
  const Kernel kernel("fast", {.math = Math::fast}, [](Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = exp(y[i] / 50) / sqrt(y[i] + 1); });
  });
  auto y = counting<float>(100);
  device().launch(kernel, y);
  const auto result = y.read();
  for (int i = 0; i < 100; ++i) {
    CHECK(result[i] == doctest::Approx(std::exp(i / 50.0) / std::sqrt(i + 1)).epsilon(1e-4));
  }
}

TEST_CASE("the host's 16-bit types round to nearest even") {
  CHECK(half(1.0).bits == 0x3c00);
  CHECK(half(-0.0).bits == 0x8000);
  CHECK(half(1 + 0x1p-11).bits == 0x3c00);
  CHECK(half(1 + 0x3p-11).bits == 0x3c02);
  CHECK(half(1 + 0x1p-11 + 0x1p-40).bits == 0x3c01);
  CHECK(half(65519.0).bits == 0x7bff);
  CHECK(half(65520.0).bits == 0x7c00);
  CHECK(half(0x1p-24).bits == 1);
  CHECK(half(0x1p-25).bits == 0);
  CHECK(bfloat16(1.0).bits == 0x3f80);
  CHECK(bfloat16(1 + 0x1p-8).bits == 0x3f80);
  CHECK(bfloat16(1 + 0x1p-8 + 0x1p-40).bits == 0x3f81);
  CHECK(bfloat16(1e39).bits == 0x7f80);
  CHECK(std::isnan(float(half(not_a_number))));
  CHECK(std::isnan(float(bfloat16(not_a_number))));
}

TEST_CASE_TEMPLATE("every 16-bit pattern goes to float and back", T, half, bfloat16) {
  Buffer<float> widened(65536);
  Buffer<T> narrowed(65536);
  run(
      [](Mut<float> y, Mut<T> z) {
        parallel_for(y.size(), [&](Index i) { y[i] = cast<float>(bit_cast<T>(cast<uint16_t>(i))); });
        parallel_for(y.size(), [&](Index i) { z[i] = cast<T>(y[i]); });
      },
      widened, narrowed);
  const auto pattern = [](int i) { return float(std::bit_cast<T>(static_cast<uint16_t>(i))); };
  check_each(widened, pattern);
  check_each(narrowed, pattern);
}
