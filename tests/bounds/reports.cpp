// How and when a fault inside a kernel reaches the host.
#include <thread>

#include "support/test.hpp"

TEST_SUITE_BEGIN("bounds");

namespace {

/// Only running it can show whether it faults.
struct Chase {
  std::string line;
  Kernel kernel{"chase", {.names = {"links", "y"}}, [this](In<int> x, Mut<int> y) {
                  parallel_for(y.size(), [&](Index i) {
                    line = next_line();
                    y[i] = x[x[i] * x[i]];
                  });
                }};
  Buffer<int> links = filled<int>(123, [](int i) { return i == 50 ? 21 : 1; });
  Buffer<int> out{Shape<1>(123)};

  Chase() { device().launch(kernel, links, out); }
};

}  // namespace

TEST_CASE_FIXTURE(Chase, "sync reports the kernel, parameter, index, extent and line, once") {
  throws<BoundsError>([] { device().sync(); }).mentions({"chase", "\"links\"", "441", "123", line});
  CHECK_NOTHROW(device().sync());
  check_each(out, [](int i) { return i != 50; });

  links.write()[50] = 0;
  device().launch(kernel, links, out);
  check_each(out, [](int) { return 1; });
}

TEST_CASE_FIXTURE(Chase, "reading what the kernel wrote reports the fault, once") {
  throws<BoundsError>([&] { out.read(); }).mentions({"441"});
  CHECK(out.read()[0] == 1);
  CHECK_NOTHROW(device().sync());
}

TEST_CASE_FIXTURE(Chase, "check reports the fault once the kernel has run") {
  throws<BoundsError>([] {
    // The bound only keeps a broken library from hanging the run.
    for (int attempt = 0; attempt < 60'000; ++attempt) {
      device().check();
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
  }).mentions({"441"});
  CHECK_NOTHROW(device().sync());
}

TEST_CASE_FIXTURE(Chase, "a later launch does not hide a fault") {
  Buffer<int> other(1);
  run([](Mut<int> y) { y[0] = 5; }, other);
  throws<BoundsError>([] { device().sync(); }).mentions({"chase"});
  check_equal(other, {5});
}

TEST_CASE("when many items fault, the report describes one of them") {
  const Kernel all(
      "all", [](In<int> x, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] = x[x[i] * x[i]]; }); });
  fails(all, filled<int>(5000, [](int) { return 111; }), Buffer<int>(5000)).mentions({"12321", "5000"});
  CHECK_NOTHROW(device().sync());
}

TEST_CASE_TEMPLATE("integer division by zero is a fault, and gives 0", T, int8_t, uint32_t, int64_t) {
  std::string line;
  const Kernel divide("divide", [&](In<T> x, Mut<T, 2> y) {
    parallel_for(x.size(), [&](Index i) {
      line = next_line();
      y(i, 0) = 7 / x[i];
    });
  });
  const Kernel rest(
      "rest", [](In<T> x, Mut<T, 2> y) { parallel_for(x.size(), [&](Index i) { y(i, 1) = 7 % x[i]; }); });
  auto y = filled<T, 2>({2, 2}, [](int) { return 9; });
  fails(divide, buffer_of<T>({2, 0}), y).mentions({"divide", "zero", line});
  fails(rest, buffer_of<T>({2, 0}), y).mentions({"rest", "zero"});
  check_equal(y, {3, 1, 0, 0});
}

TEST_CASE("a traced step may not be 0") {
  const Kernel walk(
      "walk", [](In<int> step, Mut<int> y) { serial_for(Range(0, 4, step[0]), [&](Index) { y[0] += 1; }); });
  fails(walk, buffer_of({0}), Buffer<int>(1)).mentions({"the step of a Range is 0"});
  const Kernel pick("pick", [](In<int> step, Mut<int> y) { y[0] = y.strided(step[0])[0]; });
  fails(pick, buffer_of({0}), Buffer<int>(1)).mentions({"the step of a view is 0"});
}

TEST_CASE("require reports as a bounds fault does, and ends the item's loops") {
  std::string line;
  const Kernel count("count", [&](In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      serial_for(100, [&](Index k) {
        y[i] += 1;
        line = next_line();
        require(k < x[i], "{too} many rounds");
      });
    });
  });
  Buffer<int> y(2);
  device().launch(count, buffer_of({100, 100}), y);
  check_equal(y, {100, 100});
  fails(count, buffer_of({100, 4}), y).mentions({"count", "{too} many rounds", line});
  check_equal(y, {200, 105});
}

TEST_CASE("require works on scalars, outside any loop") {
  const Kernel square("square", [](In<int, 2> m) { require(m.extent(0) == m.extent(1), "not square"); });
  device().launch(square, Buffer<int, 2>({2, 2}));
  device().sync();
  fails(square, Buffer<int, 2>({2, 3})).mentions({"not square"});
}

TEST_CASE("a fault in one item of a group does not strand the others at a barrier") {
  const Kernel rounds("rounds", [](In<int> x, Mut<int, 2> y) {
    parallel_groups(y.extent(0), 64, [&](Group group, Index g) {
      serial_for(3, [&](Index) {
        group.each([&](Index t) { y(g, t) += x[x[g * 64 + t] * x[g * 64 + t]]; });
        group.each([&](Index t) { y(g, t) += 1; });
      });
    });
  });
  Buffer<int, 2> y({2, 64});
  fails(rounds, filled<int>(128, [](int i) { return i == 5 ? 99 : 1; }), y);
  check_each(y.slice(1, 2), [](int) { return 6; });
}

TEST_CASE("a fault in an inner loop is reported, ends its outer item's loops, and spares the other rows") {
  std::string line;
  const Kernel gather("gather", {.names = {"x", "y"}}, [&](In<int, 2> x, Mut<int, 2> y, Mut<int> z) {
    parallel_for(y.extent(0), [&](Index r) {
      Min<int> least;
      parallel_for(y.extent(1), [&](Index k) {
        line = next_line();
        y(r, k) = x(r, x(r, k) * x(r, k));
        least.add(y(r, k));
      });
      // This would never end on the 0 that a faulting load gives.
      Var<int> count;
      while_loop([&] { return count < 5; }, [&] { count += least.value(); });
      z[r] = count;
    });
  });
  auto y = filled<int, 2>({3, 40}, [](int) { return 7; });
  Buffer<int> z(3);
  fails(gather, filled<int, 2>({3, 40}, [](int at) { return at == 50 ? 9 : 1; }), y, z)
      .mentions({"index 81", "axis 1 of parameter \"x\"", "40", line});
  // An element that the faulting item did not reach keeps its value.
  const std::vector<int> after = y.to_vector();
  for (int at = 0; at < 120; ++at) CHECK((at == 50 || after[at] == 1 || (at / 40 == 1 && after[at] == 7)));
  check_equal(z, {5, 0, 5});
}

TEST_CASE("an inner loop that is sure to leave a buffer, or is too long, does not run") {
  const Kernel fill("fill", [](Index n, Mut<int, 2> y) {
    parallel_for(y.extent(0), [&](Index r) { parallel_for(n, [&](Index k) { y(r, k) = 1; }); });
  });
  Buffer<int, 2> y({2, 5});
  throws<BoundsError>([&] { device().launch(fill, 6, y); }).mentions({"index 5", "axis 1"});
  const Kernel counted("counted", [](In<int64_t> n, Mut<int, 2> out) {
    parallel_for(1, [&](Index r) { parallel_for(n[r], [&](Index k) { out(r, k) = 1; }); });
  });
  fails(counted, buffer_of<int64_t>({int64_t{1} << 41}), y).mentions({"limit of 2^40"});
  check_each(y, [](int) { return 0; });
}

TEST_CASE("a floating element may be converted to the subscript of a store") {
  const Kernel mark("mark", [](In<float> x, Mut<int, 2> y) {
    parallel_for(x.size(), [&](Index i) { y(i, cast<int64_t>(x[i])) = 1; });
  });
  Buffer<int, 2> y({2, 2});
  fails(mark, buffer_of<float>({1.5F, 2.5F}), y).mentions({"index 2", "axis 1"});
  check_equal(y, {0, 1, 0, 0});
}
