// Ranges whose step is not a host number, and ranges near the ends of int64.
#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

struct Case {
  int64_t begin, end, step;
  std::vector<int64_t> indices;
};

const std::vector<Case> cases{
    {9, -1, -4, {9, 5, 1}},
    {0, 9, 4, {0, 4, 8}},
    {0, 9, -4, {}},
    {9, 0, 4, {}},
    {INT64_MAX, INT64_MIN, INT64_MIN, {INT64_MAX, -1}},
    {INT64_MIN, INT64_MAX, INT64_MAX, {INT64_MIN, -1, INT64_MAX - 1}},
    {INT64_MIN + 5, INT64_MIN, -3, {INT64_MIN + 5, INT64_MIN + 2}},
    {INT64_MAX - 5, INT64_MAX, 3, {INT64_MAX - 5, INT64_MAX - 2}},
};

/// The indices, followed by as many 7s as make four.
std::vector<int64_t> padded(std::vector<int64_t> indices) {
  indices.resize(4, 7);
  return indices;
}

}  // namespace

TEST_CASE_TEMPLATE("a serial loop counts in the direction of its step", Step, Index, Const<int64_t>) {
  const Kernel in_item("in_item", [](Index begin, Index end, Step step, Mut<int64_t, 2> seen) {
    parallel_for(1, [&](Index i) {
      Var<int64_t> count;
      serial_for(Range(begin, end, step), [&](Index k) { seen(i, count++) = k; });
    });
  });
  const Kernel on_host("on_host", [](Index begin, Index end, Step step, Mut<int64_t, 2> seen) {
    Var<int64_t> count;
    serial_for(Range(begin, end, step), [&](Index k) {
      parallel_for(1, [&](Index i) { seen(i, count) = k; });
      ++count;
    });
  });
  for (const auto& [begin, end, step, indices] : cases) {
    for (const Kernel& kernel : {in_item, on_host}) {
      auto seen = filled<int64_t, 2>({1, 4}, [](int) { return 7; });
      device().launch(kernel, begin, end, step, seen);
      check_equal(seen, padded(indices));
    }
  }
}

TEST_CASE("items may differ in the direction of their loops") {
  Buffer<int64_t> sums(3);
  run(
      [](In<int> step, Mut<int64_t> y) {
        parallel_for(y.size(), [&](Index i) {
          serial_for(Range(5, 2 * step[i] + 5, step[i]), [&](Index k) { y[i] += k; });
        });
      },
      buffer_of({2, -3, 1}), sums);
  check_equal(sums, {5 + 7, 5 + 2, 5 + 6});
}

TEST_CASE("parallel loops and phases take a negative traced step") {
  const Kernel marks("marks", [](Index begin, Index end, Index step, Mut<int> y, Mut<int, 2> z) {
    parallel_for(Range(begin, end, step), [&](Index i) { y[i] += 1; });
    parallel_groups(1, 2, [&](Group group, Index g) {
      group.each(Range(begin, end, step), [&](Index i) { z(g, i) += 1; });
    });
  });
  Buffer<int> y(7);
  Buffer<int, 2> z({1, 7});
  device().launch(marks, 6, -1, -3, y, z);
  device().launch(marks, 1, 7, 2, y, z);
  check_equal(y, {1, 1, 0, 2, 0, 1, 1});
  check_equal(z, {1, 1, 0, 2, 0, 1, 1});
  fails(marks, 7, 0, -1, y, z).mentions({"index 7"});
}

TEST_CASE("a loop that spans 2^63 or more runs until it breaks") {
  Buffer<int> rounds(3);
  run(
      [](Mut<int> y) {
        parallel_for(y.size(), [&](Index i) {
          serial_for(Range(i - 2, INT64_MAX), [&](Index k) {
            when(k >= 3, [&] { break_loop(); });
            y[i] += 1;
          });
        });
      },
      rounds);
  check_equal(rounds, {5, 4, 3});
}

TEST_CASE_TEMPLATE("a view with a traced step is the view with that host step", Step, Index, Const<int64_t>) {
  const auto copy = [](const In<int>& view, const Mut<int>& y) {
    y[0] = cast<int>(view.size());
    serial_for(view.size(), [&](Index i) { y[i + 1] = view[i]; });
  };
  const auto body = [&](const In<int>& x, const auto& step, const Mut<int, 2>& y) {
    copy(x.strided(step), y[0]);
    copy(x.slice({Range(5, 1, step)}), y[1]);
    copy(x.slice({Range(1, 20, step)}), y[2]);
    copy(x.slice({Range(20, -1, step)}), y[3]);
    copy(x.slice({Range(2, x.size(), step)}), y[4]);
    copy(x.chunks(5)[1].strided(step), y[5]);
  };
  const Kernel traced("traced", [&](In<int> x, Step step, Mut<int, 2> y) { body(x, step, y); });
  const auto x = counting(7);
  for (const int step : {-3, -1, 2}) {
    Buffer<int, 2> expected({6, 8}), actual({6, 8});
    run([&](In<int> in, Mut<int, 2> y) { body(in, step, y); }, x, expected);
    device().launch(traced, x, step, actual);
    check_equal(actual, expected.to_vector());
    if (step == -3) check_equal(actual.slice(0, 1), {3, 6, 3, 0, 0, 0, 0, 0});
  }
}

TEST_CASE("a window that starts before its buffer may run to INT64_MAX") {
  Buffer<int64_t> sizes(2);
  run([](Mut<int64_t> y) { parallel_for(2, [&](Index i) { y[i] = y.slice(i - 1, INT64_MAX).size(); }); },
      sizes);
  check_equal(sizes, {3, 2});
}
