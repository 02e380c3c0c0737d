// Integer reasoning must hold where values wrap around, and its limits must hold for every construct.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

/// Three times this is 1, modulo 2^64.
constexpr auto third = static_cast<int64_t>(0xAAAAAAAAAAAAAAAB);

}  // namespace

TEST_CASE("a factor that host numbers settle is judged like any other") {
  const auto with_offset = [](int offset) {
    return Kernel("pairs", [&](In<int> x, Mut<int> y) {
      const auto rows = x.reshape(-1, 6);
      const Index two = rows.extent(1) / 3;
      parallel_for(rows.extent(0), [&](Index i) { y[i * two] = y[i * two + offset]; });
    });
  };
  throws<BorrowError>([&] { with_offset(2); }).mentions({"another item may write"});
  auto y = counting(4);
  device().launch(with_offset(1), Buffer<int>(12), y);
  check_equal(y, {1, 1, 3, 3});

  refused<BuildError>([](In<int> x, Mut<int> out) {
    parallel_for(out.size(), [&](Index i) {
      Local<int> huge(x.reshape(-1, 6).extent(1) * 100'000);
      out[i] = huge[out[i]];
    });
  }).mentions({"Local", "limit"});
}

TEST_CASE("a check that waits for a Const parameter is made, and explain does not claim it before") {
  const Kernel spread("spread", [](Const<int64_t> c, Mut<int> y) {
    parallel_for(2, [&](Index i) { y[c * i] = y[c * i + 2]; });
  });
  Message{spread.explain()}.mentions({"judged at the first launch"});
  auto y = counting(6);
  fails<BorrowError>(spread, 2, y).mentions({"another item may write"});
  device().launch(spread, 3, y);
  check_equal(y, {2, 1, 2, 5, 4, 5});
}

TEST_CASE("remainders say nothing of a loop whose start may have wrapped") {
  const auto body = [](int modulus, int writes) {
    return [=](In<int64_t> start, Mut<int> y) {
      parallel_for(start.size(), [&](Index i) {
        Var<int> sum;
        serial_for(Range(modulus * start[i], y.size(), modulus), [&](Index k) { sum += y[k]; });
        for (int k = 1; k <= writes; ++k) y[modulus * i + k] = sum;
      });
    };
  };
  for (const int writes : {1, 2}) {
    Buffer<int> y(6);
    throws<BorrowError>([&] {
      run(body(3, writes), buffer_of<int64_t>({third, third}), y);
    }).mentions({"the two overlap"});
  }
  // Wrapping keeps remainders modulo a power of two.
  auto y = counting(8);
  run(body(4, 1), buffer_of<int64_t>({INT64_MIN, 1}), y);
  check_equal(y, {0, 4, 2, 3, 4, 4, 6, 7});
}

TEST_CASE("rows are not kept apart by the remainders of a loop whose start may have wrapped") {
  throws<BorrowError>([] {
    run(
        [](In<int64_t> start, Mut<int, 2> m) {
          parallel_for(start.size(), [&](Index i) {
            serial_for(Range(3 * start[i], 4, 3),
                       [&](Index k) { m(i, k) = m(i + 1, k + 1) + m(i + 2, k + 2); });
          });
        },
        buffer_of<int64_t>({0, third}), Buffer<int, 2>({4, 6}));
  }).mentions({"would race"});
}

TEST_CASE("a slice whose bounds lie 2^63 apart gives no element two subscripts") {
  const Kernel far("far", [](Index begin, Index end, Mut<int> y) {
    const auto view = y.slice({Range(begin, end, int64_t{1} << 40)});
    parallel_for(2, [&](Index i) { view[(1 << 22) + i * (1 << 24)] += 1; });
  });
  Buffer<int> y(1);
  fails(far, -(int64_t{1} << 62), (int64_t{1} << 62) + 9, y).mentions({"out of range"});
  check_equal(y, {0});
}

TEST_CASE("every kind of parallel loop is held to the limit of items") {
  constexpr int64_t step = int64_t{1} << 44;
  const std::vector<Kernel> kernels{
      Kernel("items",
             [&](Index end, In<int64_t>, Mut<int> y) {
               parallel_for(Range(0, end, step), [&](Index i) { y[i << 20] += 1; });
             }),
      Kernel("groups",
             [&](Index end, In<int64_t>, Mut<int> y) {
               parallel_groups(Range(0, end, step), 1,
                               [&](Group group, Index g) { group.each([&](Index) { y[g << 20] += 1; }); });
             }),
      Kernel("phase",
             [&](Index end, In<int64_t>, Mut<int> y) {
               parallel_groups(1, 4, [&](Group group, Index) {
                 group.each(Range(0, end, step), [&](Index i) { y[i << 20] += 1; });
               });
             }),
      Kernel("items over data",
             [&](Index, In<int64_t> end, Mut<int> y) {
               parallel_for(Range(end[0], -1, -step), [&](Index i) { y[i << 20] += 1; });
             }),
      Kernel("phase over data", [&](Index, In<int64_t> end, Mut<int> y) {
        parallel_groups(1, 4, [&](Group group, Index g) {
          group.each(Range(0, end[g] ^ 1, step), [&](Index i) { y[i << 20] += 1; });
        });
      })};
  for (const Kernel& kernel : kernels) {
    CAPTURE(kernel.name());
    Buffer<int> y(1);
    fails(kernel, 4 * step, buffer_of<int64_t>({4 * step}), y).mentions({"limit of 2^40", "wrapping.cpp:"});
    device().launch(kernel, 8, buffer_of<int64_t>({0}), y);
    check_equal(y, {1});
  }
}

TEST_CASE("the limit of items covers all axes together, unless one is empty") {
  const Kernel grid("grid", [](Index n, Index m, Index l, Mut<int> y) {
    parallel_for({n, m, l}, [&](Index, Index, Index) { atomic_add(y[0], 1); });
  });
  Buffer<int> y(1);
  constexpr int64_t big = int64_t{1} << 32;
  fails(grid, big, big, 1, y).mentions({"limit of 2^40"});
  device().launch(grid, INT64_MAX, INT64_MAX, 0, y);
  device().launch(grid, 2, 3, 4, y);
  check_equal(y, {24});
}

TEST_CASE("the extents of an empty buffer are held to their limit") {
  const Kernel mark("mark", {.names = {"m", "y"}},
                    [](In<float, 2> m, Mut<int> y) { y.reshape(4)[m.extent(1) >> 47] = 7; });
  Buffer<int> y(4);
  fails<ArgumentError>(mark, Buffer<float, 2>({0, std::size_t{5} << 47}), y)
      .mentions({"axis 1", "\"m\"", "2^48"});
  device().launch(mark, Buffer<float, 2>({0, std::size_t{1} << 48}), y);
  check_equal(y, {0, 0, 7, 0});
}
