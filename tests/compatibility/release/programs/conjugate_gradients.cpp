// Solves a Poisson problem, stored as compressed sparse rows. The whole solver is one kernel.
#include <cmath>
#include <iostream>
#include <sublet/sublet.hpp>

using namespace sublet;

namespace {

struct Matrix {
  std::vector<int> offsets{0}, columns;
  std::vector<double> values;
};

/// The five-point Laplacian on a square grid.
Matrix laplacian(int side) {
  Matrix matrix;
  for (int row = 0; row < side * side; ++row) {
    const auto add = [&](int column, double value) {
      matrix.columns.push_back(column);
      matrix.values.push_back(value);
    };
    if (row >= side) add(row - side, -1);
    if (row % side > 0) add(row - 1, -1);
    add(row, 4);
    if (row % side < side - 1) add(row + 1, -1);
    if (row + side < side * side) add(row + side, -1);
    matrix.offsets.push_back(static_cast<int>(matrix.values.size()));
  }
  return matrix;
}

// A plain function becomes part of whichever kernel calls it.
void multiply(In<int> offsets, In<int> columns, In<double> values, In<double> x, Mut<double> y) {
  const auto weights = values.segments(offsets), inputs = x.through(columns).segments(offsets);
  parallel_for(y.size(), [&](Index row) {
    Var<double> sum;
    serial_for(weights[row].size(), [&](Index k) { sum += weights(row, k) * inputs(row, k); });
    y[row] = sum;
  });
}

Val<double> dot(In<double> a, In<double> b) {
  Sum<double> sum;
  parallel_for(a.size(), [&](Index i) { sum += a[i] * b[i]; });
  return sum.value();
}

/// `x` comes in as zeros, and `r` as the right-hand side.
void solve(In<int> offsets, In<int> columns, In<double> values, Mut<double> x, Mut<double> r, Mut<double> p,
           Mut<double> q, Mut<int, 0> rounds) {
  parallel_for(p.size(), [&](Index i) { p[i] = r[i]; });
  Var<double> residual = dot(r, r);
  const Val<double> goal = 1e-24 * residual;
  while_loop([&] { return residual > goal && rounds() < x.size(); },
             [&] {
               multiply(offsets, columns, values, p, q);
               const Val<double> step = residual / dot(p, q);
               parallel_for(x.size(), [&](Index i) {
                 x[i] += step * p[i];
                 r[i] -= step * q[i];
               });
               const Val<double> next = dot(r, r), ratio = next / residual;
               parallel_for(p.size(), [&](Index i) { p[i] = r[i] + ratio * p[i]; });
               residual = next;
               ++rounds();
             });
}

}  // namespace

int main() {
  constexpr int side = 48;
  constexpr std::size_t n = std::size_t{side} * side;
  const Matrix matrix = laplacian(side);

  // The host makes the right-hand side from a known solution.
  std::vector<double> solution(n), rhs(n);
  for (std::size_t i = 0; i < n; ++i) solution[i] = std::sin(static_cast<double>(i));
  for (std::size_t row = 0, k = 0; row < n; ++row) {
    for (; std::cmp_less(k, matrix.offsets[row + 1]); ++k) {
      rhs[row] += matrix.values[k] * solution[static_cast<std::size_t>(matrix.columns[k])];
    }
  }

  const Kernel solver("solve", {.names = {"offsets", "columns", "values", "x", "r", "p", "q", "rounds"}},
                      solve);
  Buffer<double> x(n), r(rhs), p(n), q(n);
  Buffer<int, 0> rounds;
  Device::best().launch(solver, matrix.offsets, matrix.columns, matrix.values, x, r, p, q, rounds);

  const auto found = x.read();
  double error = 0;
  for (std::size_t i = 0; i < n; ++i) error += std::abs(found[i] - solution[i]) / n;
  std::cout << n << " unknowns, " << rounds.read()() << " rounds, mean error " << error << '\n';
  return error < 1e-8 ? 0 : 1;
}
