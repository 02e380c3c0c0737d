// Index lists that the device tests: those that a kernel makes, and those that only a GPU holds.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

template <class I>
void number(const Mut<int>& y, const In<I>& list) {
  parallel_for(list.size(), [&](Index i) { y.through(list)[i] = cast<int>(i) + 1; });
}

template <class I = int>
Kernel copy_and_number() {
  return Kernel("number", {.names = {"given", "list", "y"}}, [](In<I> given, Mut<I> list, Mut<int> y) {
    parallel_for(list.size(), [&](Index i) { list[i] = given[i]; });
    parallel_for(list.size(), [&](Index i) { y.through(list)[i] = cast<int>(i) + 1; });
  });
}

const Kernel& copy() {
  static const Kernel kernel(
      "copy", [](In<int> from, Mut<int> to) { parallel_for(to.size(), [&](Index i) { to[i] = from[i]; }); });
  return kernel;
}

Kernel scatter() {
  return Kernel("scatter", {.names = {"list", "y"}}, [](In<int> list, Mut<int> y) { number(y, list); });
}

}  // namespace

TEST_CASE_TEMPLATE("a kernel writes through a list that it has made", I, int8_t, int32_t, uint32_t, int64_t) {
  const Kernel kernel = copy_and_number<I>();
  Buffer<I> list(3);
  Buffer<int> y(4);
  fails<BorrowError>(kernel, buffer_of<I>({2, 0, 2}), list, y)
      .mentions({"race on parameter \"y\"", "through parameter \"list\"", "duplicate 2"});
  fails<BoundsError>(kernel, buffer_of<I>({2, 4, 0}), list, y)
      .mentions({"index 4", "parameter \"y\"", "extent is 4", "list"});
  check_equal(y, {0, 0, 0, 0});
  device().launch(kernel, buffer_of<I>({3, 0, 1}), list, y);
  check_equal(y, {2, 3, 0, 1});
}

TEST_CASE("a duplicate is found among entries that lie far apart") {
  const Kernel kernel = copy_and_number();
  constexpr int count = 700, spacing = 2048;
  auto given = filled<int>({count}, [](int i) { return i * 3 % count * spacing; });
  Buffer<int> list(count), y(count * spacing);
  device().launch(kernel, given, list, y);
  CHECK(y.read()[3 * spacing] == 2);
  for (const int place : {1, 333, count - 1}) {
    const int before = std::exchange(given.write()[place], 0);
    fails<BorrowError>(kernel, given, list, y).mentions({"duplicate 0"});
    given.write()[place] = before;
  }
}

TEST_CASE("an entry that a guard passes over may be out of range") {
  Buffer<int> y(2);
  run(
      [](Mut<int> list, Mut<int> out) {
        parallel_for(list.size(),
                     [&](Index i) { when(list[i] >= 0, [&] { out.through(list)[i] = cast<int>(i) + 1; }); });
      },
      buffer_of({1, -1, 0}), y);
  check_equal(y, {3, 1});
}

TEST_CASE("a kernel writes rows whose offsets it has scanned") {
  const Kernel expand("expand", {.names = {"lengths", "offsets", "y"}},
                      [](In<int> lengths, Mut<int> offsets, Mut<int> y) {
                        inclusive_scan(lengths, offsets.slice(1, offsets.size()));
                        const auto rows = y.segments(offsets);
                        parallel_for(rows.extent(0), [&](Index r) {
                          serial_for(rows[r].size(), [&](Index k) { rows(r, k) = cast<int>(r) + 1; });
                        });
                      });
  Buffer<int> offsets(4), y(5);
  fails<BorrowError>(expand, buffer_of({3, -1, 2}), offsets, y)
      .mentions({"\"offsets\"", "falls to 2 at position 2", "ascend"});
  check_equal(y, {0, 0, 0, 0, 0});
  device().launch(expand, buffer_of({2, 0, 3}), offsets, y);
  check_equal(y, {1, 1, 3, 3, 3});
}

TEST_CASE("a list is tested again once the kernel has changed it") {
  const Kernel shrink("shrink", [](Index rounds, Mut<int> list, Mut<int> y) {
    serial_for(rounds, [&](Index) {
      parallel_for(list.size(), [&](Index i) { y.through(list)[i] += 1; });
      parallel_for(list.size(), [&](Index i) { list[i] /= 2; });
    });
  });
  Buffer<int> y(4);
  device().launch(shrink, 1, buffer_of({2, 3}), y);
  fails<BorrowError>(shrink, 2, buffer_of({2, 3}), y).mentions({"duplicate 1"});
  check_equal(y, {0, 0, 2, 2});
}

TEST_CASE("a read through a list sees what the kernel last put in the list") {
  Buffer<int> y(2);
  run(
      [](In<int> x, Mut<int> list, Mut<int> out) {
        const auto listed = x.through(list);
        out[0] = listed[0];
        list[0] = 1;
        out[1] = listed[0];
      },
      buffer_of({5, 6}), Buffer<int>(1), y);
  check_equal(y, {5, 6});
}

TEST_CASE("a Local may be a list") {
  Buffer<int> y(4);
  const Kernel rotate("rotate", [](Index step, Mut<int> out) {
    Local<int> list(4);
    parallel_for(4, [&](Index i) { out[i] = 0; });
    serial_for(4, [&](Index i) { list[i] = cast<int>(i * step % 4); });
    number<int>(out, list);
  });
  device().launch(rotate, 3, y);
  check_equal(y, {1, 4, 3, 2});
  fails<BorrowError>(rotate, 2, y).mentions({"the Local declared at", "duplicate"});
}

TEST_CASE("a list that its own loop could change is refused") {
  refused([](Mut<int> list, Mut<int> y) {
    parallel_for(list.size(), [&](Index i) {
      list[i] = 0;
      y.through(list)[i] += 1;
    });
  }).mentions({"index list", "writes it", "earlier loop"});
  refused([](In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      Local<int> list(1);
      y[i] = x.through(list)[0];
    });
  }).mentions({"index list", "declares it"});
}

TEST_CASE("a list that a launch has made is not downloaded, and its verdict lasts until it changes") {
  const Kernel kernel = scatter();
  Buffer<int> good(3), bad(3), y(3);
  const Counters counters;
  device().launch(copy(), buffer_of({2, 0, 1}), good);
  device().launch(copy(), buffer_of({2, 0, 0}), bad);
  for (int round = 0; round < 2; ++round) {
    device().launch(kernel, good, y);
    fails<BorrowError>(kernel, bad, y).mentions({"duplicate 0"});
  }
  device().launch(copy(), buffer_of({1, 1, 0}), good);
  fails<BorrowError>(kernel, good, y).mentions({"duplicate 1"});
  CHECK(counters().downloads == 0);
  check_equal(y, {2, 3, 1});
}

TEST_CASE("a graph tests a list whenever it has changed, in the graph or outside") {
  const Kernel kernel = scatter();
  for (const bool inside : {false, true}) {
    Buffer<int> given(3), list(3), y(3);
    const Graph graph = device().record([&] {
      if (inside) device().launch(copy(), given, list);
      device().launch(kernel, list, y);
    });
    const auto replay_twice = [&](const std::vector<int>& entries) {
      std::ranges::copy(entries, given.write().begin());
      if (!inside) device().launch(copy(), given, list);
      device().launch(graph);
      device().launch(graph);
      device().sync();
    };
    const Counters counters;
    replay_twice({0, 1, 2});
    throws<BorrowError>([&] { replay_twice({1, 1, 2}); }).mentions({"duplicate 1"});
    replay_twice({2, 0, 1});
    CHECK(counters().downloads == 0);
    check_equal(y, {2, 3, 1});
  }
}

TEST_CASE("the host does not wait for a test on the device, so a kernel with one can be recorded") {
  const Kernel kernel("expand", [](In<int> counts, Mut<int> at, Mut<int> list, Mut<int> y) {
    const auto starts = at.slice(1, at.size());
    exclusive_scan(counts, starts);
    parallel_for(counts.size(), [&](Index i) {
      serial_for(counts[i], [&](Index k) { list[starts[i] + k] = cast<int>(2 * i + k); });
    });
    parallel_for(list.size(), [&](Index i) { y.through(list)[i] = cast<int>(i) + 1; });
  });
  Buffer<int> counts = buffer_of({1, 0, 2}), at = buffer_of({99, 0, 0, 0}), list(3), y(6);
  const Graph graph = device().record([&] { device().launch(kernel, counts, at, list, y); });
  const auto replay = [&](const std::vector<int>& entries) {
    std::ranges::copy(entries, counts.write().begin());
    device().launch(graph);
    device().sync();
  };
  const Counters counters;
  replay({1, 0, 2});
  throws<BorrowError>([&] { replay({2, -1, 2}); }).mentions({"falls to 1"});
  CHECK(counters().downloads == 0);
  check_equal(y, {1, 0, 0, 0, 2, 3});
}
