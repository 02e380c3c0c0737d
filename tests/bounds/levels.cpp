// The four places where a subscript can be checked.
#include "support/test.hpp"

TEST_SUITE_BEGIN("bounds");

namespace {

Kernel gather() {
  return Kernel("gather", {.names = {"list", "x", "y"}}, [](In<int> list, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = x[list[i]] + 100; });
  });
}

}  // namespace

TEST_CASE("a subscript that the loop's range bounds is proved when the kernel is built") {
  const Kernel proved("k", [](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] += 1; }); });
  Message{proved.explain()}.mentions({"proved"});
  Buffer<int> y(3);
  device().launch(proved, y);
  check_equal(y, {1, 1, 1});
}

TEST_CASE("so is one that a slice's size bounds, whatever its end") {
  const Kernel proved("k", [](Index end, Mut<int> y) {
    const auto part = y.slice(1, end);
    parallel_for(part.size(), [&](Index i) { part[i] += 1; });
  });
  CHECK(proved.explain().find("at launch") == std::string::npos);
  Buffer<int> y(3);
  device().launch(proved, 100, y);
  check_equal(y, {0, 1, 1});
}

TEST_CASE("a certain fault is thrown by launch, before any loop runs") {
  std::string line;
  const Kernel copy("copy", {.names = {"source", "first", "second"}}, [&](In<int> x, Mut<int> y, Mut<int> z) {
    parallel_for(y.size(), [&](Index i) { y[i] = 1; });
    parallel_for(z.size(), [&](Index i) {
      line = next_line();
      z[i] = x[i + 20];
    });
  });
  Buffer<int> y(2), z(118);
  throws<BoundsError>([&] {
    device().launch(copy, counting(137), y, z);
  }).mentions({"copy", "\"source\"", line, "137"});
  check_equal(y, {0, 0});
  check_each(z, [](int) { return 0; });

  device().launch(copy, counting(138), y, z);
  check_each(z, [](int i) { return i + 20; });
}

TEST_CASE("a check at launch is exact") {
  const Kernel mark("mark", [](Index begin, Index end, Mut<int> y) {
    parallel_for(Range(begin, end, 4), [&](Index i) { y[i] += 1; });
  });
  Buffer<int> y(5);
  device().launch(mark, 0, 8, y);
  device().launch(mark, 50, 50, y);
  throws<BoundsError>([&] { device().launch(mark, 0, 9, y); }).mentions({"8", "5"});
  throws<BoundsError>([&] { device().launch(mark, -1, 4, y); }).mentions({"-1"});
  check_equal(y, {1, 0, 0, 0, 1});
}

TEST_CASE("a moving window is checked at launch") {
  const Kernel sums("sums", [](In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      const auto window = x.slice(i, i + 3);
      serial_for(3, [&](Index k) { y[i] += window[k]; });
    });
  });
  Buffer<int> y(3);
  throws<BoundsError>([&] { device().launch(sums, counting(4), y); }).mentions({"index 4", "extent is 4"});
  device().launch(sums, counting(5), y);
  check_equal(y, {3, 6, 9});
}

TEST_CASE("an access that no item reaches is no fault") {
  const Kernel partial("partial", [](Index rounds, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) {
      when(i < x.size(), [&] { y[i] = x[i]; });
      serial_for(rounds, [&](Index) { y[i] = x[i + 1000]; });
      serial_for(1000, [&](Index k) {
        when(k >= x.size(), [] { break_loop(); });
        y[i] += x[k];
      });
    });
  });
  Buffer<int> y(5);
  device().launch(partial, 0, counting(3), y);
  check_equal(y, {3, 4, 5, 3, 3});
}

TEST_CASE("each axis is checked, even where the offset would lie inside the buffer") {
  const Kernel poke("poke", [](In<int> at, Mut<int, 2> m) { m(at[0], at[1]) = 1; });
  Buffer<int, 2> m({40, 13});
  fails(poke, buffer_of({0, 17}), m).mentions({"17", "13"});
  fails(poke, buffer_of({1, -1}), m).mentions({"-1"});
  check_each(m, [](int) { return 0; });
}

TEST_CASE("a subscript that overflows is not taken for a small one") {
  const Kernel far("far", [](Index offset, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = x[4 * i + offset]; });
  });
  for (const int64_t offset : {int64_t{1} << 32, int64_t{1} << 62, std::numeric_limits<int64_t>::max() - 1}) {
    fails(far, offset, counting(100), Buffer<int>(3));
  }
}

TEST_CASE("what is known of an index buffer lasts only until it changes") {
  const Kernel kernel = gather();
  const auto x = counting(10);
  auto list = buffer_of({9, 0, 4});
  Buffer<int> y(3);
  device().launch(kernel, list, x, y);
  check_equal(y, {109, 100, 104});
  fails(kernel, list, x.slice(0, 9), y);

  list.write()[1] = 77;
  fails(kernel, list, x, y).mentions({"\"x\"", "77", "10"});
  list.write()[1] = 1;
  device().launch(kernel, list, x, y);
  check_equal(y, {109, 101, 104});

  run([](Mut<int> entry) { entry[0] = -55; }, list.slice(2, 3));
  fails(kernel, list, x, y).mentions({"-55"});
}

TEST_CASE("in the kernel, a failed store is skipped and a failed load gives 0") {
  const Kernel wild("wild", [](In<int> x, Mut<int, 2> y, Mut<int> z) {
    parallel_for(x.size(), [&](Index i) {
      y(i, x[i] * x[i]) = 1;
      z[i] = x[x[i] * x[i]] + 100;
    });
  });
  Buffer<int, 2> y({3, 2});
  Buffer<int> z(3);
  device().launch(wild, buffer_of({1, 2, 0}), y, z);
  throws<BoundsError>([] { device().sync(); });
  check_equal(y, {0, 1, 0, 0, 1, 0});
  check_equal(z, {102, 100, 101});
}

TEST_CASE("a failed load ends the item's loops") {
  const Kernel search("search", [](In<int> x, Mut<int64_t> y) {
    parallel_for(y.size(), [&](Index i) {
      Var<int64_t> at = i;
      while_loop([&] { return x[at] != 2; }, [&] { ++at; });
      y[i] = at;
    });
  });
  Buffer<int64_t> y(4);
  fails(search, counting(5), y);
  check_equal(y.slice(0, 3), {2, 2, 2});
}

TEST_CASE("an extent that an earlier loop writes is checked when it is known") {
  const Kernel fill("fill", [](Val<int> wanted, Mut<int> count, Mut<int> y) {
    parallel_for(count.size(), [&](Index i) { count[i] = wanted; });
    parallel_for(count[0], [&](Index i) { y[i] = wanted; });
  });
  auto count = buffer_of({1000});
  Buffer<int> y(6);
  device().launch(fill, 2, count, y.slice(0, 4));
  check_equal(y, {2, 2, 0, 0, 0, 0});
  fails(fill, 5, count, y.slice(0, 4));
  check_equal(y.slice(4, 6), {0, 0});
}

TEST_CASE("views, arrays, atomics and scans are checked too") {
  const auto check_fault = [](const std::function<void(const Mut<int>&, const In<int>&)>& body,
                              Where where = Where::current()) {
    INFO("line ", where.line());
    // The kernel sees ten elements in the middle, and a list of 0, 12 and 4.
    Buffer<int> padded(30);
    fails(Kernel("stray", [&](Mut<int> y, In<int> list) { body(y, list); }), padded.slice(10, 20),
          buffer_of({0, 12, 4}));
    check_each(padded, [](int) { return 0; }, where);
  };
  check_fault([](Mut<int> y, In<int> n) { y.slice(0, 4)[n[2]] = 1; });
  check_fault([](Mut<int> y, In<int> n) { y.slice(8, 20)[n[2]] = 1; });
  check_fault([](Mut<int> y, In<int> n) { y.strided(3)[n[2]] = 1; });
  check_fault([](Mut<int> y, In<int> n) { y.chunks(8)(1, n[2]) = 1; });
  check_fault([](Mut<int> y, In<int> n) { y.reshape(2, 5).tiles(2, 2)(0, 2, 0, n[2] - 3) = 1; });
  check_fault([](Mut<int> y, In<int> n) { y.reshape(3, n[2])(0, 0) = 1; });
  check_fault([](Mut<int> y, In<int> n) { y.through(n)[1] = 1; });
  check_fault([](Mut<int> y, In<int> n) { y.segments(n.slice(0, 2))(0, 11) = 1; });
  check_fault([](Mut<int> y, In<int> n) { unchecked(y)[n[1]] = 1; });
  check_fault([](Mut<int> y, In<int> n) { atomic_add(y[n[1]], 1); });
  check_fault([](Mut<int> y, In<int> n) { exclusive_scan(n, y.slice(0, 1)); });
  check_fault([](Mut<int> y, In<int> n) { y[0] = Local<int>(4)[n[2]]; });
  check_fault([](Mut<int> y, In<int> n) {
    parallel_groups(1, 8, [&](Group group, Index g) {
      Shared<int> s(8);
      group.each([&](Index t) { y.chunks(8)(g, t) = s[t + n[2]]; });
    });
  });
}
