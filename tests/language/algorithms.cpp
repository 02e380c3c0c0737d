// In-place algorithms that need the range and remainder parts of the Region rule.
#include <complex>

#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

TEST_CASE("LU factorisation in place") {
  constexpr std::size_t size = 23;
  auto expected = tabulate<double>(size * size, [](int i) { return noise(i) + (i % 24 == 0 ? 2000 : 0); });
  Buffer<double, 2> matrix(expected, {size, size});
  run(
      [](Mut<double, 2> a) {
        const Index n = a.extent(0);
        serial_for(n, [&](Index k) {
          parallel_for(Range(k + 1, n), [&](Index i) { a(i, k) /= a(k, k); });
          parallel_for({Range(k + 1, n), Range(k + 1, n)},
                       [&](Index i, Index j) { a(i, j) -= a(i, k) * a(k, j); });
        });
      },
      matrix);
  for (std::size_t k = 0; k < size; ++k) {
    for (std::size_t i = k + 1; i < size; ++i) {
      const double factor = expected[i * size + k] /= expected[k * size + k];
      for (std::size_t j = k + 1; j < size; ++j) expected[i * size + j] -= factor * expected[k * size + j];
    }
  }
  const auto result = matrix.read();
  for (std::size_t i = 0; i < expected.size(); ++i)
    CHECK(result[i] == doctest::Approx(expected[i]).epsilon(1e-12));
}

TEST_CASE("a tree reduction that folds the upper half onto the lower") {
  auto values = counting(1000);
  run(
      [](Mut<int> y) {
        Var<int64_t> count = y.size();
        while_loop([&] { return count > 1; },
                   [&] {
                     const Index lower = ceil_div(count, 2);
                     parallel_for(count - lower, [&](Index i) { y[i] += y[i + lower]; });
                     count = lower;
                   });
      },
      values);
  CHECK(values.read()[0] == 499500);
}

TEST_CASE("a tree reduction that doubles its stride") {
  auto values = counting(1000);
  run(
      [](Mut<int> y) {
        for (int gap = 1; gap < 1000; gap *= 2) {
          parallel_for(Range(0, y.size() - gap, 2 * gap), [&](Index i) { y[i] += y[i + gap]; });
        }
      },
      values);
  CHECK(values.read()[0] == 499500);
}

TEST_CASE("interleaved output") {
  Buffer<int> out(300);
  run(
      [](In<int> x, Mut<int> y) {
        parallel_for(x.size(), [&](Index i) {
          y[3 * i] = x[i];
          y[3 * i + 1] = -x[i];
          y[3 * i + 2] = y[3 * i] * y[3 * i + 1];
        });
      },
      counting(100), out);
  check_each(out, [](int i) { return i % 3 == 0 ? i / 3 : i % 3 == 1 ? -(i / 3) : -(i / 3) * (i / 3); });
}

TEST_CASE("red-black relaxation on a line") {
  auto expected = tabulate<int>(101, noise);
  Buffer<int> line(expected);
  run(
      [](Mut<int> u) {
        serial_for(6, [&](Index sweep) {
          parallel_for(Range(1 + sweep % 2, u.size() - 1, 2), [&](Index i) { u[i] = u[i - 1] + u[i + 1]; });
        });
      },
      line);
  for (std::size_t sweep = 0; sweep < 6; ++sweep) {
    for (std::size_t i = 1 + sweep % 2; i < 100; i += 2) expected[i] = expected[i - 1] + expected[i + 1];
  }
  check_equal(line, expected);
}

TEST_CASE("red-black relaxation on a grid") {
  constexpr std::size_t rows = 12, columns = 15;
  auto expected = tabulate<int>(rows * columns, noise);
  Buffer<int, 2> grid(expected, {rows, columns});
  run(
      [](Mut<int, 2> u) {
        for (const auto& [row, column] : {std::pair(1, 1), {2, 2}, {1, 2}, {2, 1}}) {
          parallel_for(
              {Range(row, u.extent(0) - 1, 2), Range(column, u.extent(1) - 1, 2)},
              [&](Index i, Index j) { u(i, j) = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1); });
        }
      },
      grid);
  for (std::size_t colour = 0; colour < 2; ++colour) {
    for (std::size_t i = 1; i < rows - 1; ++i) {
      for (std::size_t j = 1; j < columns - 1; ++j) {
        const std::size_t at = i * columns + j;
        if ((i + j) % 2 != colour) continue;
        expected[at] = expected[at - columns] + expected[at + columns] + expected[at - 1] + expected[at + 1];
      }
    }
  }
  check_equal(grid, expected);
}

TEST_CASE("an FFT of in-place butterflies") {
  constexpr int levels = 6, size = 1 << levels;
  const auto reversed = [](int i) {
    int result = 0;
    for (int bit = 0; bit < levels; ++bit) result |= (i >> bit & 1) << (levels - 1 - bit);
    return result;
  };
  auto real = filled<double>(size, [&](int i) { return noise(reversed(i)); });
  Buffer<double> imaginary(size);
  run(
      [](Index stages, Mut<double> x, Mut<double> y) {
        serial_for(stages, [&](Index stage) {
          const Index span = 1 << stage;
          const auto re = x.reshape(-1, 2, span), im = y.reshape(-1, 2, span);
          parallel_for({re.extent(0), span}, [&](Index block, Index k) {
            const auto angle = -std::numbers::pi * cast<double>(k) / cast<double>(span);
            const auto turned_re = re(block, 1, k) * cos(angle) - im(block, 1, k) * sin(angle);
            const auto turned_im = re(block, 1, k) * sin(angle) + im(block, 1, k) * cos(angle);
            re(block, 1, k) = re(block, 0, k) - turned_re;
            im(block, 1, k) = im(block, 0, k) - turned_im;
            re(block, 0, k) += turned_re;
            im(block, 0, k) += turned_im;
          });
        });
      },
      levels, real, imaginary);
  for (int k = 0; k < size; ++k) {
    std::complex<double> expected;
    for (int i = 0; i < size; ++i)
      expected += 1.0 * noise(i) * std::polar(1.0, -2 * std::numbers::pi * i * k / size);
    CHECK(std::abs(std::complex(real.read()[k], imaginary.read()[k]) - expected) < 1e-9);
  }
}
