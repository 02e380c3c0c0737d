#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

template <class T>
constexpr bool is_floating = !std::integral<T>;

template <class To, class From>
To host_cast(From from) {
  const Wide<From> x = from;
  if constexpr (is_floating<From> && std::integral<To> && !std::same_as<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (std::isnan(x)) return 0;
    if (x <= static_cast<long double>(Limits::min())) return Limits::min();
    if (x >= static_cast<long double>(Limits::max())) return Limits::max();
  }
  return convert<To>(x);
}

template <class T>
std::vector<T> inputs() {
  std::vector<T> values;
  if constexpr (is_floating<T>) {
    // The last two round differently if they pass through float on their way to 16 bits.
    for (const double x : {0.0,
                           -0.0,
                           0.75,
                           -0.75,
                           -1.5,
                           127.9,
                           128.0,
                           -129.0,
                           256.0,
                           40000.0,
                           65536.0,
                           0x1p31,
                           -3e9,
                           0x1p32,
                           0x1p63,
                           -1e19,
                           0x1p64,
                           1e300,
                           -HUGE_VAL,
                           std::nan(""),
                           1e-40,
                           1 + 0x1p-11 + 0x1p-40,
                           1 + 0x1p-8 + 0x1p-40}) {
      values.push_back(convert<T>(x));
    }
  } else {
    values = {std::numeric_limits<T>::min(), std::numeric_limits<T>::max()};
    for (const int64_t x :
         std::vector<int64_t>{0, 1, -1, 128, 256, -129, 2049, 65520, 16777217, 0x123456789ab}) {
      values.push_back(static_cast<T>(x));
    }
  }
  return values;
}

/// One kernel has an output of each type: the loaded values, and after them the same as constants.
template <class From, class... To>
void check_casts() {
  const std::vector<From> values = inputs<From>();
  const std::size_t count = values.size();
  const Kernel kernel("casts", [&](In<From> x, Mut<To>... y) {
    parallel_for(x.size(), [&](Index i) { ((y[i] = cast<To>(x[i])), ...); });
    for (std::size_t i = 0; i < count; ++i) ((y[count + i] = cast<To>(From(values[i]))), ...);
  });
  const auto check = [&]<class T>(const Buffer<T>& y) {
    INFO("to ", doctest::toString<T>());
    std::vector<T> expected;
    for (std::size_t i = 0; i < 2 * count; ++i) expected.push_back(host_cast<T, From>(values[i % count]));
    check_equal(y, expected);
  };
  [&](Buffer<To>... y) {
    device().launch(kernel, Buffer<From>(values), y...);
    (check(y), ...);
  }(Buffer<To>(2 * count)...);
}

}  // namespace

TEST_CASE_TEMPLATE("casts match the host, and saturate", T, bool, INTEGER_TYPES, FLOATING_TYPES) {
  check_casts<T, bool, INTEGER_TYPES, FLOATING_TYPES>();
}

TEST_CASE("bit_cast keeps the bits") {
  Buffer<uint64_t> out(3);
  Buffer<float> back(1);
  run(
      [](Val<float> f, Val<double> d, Val<int> i, Mut<uint64_t> y, Mut<float> z) {
        y[0] = bit_cast<uint32_t>(f);
        y[1] = bit_cast<uint64_t>(d);
        y[2] = bit_cast<uint32_t>(i);
        z[0] = bit_cast<float>(i);
      },
      1.0f, -2.0, -0x40800000, out, back);
  check_equal(out, {0x3f800000, 0xc000000000000000, 0xbf800000});
  check_equal(back, {-1});
}

TEST_CASE("a host number takes the type beside it") {
  Buffer<float> y(2);
  run(
      [](Val<float> x, Mut<float> out) {
        out[0] = cast<float>(x == 0.1);
        out[1] = 1 / (x * 0 + 4);
      },
      0.1f, y);
  check_equal(y, {1, 0.25});
}

TEST_CASE("a host integer that does not fit is refused") {
  refused<BuildError>([](Mut<int8_t> y) { y[0] += 300; }).mentions({"300", "fit"});
  refused<BuildError>([](Mut<uint32_t> y) { y[0] = -1; }).mentions({"-1", "fit"});
  refused<BuildError>([](Mut<int> y) { y[0] = y[0] * 5'000'000'000; }).mentions({"5000000000"});
}

TEST_CASE("a finite host number that would become infinite is refused") {
  refused<BuildError>([](Mut<half> y) { y[0] = y[0] / 100000; }).mentions({"100000", "fit in half"});
  refused<BuildError>([](Mut<half> y) { y[0] *= -65520.0; }).mentions({"-65520", "fit in half"});
  refused<BuildError>([](Mut<bfloat16> y) { y[0] = min(y[0], 3.4e38F); }).mentions({"fit in bfloat16"});
  refused<BuildError>([](Mut<half> y) { y[0] = y.get_or(1, bfloat16(1e6)); }).mentions({"fit in half"});
  refused<BuildError>([](Mut<float> y) { y[0] = Var<float>(1e39); }).mentions({"1e+39", "fit in float"});
  refused<BuildError>([](Mut<float> y) { atomic_max(y[0], -1e300); }).mentions({"fit in float"});

  Buffer<half> y(3);
  run(
      [](Mut<half> out) {
        out[0] = 65519;
        out[1] = -HUGE_VAL;
        out[2] = cast<half>(100000);
      },
      y);
  check_equal(y, {65504, -HUGE_VAL, HUGE_VAL});
}

TEST_CASE("a finite argument that would become infinite is refused") {
  const Kernel kernel("k", {.names = {"a", "c"}}, [](Val<float> a, Const<half> c, Mut<float> y) {
    y[0] = a;
    y[1] = cast<float>(c);
  });
  Buffer<float> y(2);
  fails<ArgumentError>(kernel, 1e39, 1, y).mentions({"\"a\"", "cannot hold", "1e+39"});
  fails<ArgumentError>(kernel, 1, 70000, y).mentions({"\"c\"", "cannot hold", "70000"});
  throws<ArgumentError>([&] { compile(kernel, Target("cpu"), 7e4); }).mentions({"\"c\"", "cannot hold"});
  device().launch(kernel, HUGE_VAL, 65519, y);
  check_equal(y, {HUGE_VALF, 65504});
}
