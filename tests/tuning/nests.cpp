// Nests that lie at the edge of what teams, tiles and lifted loops may do. The interpreter says what is
// right.
#include <array>

#include "support/test.hpp"

TEST_SUITE_BEGIN("tuning");

namespace {

const std::vector<Schedule> teams{
    {},
    {.team = 8},
    {.block = {128}, .layout = Layout::strided, .team = 8},
    {.team = 64, .parts = 3},
};
const std::vector<Schedule> tiles{{}, {.unroll = 4, .staging = Staging::tiles}};

/// The kernel takes an input and an output of these shapes.
template <class T, class Body>
void check_nest(const Shape<2>& input, const Shape<2>& output, const std::vector<Schedule>& schedules,
                const Body& body) {
  const Kernel kernel("nest", body);
  const auto x = filled<T, 2>(input, noise);
  const auto result = [&](const Device& where, const Kernel& scheduled) {
    auto y = counting<T, 2>(output);
    where.launch(scheduled, x, y);
    return y.to_vector();
  };
  const std::vector<T> expected = result(Device::open("check"), kernel);
  for (const Schedule& schedule : schedules) {
    INFO(to_string(schedule));
    check_equal(result(device(), kernel.with(schedule)), expected);
  }
}

}  // namespace

TEST_CASE("the items of an inner loop meet in atomics on their outer item's row") {
  std::vector<Schedule> schedules = teams;
  schedules.push_back({.layout = Layout::strided, .order = {0, 1}});
  check_nest<int>({5, 300}, {5, 8}, schedules, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(x.extent(0), [&](Index i) {
      parallel_for(x.extent(1), [&](Index k) { atomic_add(y(i, x(i, k) & 7), 1); });
    });
  });
}

TEST_CASE("some items of an inner loop add to one element of their outer item") {
  check_nest<int>({5, 300}, {5, 1}, teams, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(x.extent(0), [&](Index i) {
      parallel_for(x.extent(1), [&](Index k) { when(x(i, k) > 0, [&] { atomic_add(y(i, 0), 1); }); });
    });
  });
}

TEST_CASE("a floating sum over an inner loop lasts from one tile to the next") {
  check_nest<float>({40, 40}, {37, 35}, tiles, [](In<float, 2> x, Mut<float, 2> y) {
    parallel_for(y.shape(), [&](Index i, Index j) {
      Sum<float> sum;
      parallel_for(x.extent(0), [&](Index k) { sum += x(i, k) * x(k, j); });
      y(i, j) = sum.value();
    });
  });
}

TEST_CASE("a loop after the tiles takes its length from a load before them") {
  check_nest<int>({40, 40}, {37, 35}, tiles, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(y.shape(), [&](Index i, Index j) {
      Var<int> sum = x(i, 0);
      serial_for(x.extent(0), [&](Index k) { sum += x(i, k) * x(k, j); });
      serial_for(x(i, 0) & 3, [&](Index) { sum = sum * 3 + 1; });
      y(i, j) = sum;
    });
  });
}

TEST_CASE("a whole team needs the result of an atomic on a Local") {
  check_nest<int>({5, 300}, {5, 1}, teams, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(x.extent(0), [&](Index i) {
      Local<int> counts(2);
      counts[1] = 3;
      const Val<int> old = atomic_add(counts[x(i, 0) & 1], 2);
      Sum<int> sum;
      serial_for(x.extent(1), [&](Index k) { sum += x(i, k) * old; });
      y(i, 0) = sum.value();
    });
  });
}

TEST_CASE("long loops in a branch that no item takes cost nothing") {
  check_nest<int>({2, 64}, {2, 1}, teams, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(x.extent(0), [&](Index i) {
      Sum<int> sum;
      when(x(i, 0) > 1000, [&] {
        serial_for(1000000, [&](Index a) {
          serial_for(1000000,
                     [&](Index b) { serial_for(64, [&](Index k) { sum += x(i, k) ^ cast<int>(a + b); }); });
        });
      });
      y(i, 0) = sum.value();
    });
  });
}

TEST_CASE("a fault in one thread's rounds ends an endless loop") {
  const Kernel kernel("endless", [](In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      Sum<int> sum;
      serial_for(std::int64_t{1} << 50, [&](Index k) {
        require(x[k & 63] != 3, "the marker was met");
        sum += x[k & 63];
      });
      y[i] = sum.value();
    });
  });
  fails(kernel, counting(64), Buffer<int>(1)).mentions({"the marker was met"});
}

TEST_CASE("a team hands values over through its row, on both sides of a branch") {
  check_nest<int>({5, 100}, {5, 100}, teams, [](In<int, 2> x, Mut<int, 2> y) {
    const Index n = x.extent(1);
    parallel_for(x.extent(0), [&](Index i) {
      serial_for(3, [&](Index t) {
        when((x(i, t) & 1) == 0, [&] {
          parallel_for(Range(n - 1, -1, -1), [&](Index k) { y(i, k) += x(i, k); });
          const Val<int> pivot = y(i, t);
          Sum<int> sum;
          serial_for(Range(1, n, 3), [&](Index k) { sum += y(i, n - k) ^ pivot; });
          y(i, t + 1) = sum.value();
        }).otherwise([&] { serial_for(n, [&](Index k) { y(i, k) -= 1; }); });
      });
    });
  });
}

TEST_CASE("the blocks of an item meet twice, and write its row in between") {
  check_nest<int>({2, 1000}, {2, 1000}, teams, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(x.extent(0), [&](Index i) {
      MaxLoc<int> top;
      Var<std::int8_t> sum = 5;
      serial_for(x.extent(1), [&](Index k) {
        top.add(x(i, k), k);
        y(i, k) += 1;
      });
      serial_for(x.extent(1), [&](Index k) { sum += cast<std::int8_t>(y(i, k) - top.value()); });
      serial_for(x.extent(1), [&](Index k) { y(i, k) ^= cast<int>(sum) + cast<int>(top.index()); });
    });
  });
}

TEST_CASE("a team finds the extremes among NaNs, infinities and zeros of both signs") {
  using Limits = std::numeric_limits<float>;
  check_nest<float>({5, 100}, {5, 4}, teams, [](In<float, 2> x, Mut<float, 2> y) {
    const Val<float> nan = Limits::quiet_NaN(), infinity = Limits::infinity();
    parallel_for(x.extent(0), [&](Index i) {
      Var<float> low = nan, zero = -0.0F;
      MinLoc<float> least;
      Max<float> high;
      serial_for(x.extent(1), [&](Index k) {
        // Row 1 has only NaNs, and row 2 no finite number.
        const Val<float> v = select(i == 1 || x(i, k) > 20, nan, select(i == 2, infinity, x(i, k) * 0.0F));
        low = min(low, v);
        zero = max(zero, v);
        least.add(v, 99 - k);
        high.add(v);
      });
      y(i, 0) = low;
      y(i, 1) = zero;
      y(i, 2) = cast<float>(least.index());
      y(i, 3) = high.value();
    });
  });
}

TEST_CASE("a team reports the fault that one thread would meet first") {
  const Kernel kernel("first", [](In<int, 2> x, Mut<int> y) {
    parallel_for(x.extent(0), [&](Index i) {
      Sum<int> sum;
      serial_for(3, [&](Index t) {
        serial_for(x.extent(1), [&](Index k) {
          // Item 3 strays in round 70 and in all later ones, from its second turn on.
          const Val<bool> strays = i == 3 && t >= 1 && x(0, k) >= 70;
          sum += x(i, select(strays, k + 1000 * t, k));
          serial_for(x(i, k) & 3, [&](Index) { require(!strays, "this comes second"); });
        });
      });
      y[i] = sum.value();
    });
  });
  for (const Schedule& schedule : teams) {
    INFO(to_string(schedule));
    fails(kernel.with(schedule), counting<int, 2>({5, 300}), Buffer<int>(5)).mentions({"index 1070 "});
  }
}

TEST_CASE("tiles of narrow types, with a falling step and a divisor that is 0 just past the edge") {
  using Byte = std::int8_t;
  check_nest<Byte>({23, 23}, {5, 21}, tiles, [](In<Byte, 2> x, Mut<Byte, 2> y) {
    parallel_for(y.shape(), [&](Index i, Index j) {
      Var<Byte> sum = 1;
      Var<bool> seen = false;
      Var<half> top;
      serial_for(Range(22, 0, -2), [&](Index k) {
        when(x(i, k) > 0, [&] {
          sum += x.get_or({k, j - 1}, 3);
          seen = seen || x(k, j) == 7;
        });
        top = max(top, cast<half>(x(k, j)));
      });
      y(i, j) = sum + cast<Byte>(seen) + cast<Byte>(top) + cast<Byte>(100 / (21 - j));
    });
  });
}

TEST_CASE("an item that would be spread over blocks does not exist") {
  check_nest<int>({0, 300000}, {1, 1}, teams, [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(x.extent(0), [&](Index i) {
      Sum<int> sum;
      serial_for(x.extent(1), [&](Index k) { sum += x(i, k); });
      y(i, 0) = sum.value();
    });
  });
}

TEST_CASE("a team with many totals fits a GPU's shared memory") {
  const Kernel powers("powers", [](In<double, 2> x, Mut<double, 2> y) {
    parallel_for(x.extent(0), [&](Index i) {
      std::array<Sum<double>, 40> sums;
      serial_for(x.extent(1), [&](Index k) {
        for (int n = 0; n < 40; ++n) sums[n] += x(i, k) * (n + 1);
      });
      for (int n = 0; n < 40; ++n) y(i, n) = sums[n].value();
    });
  });
  const Kernel spread = powers.with({.block = {1024}, .layout = Layout::strided, .team = 8});
  CHECK(!compile(spread, Target("gfx942")).image().empty());
  Buffer<double, 2> y({3, 40});
  device().launch(spread, filled<double, 2>({3, 50}, [](int at) { return at / 50; }), y);
  check_each(y, [](int at) { return at / 40 * 50 * (at % 40 + 1); });
}

TEST_CASE("a float sum over an inner parallel loop does not drift") {
  constexpr int length = 300'000;
  const Kernel total("total", [](Val<float> term, Val<int> count, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) {
      Sum<float> sum;
      parallel_for(count, [&](Index) { sum += term; });
      y[i] = sum.value();
    });
  });
  for (const Schedule& schedule : {Schedule{}, Schedule{.team = 1}, Schedule{.team = 2, .parts = 1}}) {
    INFO(to_string(schedule));
    Buffer<float> y(1);
    device().launch(total.with(schedule), 0.1F, length, y);
    CHECK(y.read()[0] == doctest::Approx(length * 0.1).epsilon(1e-5));
  }
}

TEST_CASE("a compensated sum in a Var keeps its bits under every schedule") {
  const auto term = [](int at) { return static_cast<float>(noise(at)) / 7 + (at % 9 == 0 ? 1e6F : 0); };
  const auto x = filled<float, 2>({6, 700}, term);
  const Kernel kahan("kahan", [](In<float, 2> terms, Mut<float> y) {
    parallel_for(terms.extent(0), [&](Index i) {
      Var<float> sum, lost;
      serial_for(terms.extent(1), [&](Index k) {
        const Val<float> next = terms(i, k) - lost, raised = sum + next;
        lost = (raised - sum) - next;
        sum = raised;
      });
      y[i] = sum;
    });
  });
  for (const Schedule& schedule : teams) {
    INFO(to_string(schedule));
    Buffer<float> y(6);
    device().launch(kahan.with(schedule), x, y);
    for (int row = 0; row < 6; ++row) {
      float sum = 0, lost = 0;
      for (int k = 0; k < 700; ++k) {
        const float next = term(row * 700 + k) - lost, raised = sum + next;
        lost = (raised - sum) - next;
        sum = raised;
      }
      CHECK(y.read()[row] == sum);
    }
  }
}

TEST_CASE("explain says how each loop is laid out for a launch's arguments") {
  const Kernel rows("rows", [](In<float, 2> x, Mut<float> free, Mut<float> ordered) {
    parallel_for(x.extent(0), [&](Index i) {
      Sum<float> sum;
      serial_for(x.extent(1), [&](Index k) { sum += x(i, k); });
      free[i] = sum.value();
    });
    parallel_for(x.extent(1), [&](Index k) {
      Var<float> sum;
      serial_for(x.extent(0), [&](Index i) { sum += x(i, k); });
      ordered[k] = sum;
    });
  });
  const Buffer<float, 2> x({64, 4096});
  Buffer<float> free(64), ordered(4096);
  const Device gpu = Device::open("simulator:sm_90");
  const auto launches = gpu.stats().launches;
  Message{gpu.explain(rows, x, free, ordered)}.mentions({"loop 1 at", "threads takes each item",
                                                         "the team shares the loop at", "loop 2 at",
                                                         "must stay in order"});
  CHECK(gpu.stats().launches == launches);
  Message{gpu.explain(rows.with({.team = 1}), x, free, ordered)}.mentions({"runs in one thread\n"});
  Message{Device::open("cpu").explain(rows, x, free, ordered)}.mentions({"threads take "});
}
