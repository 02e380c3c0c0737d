#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE("a named element holds the value it had") {
  auto pairs = counting<int, 2>({50, 2});
  run(
      [](Mut<int, 2> a) {
        parallel_for(a.extent(0), [&](Index i) {
          auto t = a(i, 0);
          a(i, 0) = a(i, 1);
          a(i, 1) = t;
        });
      },
      pairs);
  check_each(pairs, [](int i) { return i ^ 1; });
}

TEST_CASE("a guard does not move a load past a store") {
  auto old = counting(50);
  Buffer<int> chosen(50);
  run(
      [](Mut<int> y, Mut<int> z) {
        parallel_for(y.size(), [&](Index i) {
          auto t = y[i];
          y[i] = 0;
          z[i] = select(i % 2 == 1, t, 0);
        });
      },
      old, chosen);
  check_each(chosen, [](int i) { return i % 2 * i; });
}

TEST_CASE("variables and private arrays are zero in every round") {
  Buffer<int> sums(70);
  run(
      [](Mut<int> y) {
        parallel_for(y.size(), [&](Index i) {
          serial_for(4, [&](Index k) {
            Var<int> v;
            Local<int> scratch(3);
            v += 1;
            scratch[(i + k) % 3] += 10;
            y[i] += v + scratch[0] + scratch[1] + scratch[2];
          });
        });
      },
      sums);
  check_each(sums, [](int) { return 44; });
}

TEST_CASE("copying a variable or a private array copies its values") {
  Buffer<int> out(6);
  run(
      [](Val<int> five, Mut<int> y) {
        Var<int> a = five;
        Var<int> b = a;
        const Val<int> before = a;
        a += 1;
        Var<int> c;
        c = a;
        a += 1;
        y[0] = before;
        y[1] = b;
        y[2] = c;
        Local<int> first(2), third(2);
        first[1] = five;
        Local<int> second = first;
        first[1] += 1;
        third = first;
        first[1] += 1;
        y[3] = second[1];
        y[4] = third[1];
        y[5] = first[1];
      },
      5, out);
  check_equal(out, {5, 5, 6, 5, 6, 7});
}

TEST_CASE("a private array may have Const extents, several axes and views") {
  const Kernel transposed("transposed", [](Const<int> n, Mut<int, 2> y) {
    parallel_for(y.extent(0), [&](Index i) {
      Local<int, 2> m(n, 2);
      serial_for(m.size(), [&](Index k) { m.reshape(-1)[k] = y(i, k); });
      serial_for(m.size(), [&](Index k) { y(i, k) = m.transpose()(k / n, k % n); });
    });
  });
  for (const int n : {3, 20}) {
    auto y = counting<int, 2>({9, 2 * n});
    device().launch(transposed, n, y);
    check_each(y, [&](int i) { return i - i % (2 * n) + i % n * 2 + i / n % 2; });
  }
}

TEST_CASE("loops can read the variables and private arrays of the code around them") {
  Buffer<int> out(100);
  run(
      [](In<int> x, Mut<int> y) {
        Var<int> total;
        Local<int> table(4);
        serial_for(4, [&](Index k) {
          total += x[k];
          table[k] = total;
        });
        parallel_for(y.size(), [&](Index i) { y[i] = table[i % 4] + total; });
      },
      counting(4), out);
  check_each(out, [](int i) { return i % 4 * (i % 4 + 1) / 2 + 6; });
}

TEST_CASE("familiar spellings are not ambiguous") {
  const std::size_t rows = 2;
  const int columns = 3;
  const Buffer<double, 2> matrix({rows, columns});
  Buffer<int64_t> out({columns});
  run(
      [](Index n, Mut<int64_t> y) {
        using std::abs, std::clamp, std::max, std::min;
        parallel_for({n},
                     [&](Index i) { y[i] = min(i, n) + max(i, 1) + abs(-i) + clamp(n, i, i) + min(1, 2); });
      },
      columns, out);
  CHECK(matrix.size() == 6);
  check_equal(out, {2, 5, 9});
}
