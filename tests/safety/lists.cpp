// Which index lists a launch tests, and for what.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

TEST_CASE("a list in two roles gets the test of each") {
  const Kernel bump("bump", {.names = {"a", "order", "y"}}, [](In<int> a, In<int> order, Mut<int> y) {
    const auto rows = y.segments(a).through(order.through(a));
    parallel_for(2, [&](Index i) { rows(i, 0) += 1; });
  });
  const auto order = buffer_of({2, 1, 0});
  Buffer<int> y(4);
  fails<BorrowError>(bump, buffer_of({0, 0, 1, 2}), order, y).mentions({"\"a\"", "duplicate 0"});
  fails<BorrowError>(bump, buffer_of({0, 1, 3, 2}), order, y).mentions({"\"a\"", "ascend"});
  device().launch(bump, buffer_of({0, 1, 2, 4}), order, y);
  check_equal(y, {0, 1, 1, 0});
}

TEST_CASE("two fields of one list are tested apart") {
  struct Entry {
    int outer;
    int16_t inner;
  };
  const Kernel mark("mark", [](In<Entry> entries, Mut<int> y) {
    const auto list = entries.field(&Entry::outer).through(entries.field(&Entry::inner));
    parallel_for(3, [&](Index i) { y.through(list)[i] = cast<int>(i) + 1; });
  });
  Buffer<int> y(3);
  fails<BorrowError>(mark, buffer_of<Entry>({{0, 1}, {1, 1}, {2, 0}}), y).mentions({"duplicate 1"});
  fails<BorrowError>(mark, buffer_of<Entry>({{2, 1}, {1, 2}, {2, 0}}), y).mentions({"duplicate 2"});
  device().launch(mark, buffer_of<Entry>({{0, 1}, {1, 2}, {2, 0}}), y);
  check_equal(y, {3, 1, 2});
}

TEST_CASE("a list that only reads a field may hold duplicates") {
  struct Pair {
    int from, to;
  };
  auto pairs = buffer_of<Pair>({{5, 0}, {6, 0}, {7, 0}});
  run(
      [](In<int> list, Mut<Pair> p) {
        parallel_for(p.size(),
                     [&](Index i) { p.field(&Pair::to)[i] = p.field(&Pair::from).through(list)[i]; });
      },
      buffer_of({2, 2, 0}), pairs);
  std::vector<int> copied;
  for (const Pair& pair : pairs.read()) copied.push_back(pair.to);
  check_equal(copied, {7, 7, 5});
}

TEST_CASE("fusion changes no launch's verdict") {
  const Kernel two("two", [](In<int> list, Mut<int> out, Mut<int> y) {
    const auto listed = y.through(list);
    parallel_for(2, [&](Index i) { out[i] = listed[i + 2]; });
    parallel_for(2, [&](Index i) { listed[i] = 5; });
  });
  for (const Fusion fusion : {Fusion::fused, Fusion::separate}) {
    const Kernel kernel = two.with({.fusion = fusion});
    auto y = buffer_of({1, 2});
    Buffer<int> out(2);
    fails<BorrowError>(kernel, buffer_of({1, 1, 0, 1}), out, y).mentions({"duplicate 1"});
    device().launch(kernel, buffer_of({0, 1, 1, 1}), out, y);
    check_equal(out, {2, 2});
    check_equal(y, {5, 5});
  }
}
