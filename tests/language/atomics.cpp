#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE_TEMPLATE("arithmetic atomics lose no update", T, int32_t, uint32_t, int64_t, uint64_t, float,
                   double) {
  const auto x = tabulate<T>(20000, noise);
  std::vector<T> expected(4 * 7, T{3});
  Buffer<T, 2> bins(expected, {4, 7});
  run(
      [](In<T> in, Mut<T, 2> y) {
        parallel_for(in.size(), [&](Index i) {
          atomic_add(y(0, i % 7), in[i]);
          atomic_sub(y(1, i % 7), in[i]);
          atomic_min(y(2, i % 7), in[i]);
          atomic_max(y(3, i % 7), in[i]);
        });
      },
      Buffer<T>(x), bins);
  for (std::size_t i = 0; i < x.size(); ++i) {
    T* column = &expected[i % 7];
    column[0] += x[i];
    column[7] -= x[i];
    column[14] = std::min(column[14], x[i]);
    column[21] = std::max(column[21], x[i]);
  }
  check_equal(bins, expected);
}

TEST_CASE_TEMPLATE("bitwise atomics and compare-exchange", T, int32_t, uint32_t, int64_t, uint64_t) {
  auto words = buffer_of<T>({0xffff, 0x10000, 0, 0});
  Buffer<int> winners(1001);
  run(
      [](Mut<T> y, Mut<int> won) {
        parallel_for(won.size(), [&](Index i) {
          const Val<T> bit = Val<T>(1) << i % 8;
          atomic_and(y[0], ~bit);
          atomic_or(y[1], bit);
          atomic_xor(y[2], bit);
          won[i] = cast<int>(atomic_compare_exchange(y[3], 0, cast<T>(i + 1)) == 0);
        });
      },
      words, winners);
  const T winner = words.read()[3];
  REQUIRE(winner != 0);
  check_equal(words, {0xff00, 0x100ff, 0xfe, winner});
  check_each(winners, [&](int i) { return std::cmp_equal(i + 1, winner); });
}

TEST_CASE_TEMPLATE("atomics return the old value", T, int32_t, uint64_t, float, double) {
  Buffer<T> cells(2), tickets(3000), taken(3001);
  run(
      [](Mut<T> cell, Mut<T> ticket, Mut<T> old) {
        parallel_for(ticket.size(), [&](Index i) {
          ticket[i] = atomic_add(cell[0], 1);
          old[i] = atomic_exchange(cell[1], cast<T>(i + 1));
        });
        old[ticket.size()] = cell[1];
      },
      cells, tickets, taken);
  for (const Buffer<T>* result : {&tickets, &taken}) {
    std::vector<T> values = result->to_vector();
    std::ranges::sort(values);
    check_equal(values, tabulate<T>(values.size(), std::identity()));
  }
}

TEST_CASE_TEMPLATE("an exchange whose old value is dropped leaves one item's value", T, int32_t, uint64_t,
                   float, double) {
  Buffer<T> cells(100);
  run([](Mut<T> y) { parallel_for(10000, [&](Index i) { atomic_exchange(y[i % 100], cast<T>(i + 100)); }); },
      cells);
  const std::vector<T> values = cells.to_vector();
  CHECK(std::ranges::min(values) >= 100);
  check_equal(tabulate<int>(100, [&](int i) { return static_cast<int>(values[i]) % 100; }),
              tabulate<int>(100, std::identity()));
}

TEST_CASE("atomic extremes ignore a NaN") {
  auto cells = buffer_of<float>({std::nanf(""), -5});
  run(
      [](In<float> x, Mut<float> y) {
        parallel_for(x.size(), [&](Index i) {
          atomic_min(y[0], x[i]);
          atomic_max(y[1], x[i]);
        });
      },
      buffer_of<float>({-1, std::nanf(""), -3}), cells);
  check_equal(cells, {-3, -1});
}

TEST_CASE("an atomic that is not reached does not happen") {
  Buffer<int, 0> count;
  run(
      [](Mut<int, 0> y) {
        parallel_for(1000, [&](Index i) { when(i % 4 == 0, [&] { atomic_add(y(), 1); }); });
      },
      count);
  CHECK(count.read()() == 250);
}
