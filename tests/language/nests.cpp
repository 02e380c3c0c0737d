// Parallel loops inside parallel loops.
#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE("an inner loop ends before the next statement, which sees its totals and its writes") {
  const Kernel normalize("normalize", [](In<int, 2> x, Mut<int, 2> y, Mut<int, 2> z) {
    const Index n = x.extent(1);
    parallel_for(x.extent(0), [&](Index r) {
      Max<int> top;
      parallel_for(n, [&](Index k) { top.add(x(r, k)); });
      Sum<int> total;
      parallel_for(n, [&](Index k) {
        y(r, k) = top.value() - x(r, k);
        total += y(r, k);
      });
      parallel_for(n, [&](Index k) { z(r, k) = y(r, n - 1 - k) + total.value(); });
    });
  });
  for (const auto& [rows, n] : {std::pair(3, 0), {1, 1}, {37, 5}, {3, 1031}}) {
    CAPTURE(n);
    const Shape<2> shape{static_cast<std::size_t>(rows), static_cast<std::size_t>(n)};
    const auto x = tabulate<int>(shape[0] * shape[1], noise);
    Buffer<int, 2> y(shape), z(shape);
    device().launch(normalize, Buffer<int, 2>(x, shape), y, z);
    check_each(z, [&, n = n](int at) {
      const auto row = x.begin() + at / n * n;
      const int top = *std::max_element(row, row + n);
      return top - row[n - 1 - at % n] + n * top - std::reduce(row, row + n);
    });
  }
}

TEST_CASE("inner loops have any depth and rank, and feed the reducers of every level") {
  Buffer<int, 4> y({3, 4, 3, 5});
  Buffer<float> sums(4);
  run(
      [](Mut<int, 4> cells, Mut<float> totals) {
        Sum<float> all;
        parallel_for(3, [&](Index i) {
          Sum<float> own;
          parallel_for({Range(3, -1, -1), Range(0, 3, 2)}, [&](Index j, Index k) {
            Sum<int> line;
            parallel_for(i + j - 1, [&](Index l) {
              cells(i, j, k, l) = cast<int>(l + 1);
              line += cells(i, j, k, l);
              all += 1;
            });
            own += cast<float>(line.value());
          });
          totals[i] = own.value();
        });
        totals[3] = all.value();
      },
      y, sums);
  check_each(y, [](int at) {
    const int i = at / 60, j = at / 15 % 4, k = at / 5 % 3, l = at % 5;
    return k != 1 && l < i + j - 1 ? l + 1 : 0;
  });
  check_equal(sums, {8, 20, 40, 38});
}

TEST_CASE("the extent of an inner loop may come from data") {
  const std::vector<int> offsets{0, 3, 3, 700, 701};
  const auto x = tabulate<double>(701, noise);
  Buffer<double> y(x);
  Buffer<int64_t, 2> places({4, 2});
  run(
      [](In<int> starts, Mut<double> values, Mut<int64_t, 2> found) {
        const auto rows = values.segments(starts);
        parallel_for(rows.extent(0), [&](Index r) {
          MinLoc<double> least;
          MaxLoc<double> greatest;
          parallel_for(rows[r].size(), [&](Index k) {
            least.add(rows(r, k), k);
            greatest.add(rows(r, k), k);
          });
          parallel_for(rows[r].size(), [&](Index k) { rows(r, k) -= least.value(); });
          found(r, 0) = least.index();
          found(r, 1) = greatest.index();
        });
      },
      Buffer<int>(offsets), y, places);

  std::vector<double> shifted;
  std::vector<int64_t> expected;
  for (std::size_t r = 0; r < 4; ++r) {
    const auto begin = x.begin() + offsets[r], end = x.begin() + offsets[r + 1];
    const auto least = std::min_element(begin, end), greatest = std::max_element(begin, end);
    for (const auto each : {least, greatest}) expected.push_back(begin == end ? -1 : each - begin);
    for (auto each = begin; each != end; ++each) shifted.push_back(*each - *least);
  }
  check_equal(y, shifted);
  check_equal(places, expected);
}

TEST_CASE("inner loops stand in serial loops and branches, and have variables of their own") {
  Buffer<int, 2> y({5, 3});
  run(
      [](Val<int> step, Mut<int, 2> out) {
        parallel_for(out.extent(0), [&](Index r) {
          Sum<int> running;
          Var<int> scale = 1;
          serial_for(3, [&](Index t) {
            when(r != 2, [&] {
              parallel_for(Range(0, 8, step), [&](Index k) {
                Local<int> pair(2);
                Var<int> term = scale;
                pair[k / 2 % 2] += 1;
                term *= pair[0] + 2 * pair[1];
                running += term;
              });
            });
            out(r, t) = running.value();
            scale *= 10;
          });
        });
      },
      2, y);
  check_each(y, [](int at) { return at / 3 == 2 ? 0 : std::array{6, 66, 666}[at % 3]; });
}

TEST_CASE("an item of a phase may hold an inner loop") {
  Buffer<int, 2> y({2, 6});
  run(
      [](Mut<int, 2> out) {
        parallel_groups(2, 6, [&](Group group, Index g) {
          Shared<int, 2> table(6, 7);
          PerItem<int> own(3);
          Sum<int> all;
          group.each([&](Index t) {
            Max<int> top;
            parallel_for(7, [&](Index k) {
              table(t, k) = cast<int>(g + t * k) + own;
              top.add(table(t, k));
              all += 1;
            });
            own = top.value();
          });
          group.each([&](Index t) { out(g, t) = 10000 * all.value() + 100 * own + table(5 - t, 1); });
        });
      },
      y);
  check_each(y, [](int at) {
    const int g = at / 6, t = at % 6;
    return 420000 + 100 * (g + 6 * t + 3) + g + 5 - t + 3;
  });
}

TEST_CASE("outer loops are fused around their inner loops") {
  const Kernel twice("twice", [](Mut<int, 2> a, Mut<int, 2> b) {
    const Index n = a.extent(1);
    parallel_for(a.extent(0), [&](Index r) { parallel_for(n, [&](Index k) { a(r, k) += 1; }); });
    parallel_for(a.extent(0), [&](Index r) { parallel_for(n, [&](Index k) { b(r, k) = a(r, n - 1 - k); }); });
  });
  Message{twice.explain()}.mentions(
      {"inner parallel loop at", "Region of item j holds arg0(i, j)", "can be fused"});
  auto a = counting<int, 2>({3, 50});
  Buffer<int, 2> b({3, 50});
  device().launch(twice, a, b);
  check_each(b, [](int at) { return at / 50 * 50 + 50 - at % 50; });
}

TEST_CASE("a reducer may be regrouped unless a loop both feeds and reads it") {
  const Kernel kernel("k", [](In<int> x, Mut<int> y) {
    Sum<int> total, running;
    Min<int> awaited;
    MaxLoc<int> top;
    serial_for(x.size(), [&](Index i) {
      total += x[i];
      top.add(x[i], i);
      serial_for(2, [&](Index) { running += x[i]; });
      y[i] = running.value();
    });
    while_loop([&] { return awaited.value() > 0; },
               [&] { parallel_for(x.size(), [&](Index i) { awaited.add(x[i]); }); });
    serial_for(2, [&](Index i) { y[i] += total.value() + top.value(); });
  });
  const std::string ir = kernel.ir();
  Message{ir}.mentions({"variable[sum]", "variable[max_loc, pair 1]", "variable[max_loc, index, pair 1]"});
  CHECK(occurrences(ir, "variable[") == 3);
}
