#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE_TEMPLATE("reducers match the host", T, INTEGER_TYPES, FLOATING_TYPES) {
  const Kernel reduce("reduce", [](In<T> x, Mut<T> values, Mut<int64_t> places) {
    Sum<T> sum;
    Min<T> least;
    Max<T> greatest;
    MinLoc<T> first;
    MaxLoc<T> last;
    parallel_for(x.size(), [&](Index i) {
      // So few terms are exact in any grouping, even with 8 bits of precision.
      when(i % (x.size() / 4 + 1) == 0, [&] { sum += x[i]; });
      least.add(x[i]);
      greatest.add(x[i]);
      first.add(x[i], i);
      last.add(x[i], i);
    });
    values[0] = sum.value();
    values[1] = least.value();
    values[2] = greatest.value();
    values[3] = first.value();
    values[4] = last.value();
    places[0] = first.index();
    places[1] = last.index();
  });
  Buffer<T> values(5);
  Buffer<int64_t> places(2);
  for (const std::size_t count : {1U, 33U, 5003U}) {
    CAPTURE(count);
    const auto x = tabulate<T>(count, noise);
    T sum = convert<T>(0);
    for (std::size_t i = 0; i < count; i += count / 4 + 1) sum = convert<T>(sum + x[i]);
    const auto least = std::min_element(x.begin(), x.end()), greatest = std::max_element(x.begin(), x.end());
    device().launch(reduce, Buffer<T>(x), values, places);
    check_equal(values, {sum, *least, *greatest, *least, *greatest});
    check_equal(places, {least - x.begin(), greatest - x.begin()});
  }

  using Limits = std::numeric_limits<Wide<T>>;
  const T top = convert<T>(Limits::has_infinity ? Limits::infinity() : Limits::max());
  const T bottom = convert<T>(Limits::has_infinity ? -HUGE_VAL : static_cast<double>(Limits::min()));
  device().launch(reduce, Buffer<T>(0), values, places);
  check_equal(values, {convert<T>(0), top, bottom, top, bottom});
  check_equal(places, {-1, -1});

  // A value at the far end of the range was still fed, so it has an index.
  device().launch(reduce, Buffer<T>(std::vector<T>(33, top)), values, places);
  check_equal(places, {0, 0});
}

TEST_CASE("extremes ignore NaN, and ties take the lowest index that was fed") {
  Buffer<double> values(2);
  Buffer<int64_t> place(1);
  run(
      [](In<double> x, Mut<double> y, Mut<int64_t> at) {
        Min<double> least;
        MaxLoc<double> greatest;
        parallel_for(x.size(), [&](Index i) {
          least.add(x[i]);
          greatest.add(x[i], 100 - i);
        });
        y[0] = least.value();
        y[1] = greatest.value();
        at[0] = greatest.index();
      },
      buffer_of<double>({std::nan(""), 4, -1, 4, std::nan("")}), values, place);
  check_equal(values, {-1, 4});
  check_equal(place, {97});
}

TEST_CASE("a floating sum gives the same bits on every run") {
  const Kernel total("total", [](In<float> x, Mut<float, 0> y) {
    Sum<float> sum;
    parallel_for(x.size(), [&](Index i) { sum += x[i]; });
    y() = sum.value();
  });
  const auto terms = tabulate<float>(100003, [](int i) { return std::exp(noise(i) / 10.0); });
  const Buffer<float> x(terms);
  Buffer<float, 0> y;
  device().launch(total, x, y);
  const float first = y.read()();
  CHECK(first == doctest::Approx(std::accumulate(terms.begin(), terms.end(), 0.0)).epsilon(1e-3));
  for (int again = 0; again < 5; ++again) {
    device().launch(total, x, y);
    CHECK(y.read()() == first);
  }
}

TEST_CASE("a result feeds the next loop, and a reducer starts afresh in each round") {
  auto values = counting<int64_t, 2>({3, 40});
  run(
      [](Mut<int64_t, 2> y) {
        serial_for(y.extent(0), [&](Index row) {
          Sum<int64_t> sum;
          parallel_for({4, 2}, [&](Index i, Index j) {
            serial_for(5, [&](Index k) { sum += y(row, 10 * i + 5 * j + k); });
          });
          parallel_for(y.extent(1), [&](Index i) { y(row, i) += sum.value(); });
        });
      },
      values);
  check_each(values, [](int i) { return i + 780 + i / 40 * 1600; });
}

TEST_CASE_TEMPLATE("scans match the host", T, uint8_t, int32_t, int64_t, float, double) {
  const Kernel scan("scan", [](In<T> x, Mut<T> before, Mut<T> through) {
    exclusive_scan(x, before);
    inclusive_scan(x, through);
  });
  for (const std::size_t count : {0U, 1U, 33U, 1025U, 70001U}) {
    CAPTURE(count);
    const auto x = tabulate<T>(count, [](int i) { return noise(i) + 50; });
    Buffer<T> before(count), through(count);
    device().launch(scan, Buffer<T>(x), before, through);
    std::vector<T> expected(count);
    std::exclusive_scan(x.begin(), x.end(), expected.begin(), T{}, std::plus<T>());
    check_equal(before, expected);
    std::inclusive_scan(x.begin(), x.end(), expected.begin(), std::plus<T>());
    check_equal(through, expected);
  }
}

TEST_CASE("a scan may work in place, through a view, and widen") {
  auto values = filled<int>(6000, [](int) { return 1; });
  Buffer<int64_t> sums(1000);
  run(
      [](Mut<int> y, In<uint8_t> bytes, Mut<int64_t> z) {
        const auto odd = y.strided(-2);
        exclusive_scan(odd, odd);
        inclusive_scan(bytes, z);
      },
      values, filled<uint8_t>(1000, [](int) { return 255; }), sums);
  check_each(values, [](int i) { return i % 2 == 0 ? 1 : (5999 - i) / 2; });
  check_each(sums, [](int i) { return 255 * (i + 1); });
}

TEST_CASE("a scan and segments compact a list") {
  Buffer<int> offsets(1001), kept(334);
  run(
      [](In<int> x, Mut<int> starts) {
        parallel_for(x.size(), [&](Index i) { starts[i] = cast<int>(x[i] % 3 == 0); });
        exclusive_scan(starts, starts);
      },
      counting(1000), offsets);
  run(
      [](In<int> x, In<int> starts, Mut<int> y) {
        const auto slots = y.segments(starts);
        parallel_for(x.size(), [&](Index i) { when(slots[i].size() > 0, [&] { slots(i, 0) = x[i]; }); });
      },
      counting(1000), offsets, kept);
  check_each(kept, [](int i) { return 3 * i; });
}
