// What the Region rule refuses and accepts when a kernel is built.
#include "support/test.hpp"

TEST_SUITE_BEGIN("safety");

namespace {

using Statement = std::function<void(const Mut<int>& y, const Index& i)>;

Kernel loop_of(const Statement& statement) {
  return Kernel("loop", {.names = {"y"}},
                [&](Mut<int> y) { parallel_for(y.size() / 4, [&](Index i) { statement(y, i); }); });
}

void check_racy(const Statement& statement, Where where = Where::current()) {
  throws<BorrowError>([&] { loop_of(statement); }, where).mentions({"\"y\""}, where);
}

/// The results on 0 to 11, with three items.
void check_safe(const Statement& statement, const std::vector<int>& expected,
                Where where = Where::current()) {
  auto y = counting(12);
  device().launch(loop_of(statement), y);
  check_equal(y, expected, where);
}

}  // namespace

TEST_CASE("a race names the kernel, the parameter, both lines and a remedy") {
  std::string read, write;
  throws<BorrowError>([&] {
    Kernel("smooth", {.names = {"u"}}, [&](Mut<double> u) {
      parallel_for(u.size() - 1, [&](Index i) {
        read = next_line();
        const auto next = u[i + 1];
        write = next_line();
        u[i] = next;
      });
    });
  }).mentions({"smooth", "\"u\"", read, write, "second buffer"});
}

TEST_CASE("a write needs a pin") {
  check_racy([](Mut<int> y, Index i) { y[0] = cast<int>(i); });
  check_racy([](Mut<int> y, Index) { y[0] += 1; });
  check_racy([](Mut<int> y, Index i) { y[i / 2] = cast<int>(i); });
  check_racy([](Mut<int> y, Index i) { y[i % 3] = cast<int>(i); });
  // NOLINTNEXTLINE(misc-redundant-expression)
  check_racy([](Mut<int> y, Index i) { y[i - i] = cast<int>(i); });
  check_racy([](Mut<int> y, Index i) { y[i * (i - 1)] = cast<int>(i); });
  check_racy([](Mut<int> y, Index i) { y[min(i, 5)] = cast<int>(i); });
  check_racy([](Mut<int> y, Index i) { y[cast<int>(i) * 65536] = cast<int>(i); });
  check_racy([](Mut<int> y, Index i) { y[cast<uint8_t>(i)] = cast<int>(i); });
  check_racy([](Mut<int> y, Index i) { serial_for(2, [&](Index k) { y[i + k] = cast<int>(i); }); });
  check_racy([](Mut<int> y, Index i) {
    Var<int64_t> at = i;
    when(i > 0, [&] { at -= 1; });
    y[at] = cast<int>(i);
  });
  refused([](In<int> list, Mut<int> y) {
    parallel_for(list.size(), [&](Index i) { y[list[i]] = cast<int>(i); });
  }).mentions({"through"});
  refused([](In<int> shift, Mut<int> y) {
    parallel_for(shift.size(), [&](Index i) { y[i + shift[i]] = cast<int>(i); });
  });
  refused([](Mut<int, 0> y) { parallel_for(9, [&](Index) { y() += 1; }); });
}

TEST_CASE("every index of a loop must pin an axis of its own") {
  refused([](Mut<int, 2> m) { parallel_for(m.shape(), [&](Index i, Index j) { m(i, 0) = cast<int>(j); }); });
  refused([](Mut<int, 2> m) { parallel_for(m.shape(), [&](Index i, Index j) { m(i, i) = cast<int>(j); }); });
  refused(
      [](Mut<int, 2> m) { parallel_for(m.shape(), [&](Index i, Index j) { m(i + j, 0) = cast<int>(j); }); });
  refused([](Mut<int, 2> m) { parallel_for(m.shape(), [&](Index i, Index j) { m(i, j) = m(j, i); }); });
}

TEST_CASE("no other access may meet a write") {
  check_racy([](Mut<int> y, Index i) { y[i] = y[i + 1]; });
  check_racy([](Mut<int> y, Index i) { y[i] = y[0]; });
  check_racy([](Mut<int> y, Index i) { y[2 * i] = y[i]; });
  check_racy([](Mut<int> y, Index i) { y[2 * i] = y[2 * i + 2]; });
  check_racy([](Mut<int> y, Index i) { y[i] = y[y[i]]; });
  check_racy([](Mut<int> y, Index i) { y[i] = y.get_or(i - 1, 0); });
  check_racy([](Mut<int> y, Index i) { y[i] = In<int>(y)[i + 1]; });
  check_racy([](Mut<int> y, Index i) { when(y[i + 1] > 0, [&] { y[i] = 1; }); });
  check_racy([](Mut<int> y, Index i) {
    y[i] = 1;
    y[i + 1] = 2;
  });
  check_racy([](Mut<int> y, Index i) {
    y[i] = 1;
    require(y[i + 1] > 0, "a read after the write counts too");
  });
}

TEST_CASE("a view cannot hide a race") {
  check_racy([](Mut<int> y, Index i) { y.slice(y.size() - 1 - i, y.size())[i] = cast<int>(i); });
  check_racy([](Mut<int> y, Index i) { y.chunks(i + 1)(i, 0) = cast<int>(i); });
  check_racy([](Mut<int> y, Index i) { y[i] = y.slice(1, y.size())[i]; });
  check_racy([](Mut<int> y, Index i) { y[i] = y.strided(2)[i]; });
  check_racy([](Mut<int> y, Index i) { y.chunks(2)(i, 0) = y.chunks(3)(i, 0); });
  refused([](Mut<int, 2> m) {
    parallel_for(m.shape(), [&](Index i, Index j) { m(i, j) = m.transpose()(i, j); });
  });
  refused([](Mut<int> y) { parallel_for(y.size(), [&](Index i) { y.through(In<int>(y))[i] = 1; }); });
}

TEST_CASE("an atomic buffer allows nothing else") {
  check_racy([](Mut<int> y, Index i) { atomic_add(y[0], y[i]); });
  check_racy([](Mut<int> y, Index i) {
    y[i] = 0;
    atomic_add(y[0], 1);
  });
}

TEST_CASE("any non-zero multiple of the index is a pin") {
  check_safe([](Mut<int> y, Index i) { y[y.size() - 1 - i] = 0; }, {0, 1, 2, 3, 4, 5, 6, 7, 8, 0, 0, 0});
  check_safe([](Mut<int> y, Index i) { y[(i + 1) * 3] *= -1; }, {0, 1, 2, -3, 4, 5, -6, 7, 8, -9, 10, 11});
  check_safe([](Mut<int> y, Index i) { y[i + i] += y[2 * i]; }, {0, 1, 4, 3, 8, 5, 6, 7, 8, 9, 10, 11});
}

TEST_CASE("accesses whose ranges or remainders differ cannot meet") {
  check_safe([](Mut<int> y, Index i) { y[i] = y[i + y.size() / 4]; }, {3, 4, 5, 3, 4, 5, 6, 7, 8, 9, 10, 11});
  check_safe([](Mut<int> y, Index i) { y[i + 1] = y[0]; }, {0, 0, 0, 0, 4, 5, 6, 7, 8, 9, 10, 11});
  check_safe([](Mut<int> y, Index i) { y[2 * i] = y[4 * i + 1]; }, {1, 1, 5, 3, 9, 5, 6, 7, 8, 9, 10, 11});
}

TEST_CASE("a load that is never used is no access") {
  check_safe(
      [](Mut<int> y, Index i) {
        static_cast<void>(y[i + 1] + y[1000]);
        y[i] = 7;
      },
      {7, 7, 7, 3, 4, 5, 6, 7, 8, 9, 10, 11});
}

TEST_CASE("the other axes of an owned row are free") {
  auto rows = buffer_of({1, 1, 2, 0, 0, 1});
  run(
      [](Mut<int> y) {
        const auto m = y.reshape(2, 3);
        parallel_for(2, [&](Index i) { m(i, m(i, 2)) += 10 + m(i, 0); });
      },
      rows);
  check_equal(rows, {1, 1, 13, 0, 10, 1});
}

TEST_CASE("a loop of one item needs no pin") {
  auto values = counting(3);
  run([](Mut<int> y) { parallel_for(1, [&](Index) { y[0] = y[1] + y[2]; }); }, values);
  check_equal(values, {3, 1, 2});
}

TEST_CASE("a buffer may be in another state in each loop") {
  Buffer<int> first(1000), second(999);
  run(
      [](Mut<int> y, Mut<int> z) {
        parallel_for(z.size(), [&](Index i) { y[i] = 1; });
        parallel_for(z.size(), [&](Index i) { z[i] = y[i + 1]; });
        parallel_for(z.size(), [&](Index i) { atomic_add(y[i / 2], z[i]); });
      },
      first, second);
  check_each(second, [](int i) { return i < 998; });
  check_each(first, [](int i) { return i < 499 ? 3 : i < 999; });
}

TEST_CASE("unchecked waives the rule for its own buffer only") {
  auto values = counting(4);
  run([](In<int> list,
         Mut<int> y) { parallel_for(list.size(), [&](Index i) { unchecked(y)[list[i]] = -1; }); },
      buffer_of({3, 1}), values);
  check_equal(values, {0, -1, 2, -1});
  refused([](Mut<int> y, Mut<int> z) {
    parallel_for(9, [&](Index i) {
      unchecked(y)[i / 2] = 1;
      z[i / 2] = cast<int>(i);
    });
  }).mentions({"\"arg1\""});
}

TEST_CASE("the interpreter finds the races that unchecked lets through" * doctest::skip(!on_check())) {
  for (const Statement& statement :
       std::vector<Statement>{[](Mut<int> y, Index i) { unchecked(y)[i / 2] = cast<int>(i); },
                              [](Mut<int> y, Index i) { unchecked(y)[i] = unchecked(y)[i + 1]; },
                              [](Mut<int> y, Index i) { unchecked(y)[i + 1] = unchecked(y)[i]; },
                              [](Mut<int> y, Index i) { atomic_add(unchecked(y)[1], unchecked(y)[i]); }}) {
    fails<BorrowError>(loop_of(statement), Buffer<int>(12)).mentions({"race", "\"y\""});
  }
  CHECK_NOTHROW(device().sync());
}

TEST_CASE("many writes under a scalar extent are accepted, unless they can meet by wrapping around") {
  const auto writes = [](int count, const std::function<Index(const Index&, const Index&, int)>& subscript) {
    return Kernel("writes", [&](Index n, Mut<int> y) {
      parallel_for(n, [&](Index i) {
        for (int c = 0; c < count; ++c) {
          const Index k = subscript(n, i, c);
          when(y.contains(k), [&] { y[k] = c; });
        }
      });
    });
  };
  auto y = counting(6);
  device().launch(writes(3, [](const Index&, const Index& i, int c) { return 3 * i + c; }), 2, y);
  check_equal(y, std::vector{0, 1, 2, 0, 1, 2});
  device().launch(writes(3, [](const Index& n, const Index& i, int c) { return i + c * n; }), 2, y);
  check_equal(y, std::vector{0, 0, 1, 1, 2, 2});

  // With n = 2^34, item 0's second subscript wraps around to item 1's first.
  const auto wrapping = [](const Index& n, const Index& i, int c) { return i + c * (n * (1 << 30) + 1); };
  CHECK_THROWS_AS(device().launch(writes(3, wrapping), std::int64_t{1} << 34, y), BorrowError);
}

TEST_CASE("a write in an inner loop must keep apart both the inner items and the outer ones") {
  const auto nested = [](const auto& body) {
    return refused([&](Mut<int, 2> m) {
      parallel_for(m.extent(0), [&](Index i) { parallel_for(m.extent(1), [&](Index j) { body(m, i, j); }); });
    });
  };
  nested([](auto m, Index i, Index) { m(i, 0) += 1; }).mentions({"item j writes arg0(i, 0)", "pins j"});
  nested([](auto m, Index i, Index j) {
    m(0, j) = cast<int>(i);
  }).mentions({"item i writes arg0(0, j)", "pins i"});
  nested([](auto m, Index i, Index j) { m(i, j) = m(i, j + 1); }).mentions({"item j reads  arg0(i, j + 1)"});
  nested([](auto m, Index i, Index j) { m(i, j) = m(i + 1, j); }).mentions({"item i reads  arg0(i + 1, j)"});
  refused([](Mut<int, 2> m) {
    parallel_for(m.extent(0), [&](Index i) {
      m(i, 0) = 0;
      parallel_for(m.extent(1), [&](Index) { atomic_add(m(i, 0), 1); });
    });
  }).mentions({"atomically"});
  refused([] {
    parallel_groups(2, 8, [](Group group, Index) {
      PerItem<int> own;
      group.each([&](Index) { parallel_for(4, [&](Index) { own += 1; }); });
    });
  }).mentions({"PerItem", "pins k"});
}

TEST_CASE("a launch tests the items of an inner loop, and the interpreter watches them") {
  const Kernel shift("shift", [](Index by, Mut<int, 2> m) {
    parallel_for(m.extent(0), [&](Index i) { parallel_for(4, [&](Index j) { m(i, j) = m(i, j + by); }); });
  });
  auto m = counting<int, 2>({2, 8});
  fails<BorrowError>(shift, 3, m).mentions({"item j", "overlap"});
  device().launch(shift, 4, m);
  check_each(m, [](int at) { return at | 4; });

  const Kernel scatter("scatter", [](In<int> list, Mut<int, 2> out) {
    const auto listed = out.through(list);
    parallel_for(1, [&](Index) { parallel_for(list.size(), [&](Index j) { listed(j, 0) = 1; }); });
  });
  fails<BorrowError>(scatter, buffer_of({1, 1}), m).mentions({"duplicate"});

  if (!on_check()) return;
  const Kernel waived("waived", [](Mut<int, 2> out) {
    parallel_for(2, [&](Index i) { parallel_for(3, [&](Index) { unchecked(out)(i, 0) = 1; }); });
  });
  fails<BorrowError>(waived, m).mentions({"item 0 writes element 0", "item 1 writes element 0"});
}
