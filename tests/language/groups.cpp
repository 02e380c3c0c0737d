#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE("the tiled matrix product") {
  const Kernel product("product", [](Const<int> size, In<float, 2> a, In<float, 2> b, Mut<float, 2> c) {
    const auto tiles = c.tiles(size, size);
    parallel_groups({tiles.extent(0), tiles.extent(1)}, {size, size}, [&](Group group, Index gy, Index gx) {
      Shared<float, 2> as(size, size), bs(size, size);
      PerItem<float> sum(0);
      serial_for(ceil_div(a.extent(1), size), [&](Index k) {
        group.each([&](Index y, Index x) {
          as(y, x) = a.get_or({gy * size + y, k * size + x}, 0);
          bs(y, x) = b.get_or({k * size + y, gx * size + x}, 0);
        });
        group.each([&](Index y, Index x) { serial_for(size, [&](Index j) { sum += as(y, j) * bs(j, x); }); });
      });
      group.each(
          [&](Index y, Index x) { when(tiles.contains(gy, gx, y, x), [&] { tiles(gy, gx, y, x) = sum; }); });
    });
  });
  for (const int size : {3, 16, 32}) {
    Buffer<float, 2> c({19, 35});
    device().launch(product, size, filled<float, 2>({19, 21}, noise), filled<float, 2>({21, 35}, noise), c);
    check_each(c, [](int i) {
      int sum = 0;
      for (int k = 0; k < 21; ++k) sum += noise(i / 35 * 21 + k) * noise(k * 35 + i % 35);
      return sum;
    });
  }
}

TEST_CASE("a phase may be larger or smaller than its group, or of another rank") {
  Buffer<int, 2> out({5, 20});
  run(
      [](In<int> x, Mut<int, 2> y) {
        parallel_groups(y.extent(0), 20, [&](Group group, Index g) {
          Shared<int, 2> tile(7, 9);
          group.each(tile.shape(), [&](Index i, Index j) { tile(i, j) = x[g + i * 9 + j]; });
          group.each(Range(1, 7, 2), [&](Index i) { tile(i, 0) = -1; });
          group.each(1, [&](Index) { tile(6, 8) = 1000; });
          group.each(0, [&](Index i) { tile(i, 0) = 5; });
          group.each([&](Index t) { y(g, t) = tile.reshape(-1)[3 * t] + tile(6, 8); });
          group.each(g, [&](Index t) { y(g, t) = 0; });
        });
      },
      counting(70), out);
  check_each(out, [](int i) {
    const int g = i / 20, t = i % 20;
    return t < g ? 0 : 1000 + (t % 6 == 3 ? -1 : g + 3 * t);
  });
}

TEST_CASE("Shared and PerItem start afresh in each group and each round") {
  Buffer<int, 3> out({300, 2, 3});
  run(
      [](Mut<int, 3> y) {
        parallel_groups(y.extent(0), {2, 3}, [&](Group group, Index g) {
          PerItem<int> total(cast<int>(g));
          serial_for(3, [&](Index) {
            Shared<int, 2> cells(2, 3);
            PerItem<int> mine;
            group.each([&](Index i, Index j) {
              cells(i, j) += cast<int>(3 * i + j);
              mine += 100;
            });
            group.each([&](Index i, Index j) { total += cells(1 - i, 2 - j) + mine; });
          });
          group.each([&](Index i, Index j) { y(g, i, j) = total; });
        });
      },
      out);
  check_each(out, [](int i) { return i / 6 + 3 * (105 - i % 6); });
}

TEST_CASE_TEMPLATE("a reducer in a group reduces over a phase", T, int16_t, int64_t, float, double) {
  const Kernel rows("rows", [](Const<int> size, In<T, 2> x, Mut<T, 2> y) {
    parallel_groups(x.extent(0), size, [&](Group group, Index g) {
      Sum<T> sum;
      MaxLoc<T> greatest;
      Min<T> least;
      group.each(x.extent(1), [&](Index t) {
        sum += x(g, t);
        greatest.add(x(g, t), t);
      });
      group.each([&](Index t) { least.add(greatest.value() - cast<T>(t)); });
      group.each(1, [&](Index) {
        y(g, 0) = sum.value();
        y(g, 1) = cast<T>(greatest.index());
        y(g, 2) = least.value();
      });
    });
  });
  for (const int size : {5, 48, 1024}) {
    CAPTURE(size);
    Buffer<T, 2> y({4, 3});
    device().launch(rows, size, filled<T, 2>({4, 150}, noise), y);
    check_each(y, [&](int i) {
      const auto row = tabulate<int>(150, [&](int t) { return noise(i / 3 * 150 + t); });
      const auto top = std::ranges::max_element(row);
      return i % 3 == 0   ? std::accumulate(row.begin(), row.end(), 0)
             : i % 3 == 1 ? top - row.begin()
                          : *top - size + 1;
    });
  }
}

TEST_CASE("a tree reduction in shared memory feeds a reducer of the whole kernel") {
  Buffer<int, 0> out;
  run(
      [](In<int> x, Mut<int, 0> y) {
        Sum<int> total;
        parallel_groups(ceil_div(x.size(), 64), 64, [&](Group group, Index g) {
          Shared<int> part(64);
          group.each([&](Index t) { part[t] = x.get_or(64 * g + t, 0); });
          Var<int64_t> width = 32;
          while_loop([&] { return width > 0; },
                     [&] {
                       group.each(width, [&](Index t) { part[t] += part[t + width]; });
                       width /= 2;
                     });
          group.each(1, [&](Index) { total += part[0]; });
        });
        y() = total.value();
      },
      counting(1000), out);
  CHECK(out.read()() == 499500);
}

TEST_CASE("code between phases may read, and branch on what it reads") {
  auto values = counting<int, 2>({6, 40});
  run(
      [](Mut<int, 2> y) {
        parallel_groups(y.extent(0), 40, [&](Group group, Index g) {
          const Val<int> last = y(g, 39);
          when(last % 80 == 39, [&] { group.each([&](Index t) { y(g, t) -= last; }); }).otherwise([&] {
            group.each([&](Index t) { y(g, t) = last + 1; });
          });
        });
      },
      values);
  check_each(values, [](int i) { return i / 40 % 2 == 0 ? i % 40 - 39 : (i / 40 + 1) * 40; });
}

TEST_CASE("atomics work on shared memory and across groups") {
  Buffer<int> histogram(8);
  run(
      [](In<int> x, Mut<int> bins) {
        const auto blocks = x.chunks(96);
        parallel_groups(blocks.extent(0), 32, [&](Group group, Index g) {
          Shared<int> counts(8);
          group.each(blocks[g].size(), [&](Index t) { atomic_add(counts[blocks(g, t) % 8], 1); });
          group.each(8, [&](Index t) { atomic_add(bins[t], counts[t]); });
        });
      },
      counting(1003), histogram);
  check_equal(histogram, {126, 126, 126, 125, 125, 125, 125, 125});
}

TEST_CASE("shared memory may pass 48 KB") {
  constexpr int length = 8000;
  auto values = counting<double, 2>({3, length});
  run(
      [&](Mut<double, 2> y) {
        parallel_groups(y.extent(0), 128, [&](Group group, Index g) {
          Shared<uint8_t> misaligner(3);
          Shared<double> row(length);
          group.each(3, [&](Index t) { misaligner[t] = 1; });
          group.each(length, [&](Index t) { row[t] = y(g, t); });
          group.each(length,
                     [&](Index t) { y(g, t) = row[length - 1 - t] * cast<double>(misaligner[t % 3]); });
        });
      },
      values);
  check_each(values, [](int i) { return i / length * length + length - 1 - i % length; });
}
