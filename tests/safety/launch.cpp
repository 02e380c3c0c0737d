// Borrow checks that need the arguments.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

Kernel increment() {
  return Kernel("increment", {.names = {"from", "to"}},
                [](In<int> x, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] = x[i] + 1; }); });
}

Kernel scatter() {
  return Kernel("scatter", {.names = {"list", "y"}}, [](In<int> list, Mut<int> y) {
    parallel_for(list.size(), [&](Index i) { y.through(list)[i] = cast<int>(i) + 1; });
  });
}

}  // namespace

TEST_CASE("a Mut argument may not overlap another argument") {
  auto x = counting(10);
  fails<BorrowError>(increment(), x.slice(0, 9), x.slice(1, 10))
      .mentions({"increment", "\"from\"", "\"to\"", "overlap"});
  fails<BorrowError>(increment(), x, x);
  fails<BorrowError>(Kernel("both", [](Mut<int> a, Mut<int> b) { a[0] = b[0]; }), x.slice(0, 5),
                     x.slice(4, 9));
  check_each(x, std::identity());

  device().launch(increment(), x.slice(5, 10), x.slice(0, 5));
  device().launch(increment(), x, x.slice(3, 3));
  check_equal(x, {6, 7, 8, 9, 10, 5, 6, 7, 8, 9});
}

TEST_CASE("overlap is judged by address") {
  std::vector<int> memory(10);
  fails<BorrowError>(increment(), memory, memory);
  fails<BorrowError>(increment(), std::span(memory).first(6), std::span(memory).last(6));
  check_equal(memory, std::vector<int>(10));
}

TEST_CASE("a buffer may be shared twice") {
  const auto x = counting(4);
  Buffer<int> out(4);
  run([](In<int> a, In<int> b, Mut<int> y) { parallel_for(4, [&](Index i) { y[i] = a[i] * b[i]; }); }, x, x,
      out);
  check_equal(out, {0, 1, 4, 9});
}

TEST_CASE("a pin with a Const factor needs it to be non-zero") {
  const Kernel spread("spread",
                      [](Const<int64_t> c, Mut<int> y) { parallel_for(3, [&](Index i) { y[c * i] += 1; }); });
  Buffer<int> y(5);
  throws<BorrowError>([&] { device().launch(spread, 0, y); }).mentions({"spread"});
  device().launch(spread, 2, y);
  check_equal(y, {1, 0, 1, 0, 1});
}

TEST_CASE("ranges that depend on arguments are compared at launch") {
  const Kernel shift("shift", {.names = {"n", "by", "y"}}, [](Index n, Index by, Mut<int> y) {
    parallel_for(n, [&](Index i) { y[i] = y[i + by]; });
  });
  auto y = counting(8);
  throws<BorrowError>([&] { device().launch(shift, 4, 3, y); }).mentions({"shift", "\"y\"", "launch.cpp:"});
  check_each(y, std::identity());
  device().launch(shift, 4, 4, y);
  check_equal(y, {4, 5, 6, 7, 4, 5, 6, 7});
}

TEST_CASE("explain lists each comparison that a launch makes") {
  const Kernel kernel("three", {.names = {"p", "q", "y"}}, [](Index p, Index q, Mut<int> y) {
    parallel_for(4, [&](Index i) {
      y[i] = 1;
      y[i + p] = y[i + q];
    });
  });
  Message{kernel.explain()}.mentions({"y[i + p] stays apart from y[i]\n", "y[i + q] stays apart from y[i]\n",
                                      "y[i + q] stays apart from y[i + p]\n"});
}

TEST_CASE("an access in a loop with no rounds does not excuse its like outside that loop") {
  std::function<void(const Mut<int>& y, const Index& i, const Index& far, const Index& rounds)> body;
  SUBCASE("two writes") {
    body = [](auto& y, auto& i, auto& far, auto& rounds) {
      serial_for(rounds, [&](Index) { y[i] = -1; });
      y[i] = y[far];
    };
  }
  SUBCASE("two reads") {
    body = [](auto& y, auto& i, auto& far, auto& rounds) {
      serial_for(rounds, [&](Index) { y[i] += y[far]; });
      serial_for(1 - rounds, [&](Index) { y[i] = y[far]; });
    };
  }
  SUBCASE("a write and a read") {
    body = [](auto& y, auto& i, auto& far, auto& rounds) {
      y[i] = y[far];
      serial_for(rounds, [&](Index) { y[far] = -1; });
    };
  }
  const Kernel shift("shift", {.names = {"by", "rounds", "y"}}, [&](Index by, Index rounds, Mut<int> y) {
    parallel_for(4, [&](Index i) { body(y, i, i + by, rounds); });
  });
  auto y = counting(8);
  throws<BorrowError>([&] {
    device().launch(shift, 3, 0, y);
  }).mentions({"\"y\"", "with these arguments the two overlap"});
  check_each(y, std::identity());
  device().launch(shift, 4, 0, y);
  check_equal(y, {4, 5, 6, 7, 4, 5, 6, 7});
}

TEST_CASE("a list is checked for duplicates whenever it has changed") {
  const Kernel kernel = scatter();
  auto list = buffer_of({3, 0, 1});
  Buffer<int> y(4);
  device().launch(kernel, list, y);

  list.write()[2] = 3;
  fails<BorrowError>(kernel, list, y).mentions({"scatter", "\"list\"", "3"});
  check_equal(y, {2, 3, 0, 1});

  device().launch(increment(), buffer_of({1, 0, -1}), list);
  device().launch(kernel, list, y);
  check_equal(y, {3, 2, 1, 1});

  device().launch(increment(), buffer_of({1, 1, -1}), list);
  fails<BorrowError>(kernel, list, y);
  check_equal(y, {3, 2, 1, 1});
}

TEST_CASE("what is known of a slice of a list says nothing of the whole") {
  const auto list = buffer_of({0, 1, 2, 1});
  Buffer<int> y(3);
  device().launch(scatter(), list.slice(0, 3), y);
  fails<BorrowError>(scatter(), list, y);
  fails<BorrowError>(scatter(), list.slice(1, 4), y);
  check_equal(y, {1, 2, 3});
}

TEST_CASE("offsets must ascend before a write through segments") {
  const Kernel fill("fill", {.names = {"offsets", "y"}}, [](In<int> offsets, Mut<int> y) {
    const auto rows = y.segments(offsets);
    parallel_for(rows.extent(0),
                 [&](Index i) { serial_for(rows[i].size(), [&](Index k) { rows(i, k) = 1; }); });
  });
  Buffer<int> y(5);
  fails<BorrowError>(fill, buffer_of({0, 3, 2, 5}), y).mentions({"\"offsets\"", "ascend"});
  check_equal(y, {0, 0, 0, 0, 0});
}

TEST_CASE("a launch may not conflict with a live host borrow") {
  const Kernel kernel = increment();
  Buffer<int> x(2), y(2);
  {
    const auto reading = y.read();
    fails<BorrowError>(kernel, x, y).mentions({"\"to\"", "host"});
  }
  {
    const auto writing = x.write();
    fails<BorrowError>(kernel, x, y).mentions({"\"from\"", "host"});
  }
  const auto reading = x.read();
  device().launch(kernel, x, y);
  check_equal(y, {1, 1});
}

TEST_CASE("host borrows conflict only where they overlap") {
  Buffer<int> x(6);
  const auto head = x.slice(0, 2).write();
  throws<BorrowError>([&] { x.read(); });
  throws<BorrowError>([&] { x.slice(1, 3).write(); });
  device().launch(increment(), x.slice(2, 4), x.slice(4, 6));
  check_equal(x.slice(2, 6), {0, 0, 1, 1});
}

TEST_CASE("indexing a temporary borrow ends it") {
  auto values = buffer_of({5, 1});
  const Kernel add("add",
                   [](Val<int> a, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += a; }); });
  device().launch(add, values.read()[0], values);
  device().launch(add, values.read()(1), values);
  check_equal(values, {16, 12});
}
