#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE("a parallel loop visits each index once, whatever its shape") {
  const Kernel visit("visit", [](Mut<int64_t, 3> y) {
    parallel_for(y.shape(), [&](Index i, Index j, Index k) {
      y(i, j, k) += (i * y.extent(1) + j) * y.extent(2) + k + 1;
    });
  });
  for (const Shape<3>& shape : std::vector<Shape<3>>{
           {3, 5, 7}, {1, 1, 1}, {0, 5, 2}, {5, 2, 0}, {1, 1, 70000}, {1, 70000, 1}, {70000, 1, 1}}) {
    INFO(shape[0], " x ", shape[1], " x ", shape[2]);
    Buffer<int64_t, 3> y(shape);
    device().launch(visit, y);
    check_each(y, [](int i) { return i + 1; });
  }
}

TEST_CASE("empty and lopsided loops of one and two axes") {
  const Kernel count("count", [](Index rows, Index columns, Mut<int64_t> y) {
    Sum<int64_t> line, plane;
    parallel_for(rows, [&](Index) { line += 1; });
    parallel_for({rows, columns}, [&](Index i, Index j) { plane += i * columns + j + 1; });
    y[0] = line.value();
    y[1] = plane.value();
  });
  const auto counted = [&](int rows, int columns) {
    auto y = buffer_of<int64_t>({9, 9});
    device().launch(count, rows, columns, y);
    return y;
  };
  check_equal(counted(0, 5), {0, 0});
  check_equal(counted(5, 0), {5, 0});
  check_equal(counted(-2, -3), {0, 0});
  check_equal(counted(1, 70000), {1, 2'450'035'000});
  check_equal(counted(70000, 1), {70000, 2'450'035'000});
}

TEST_CASE("a loop may have five axes") {
  Buffer<int, 5> y({2, 3, 2, 3, 4});
  run(
      [](Mut<int, 5> out) {
        parallel_for(out.shape(), [&](Index a, Index b, Index c, Index d, Index e) {
          out(a, b, c, d, e) = cast<int>((((a * 3 + b) * 2 + c) * 3 + d) * 4 + e);
        });
      },
      y);
  check_each(y, std::identity());
}

TEST_CASE("ranges have a begin, an end and a step") {
  const Kernel mark("mark", [](Index begin, Index end, Index step, Mut<int> y) {
    parallel_for(Range(begin, end, step), [&](Index i) { y[i] += 1; });
    serial_for(Range(begin, end, step), [&](Index i) { y[i] += 10; });
    parallel_for(Range(end - 1, begin - 1, -2), [&](Index i) { y[i] += 100; });
  });
  for (const auto& range : std::vector<std::array<int, 3>>{
           {0, 20, 1}, {3, 17, 4}, {2, 18, 4}, {5, 5, 2}, {9, 2, 3}, {4, 6, 50}}) {
    const int begin = range[0], end = range[1], step = range[2];
    Buffer<int> y(20);
    device().launch(mark, begin, end, step, y);
    check_each(y, [&](int i) {
      return i < begin || i >= end ? 0 : 11 * ((i - begin) % step == 0) + 100 * ((end - 1 - i) % 2 == 0);
    });
  }
}

TEST_CASE("a serial loop runs in order, and reads its bounds once") {
  Buffer<int64_t> y(3);
  run(
      [](Index n, Mut<int64_t> out) {
        serial_for(Range(1, n), [&](Index i) { out[0] = out[0] * 10 + i; });
        serial_for(Range(n, -3, -3), [&](Index i) { out[1] = out[1] * 10 + i; });
        Var<int64_t> end = n;
        serial_for(end, [&](Index) { ++end; });
        out[2] = end;
      },
      5, y);
  check_equal(y, {1234, 519, 10});
}

TEST_CASE("a range that ends near the largest index does not wrap") {
  Buffer<int> rounds(1);
  run([](Index end, Mut<int> y) { serial_for(Range(end - 10, end, 4), [&](Index) { ++y[0]; }); },
      std::numeric_limits<int64_t>::max(), rounds);
  check_equal(rounds, {3});
}

TEST_CASE("branches nest") {
  auto y = counting(100);
  run(
      [](Mut<int> v) {
        parallel_for(v.size(), [&](Index i) {
          when(v[i] % 2 == 0, [&] {
            when(i < 50, [&] { v[i] = 1; }).otherwise([&] { v[i] = 3; });
          }).otherwise([&] { v[i] = select(i % 3 == 0, 4, 6); });
        });
      },
      y);
  check_each(y, [](int i) { return i % 2 == 0 ? (i < 50 ? 1 : 3) : (i % 3 == 0 ? 4 : 6); });
}

TEST_CASE("items leave a while loop at different times") {
  Buffer<int> steps(200);
  run(
      [](Mut<int> y) {
        parallel_for(y.size(), [&](Index i) {
          Var n = i + 1;
          while_loop([&] { return n != 1; },
                     [&] {
                       n = select(n % 2 == 0, n / 2, 3 * n + 1);
                       ++y[i];
                     });
        });
      },
      steps);
  check_each(steps, [](int i) {
    int count = 0;
    for (int n = i + 1; n != 1; n = n % 2 == 0 ? n / 2 : 3 * n + 1) ++count;
    return count;
  });
}

TEST_CASE("break and continue act on the innermost loop") {
  Buffer<int64_t> sums(40);
  run(
      [](Mut<int64_t> y) {
        parallel_for(y.size(), [&](Index i) {
          serial_for(6, [&](Index j) {
            when(j == i % 6, [] { continue_loop(); });
            Var<int64_t> k;
            while_loop([] { return true; },
                       [&] {
                         when(++k > j, [] { break_loop(); });
                         when(k == 2, [] { continue_loop(); });
                         y[i] += k;
                       });
            when(y[i] > i, [] { break_loop(); });
          });
        });
      },
      sums);
  check_each(sums, [](int i) {
    int sum = 0;
    for (int j = 0; j < 6 && sum <= i; ++j) {
      for (int k = 1; k <= j && j != i % 6; ++k) sum += k == 2 ? 0 : k;
    }
    return sum;
  });
}

TEST_CASE("loops run in order, and code between them runs once") {
  Buffer<int> a(500), b(500);
  Buffer<int, 0> calls;
  run(
      [](Mut<int> x, Mut<int> y, Mut<int, 0> count) {
        count() += 1;
        parallel_for(x.size(), [&](Index i) { x[i] = cast<int>(i) + count(); });
        count() += 1;
        x[0] = x[499];
        parallel_for(x.size(), [&](Index i) { y[i] = x[499 - i] * count(); });
      },
      a, b, calls);
  CHECK(calls.read()() == 2);
  check_each(b, [](int i) { return i == 499 ? 1000 : 2 * (500 - i); });
}

TEST_CASE("a parallel loop inside a serial loop sees the round before") {
  auto a = counting(300);
  Buffer<int> b(300);
  run(
      [](Index rounds, Mut<int> x, Mut<int> y) {
        Var<int> added;
        serial_for(rounds, [&](Index round) {
          when(round == 1, [] { continue_loop(); });
          when(round == 5, [] { break_loop(); });
          added += 1;
          parallel_for(x.size(), [&](Index i) { y[i] = x[(i + 1) % x.size()]; });
          parallel_for(x.size(), [&](Index i) { x[i] = y[i] + added; });
        });
      },
      9, a, b);
  check_each(a, [](int i) { return (i + 4) % 300 + 10; });
}

TEST_CASE("device data can decide how often a parallel loop runs") {
  auto values = counting(1000);
  Buffer<int, 0> rounds;
  run(
      [](Mut<int> y, Mut<int, 0> count) {
        Var<int> largest = 1000;
        while_loop([&] { return largest > 10; },
                   [&] {
                     Max<int> next;
                     parallel_for(y.size(), [&](Index i) {
                       y[i] /= 2;
                       next.add(y[i]);
                     });
                     largest = next.value();
                     ++count();
                   });
      },
      values, rounds);
  CHECK(rounds.read()() == 7);
  check_each(values, [](int i) { return i / 128; });
}

TEST_CASE("scalars and device data can choose between parallel loops") {
  const Kernel choose("choose", [](Val<bool> enabled, In<int, 0> flag, Mut<int> y) {
    when(enabled, [&] {
      when(flag() > 0, [&] { parallel_for(y.size(), [&](Index i) { y[i] += 1; }); }).otherwise([&] {
        parallel_for(2, [&](Index i) { y[i] += 10; });
      });
    });
  });
  Buffer<int, 0> flag;
  Buffer<int> y(3);
  device().launch(choose, false, flag, y);
  device().launch(choose, true, flag, y);
  flag.write()() = 1;
  device().launch(choose, true, flag, y);
  check_equal(y, {11, 11, 1});
}
