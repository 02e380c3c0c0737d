// A schedule changes no result. The extents are primes, so every block and every thread has a tail.
#include "support/test.hpp"

TEST_SUITE_BEGIN("tuning");

namespace {

const std::vector<Schedule> schedules{
    {.block = {1}, .items = {1}, .unroll = 1},
    {.block = {33}, .items = {3}, .unroll = 3},
    {.block = {1024}, .items = {4}, .layout = Layout::strided},
    {.block = {64}, .items = {8}, .unroll = 8},
    {.block = {3, 5}, .items = {2, 3}, .unroll = 2, .layout = Layout::strided},
    {.block = {8, 32}, .items = {4, 1}, .fusion = Fusion::separate},
    {.block = {2, 3, 7}, .items = {3, 1, 2}, .unroll = 5},
    {.block = {96}, .items = {1}, .staging = Staging::shared},
    {.items = {2, 2, 2, 2}, .aliasing = Aliasing::unknown},
};

/// The kernel takes an input and an output of this shape.
template <std::size_t Rank, class Body>
void check_schedules(const Shape<Rank>& shape, const Body& body) {
  const Kernel kernel("scheduled", body);
  const auto x = filled<int, Rank>(shape, noise);
  const auto result = [&](const Device& where, const Kernel& scheduled) {
    auto y = counting<int, Rank>(shape);
    where.launch(scheduled, x, y);
    return y.to_vector();
  };
  const std::vector<int> expected = result(Device::open("check"), kernel);
  check_equal(result(device(), kernel), expected);
  for (const Schedule& schedule : schedules) {
    INFO(to_string(schedule));
    check_equal(result(device(), kernel.with(schedule)), expected);
  }
}

}  // namespace

TEST_CASE("schedules of a filter") {
  check_schedules<1>(5003, [](In<int> x, Mut<int> y) {
    parallel_for(y.size() - 7, [&](Index i) { serial_for(7, [&](Index k) { y[i] += x[k] * x[i + k]; }); });
  });
}

TEST_CASE("schedules of fewer items than one thread takes") {
  check_schedules<1>(2,
                     [](In<int> x, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += x[i]; }); });
}

TEST_CASE("schedules of ranges with steps") {
  check_schedules<2>({29, 31}, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for({Range(y.extent(0) - 1, 0, -2), Range(1, y.extent(1), 3)},
                 [&](Index i, Index j) { y(i, j) += x(i - 1, j - 1); });
  });
}

TEST_CASE("schedules of a matrix product") {
  check_schedules<2>({37, 41}, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(y.shape(), [&](Index i, Index j) {
      serial_for(x.extent(0), [&](Index k) { y(i, j) += x(i, k) * x(k, j); });
    });
  });
}

TEST_CASE("schedules of a contraction over three axes") {
  check_schedules<3>({11, 7, 13}, [](In<int, 3> x, Mut<int, 3> y) {
    parallel_for(y.shape(), [&](Index z, Index g, Index m) {
      serial_for(x.extent(1), [&](Index d) { y(z, g, m) += x(0, d, m) * x(z, g, d); });
    });
  });
}

TEST_CASE("schedules over four axes") {
  check_schedules<4>({3, 5, 7, 11}, [](In<int, 4> x, Mut<int, 4> y) {
    parallel_for(y.shape(), [&](Index a, Index b, Index c, Index d) {
      y(a, b, c, d) -= x.get_or({a, b - 1, c, d + 1}, 3);
    });
  });
}

TEST_CASE("schedules of items that take different paths") {
  check_schedules<1>(1009, [](In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      Local<int> seen(4);
      serial_for(x[i] & 15, [&](Index k) {
        when(x[k] == x[i], [] { break_loop(); });
        when((i + k) % 3 == 0, [] { continue_loop(); });
        seen[x[k] & 3] += 1;
      });
      serial_for(9, [&](Index k) {
        when(y[i] % 7 == 0, [] { break_loop(); });
        y[i] += seen[k % 4] + 1;
      });
    });
  });
}

TEST_CASE("schedules of an owned row that is reached by two subscripts") {
  check_schedules<2>({101, 5}, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(y.extent(0), [&](Index i) {
      serial_for(y.extent(1), [&](Index k) {
        y(i, 0) += x(i, k);
        y(i, x(i, k) & 3) ^= y(i, 0) + 1;
      });
    });
  });
}

TEST_CASE("schedules of reducers, atomics and scans") {
  check_schedules<1>(3001, [](In<int> x, Mut<int> y) {
    Sum<int> sum;
    MinLoc<int> least;
    parallel_for(x.size(), [&](Index i) {
      sum += x[i] + 1;
      least.add(x[i], i);
      atomic_add(y[x[i] + 50], 1);
    });
    y[least.index()] = sum.value();
    inclusive_scan(y, y);
  });
}

TEST_CASE("schedules of additions to neighbouring elements") {
  check_schedules<1>(20011, [](In<int> x, Mut<int> y) {
    parallel_for(x.size() - 40, [&](Index i) {
      // Runs of neighbours, broken by jumps, repeats and items that add nothing.
      const Index first = i + select(x[i] > 40, x[i + 1] & 3, 0);
      for (const int step : {0, 1, 2, 17, 18}) atomic_add(y[first + step], x[i] + step);
      when(x[i] % 5 != 0, [&] { atomic_add(y[first + 3], x[i + 2]); });
      serial_for(x[i] & 1, [&](Index) { atomic_add(y[first + 4], 1); });
    });
  });
}

TEST_CASE("schedules of atomics on a few elements") {
  for (const std::size_t bins : {3, 127}) {
    check_schedules<1>(bins, [](In<int> x, Mut<int> y) {
      parallel_for(30011, [&](Index i) { atomic_add(y[i * i % y.size()], x[i % x.size()]); });
    });
  }
}

TEST_CASE("schedules of a scan over many tiles") {
  check_schedules<1>(70001, [](In<int> x, Mut<int> y) { exclusive_scan(x, y); });
}

TEST_CASE("schedules of a filter") {
  check_schedules<1>(9001, [](In<int> x, Mut<int> y) {
    Local<int> keep(x.size()), at(x.size());
    parallel_for(x.size(), [&](Index i) { keep[i] = cast<int>(x[i] > 0); });
    exclusive_scan(keep, at);
    parallel_for(x.size(), [&](Index i) { when(keep[i] != 0, [&] { y[at[i]] = x[i]; }); });
  });
}

TEST_CASE("schedules of loops that can and cannot be joined") {
  check_schedules<2>({2, 1009}, [](In<int, 2> x, Mut<int, 2> y) {
    const Index n = y.extent(1) - 1;
    parallel_for(n, [&](Index i) { y(0, i) += x(0, i); });
    parallel_for(n, [&](Index i) { y(1, i) += y(0, i); });
    parallel_for(n, [&](Index i) { y(0, i) += y(1, i + 1); });
  });
}

TEST_CASE("schedules of groups") {
  check_schedules<2>({13, 37}, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_groups(y.extent(0), 16, [&](Group group, Index g) {
      Shared<int> row(37);
      group.each(37, [&](Index t) { row[t] = x(g, t); });
      group.each(37, [&](Index t) { serial_for(t, [&](Index k) { y(g, t) += row[k]; }); });
    });
  });
}

TEST_CASE("a fault in one item spares the items that share its thread") {
  const Kernel kernel("faulty", [](In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { serial_for(4, [&](Index k) { y[i] += x[x[i] * x[i] + k]; }); });
  });
  const auto x = filled<int>(101, [](int i) { return i == 42 ? 30 : 1; });
  for (const Schedule& schedule : schedules) {
    INFO(to_string(schedule));
    Buffer<int> y(101);
    fails(kernel.with(schedule), x, y).mentions({"900"});
    check_each(y, [](int i) { return i == 42 ? 0 : 4; });
  }
}

TEST_CASE("a malformed schedule is refused") {
  const Kernel kernel("k", [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] = 1; }); });
  throws<BuildError>([&] { kernel.with({.block = {-32}}); }).mentions({"block"});
  throws<BuildError>([&] { kernel.with({.items = {-1}}); }).mentions({"items"});
  throws<BuildError>([&] { kernel.with({.unroll = -1}); }).mentions({"unroll"});
  throws<BuildError>([&] { kernel.with({.items = {1 << 20, 1 << 20}}); });

  const auto refusal = [&](const Schedule& schedule) {
    return throws<BuildError>([&] { kernel.with(schedule); });
  };
  refusal({.items = {16, 8}}).mentions({"more than 64 items"});
  refusal({.items = {16, 9}, .staging = Staging::tiles}).mentions({"more than 128 items"});
  refusal({.order = {1, 1, 0}}).mentions({"order 1 1 0", "permutation", "0 to 2"});
  refusal({.order = {1}}).mentions({"permutation"});
  refusal({.order = tabulate<int>(17, std::identity())}).mentions({"more than 16 axes"});
  for (const int team : {3, 2048, std::numeric_limits<int>::min()})
    refusal({.team = team}).mentions({"`team`", "power of two up to 1024"});
  for (const int parts : {-1, 1025}) refusal({.parts = parts}).mentions({"`parts`", "1 to 1024"});
  refusal({.loops = {{}, {.team = 3}}}).mentions({"loop 2: team 3", "`team`"});
  refusal({.loops = {{.loops = {{.team = 2}}}}}).mentions({"`loops` of its own"});
  CHECK_NOTHROW(kernel.with({.items = {16, 8}, .staging = Staging::tiles, .team = 1024, .parts = 1024}));
}

TEST_CASE("a schedule describes itself") {
  CHECK(to_string({.block = {8, 32}, .items = {4, 1}, .unroll = 8}) == "block 8x32, items 4x1, unroll 8");
  CHECK(to_string({.block = {256}, .order = {1, 0}, .team = 32, .parts = 4}) ==
        "order 1 0, block 256, team 32, parts 4");
  CHECK(to_string({.loops = {{}, {.unroll = 8, .staging = Staging::tiles}}}) ==
        "loop 1: default; loop 2: unroll 8, tiles");
  CHECK(to_string({.fusion = Fusion::separate, .loops = {{.team = 2}}}) == "loops separate; loop 1: team 2");
}
