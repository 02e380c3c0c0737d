// Conjugate gradients on a 27-point Laplacian in compressed sparse rows, as one kernel.
#include <numeric>

#include "applications/cases.hpp"
#include "applications/comparison.hpp"

namespace sublet::bench::workloads {
namespace {

void multiply(In<int> offsets, In<int> columns, In<double> values, In<double> x, Mut<double> y) {
  const auto weights = values.segments(offsets), inputs = x.through(columns).segments(offsets);
  parallel_for(y.size(), [&](Index row) {
    Sum<double> sum;
    serial_for(weights[row].size(), [&](Index k) { sum += weights(row, k) * inputs(row, k); });
    y[row] = sum.value();
  });
}

Val<double> dot(In<double> a, In<double> b) {
  Sum<double> sum;
  parallel_for(a.size(), [&](Index i) { sum += a[i] * b[i]; });
  return sum.value();
}

void solve(Val<int> most_rounds, In<int> offsets, In<int> columns, In<double> values, In<double> b,
           Mut<double> x, Mut<double> r, Mut<double> p, Mut<double> q, Mut<double, 0> rr,
           Mut<int, 0> rounds) {
  parallel_for(x.size(), [&](Index i) {
    x[i] = 0;
    r[i] = b[i];
    p[i] = b[i];
  });
  rr() = dot(r, r);
  const Val<double> goal = cg::goal * rr();
  Var<int> count;
  const auto round = [&] {
    multiply(offsets, columns, values, p, q);
    const Val<double> before = rr(), step = before / dot(p, q);
    parallel_for(x.size(), [&](Index i) {
      x[i] += step * p[i];
      r[i] -= step * q[i];
    });
    const Val<double> next = dot(r, r);
    parallel_for(p.size(), [&](Index i) { p[i] = r[i] + next / before * p[i]; });
    rr() = next;
    ++count;
  };
  while_loop([&] { return rr() > goal && count < most_rounds; }, round);
  rounds() = count;
}

// The diagonal is 26 and each neighbour -1. The right side is the sum of the row, so the solution is all
// ones.
void assemble(Index side, Mut<int> offsets, Mut<int> columns, Mut<double> values, Mut<double> b) {
  const auto near = [&](Index i) { return Range(max(i - 1, 0), min(i + 2, side)); };
  const auto width = [&](Index i) { return min(i + 2, side) - max(i - 1, 0); };
  const auto widths_before = [&](Index i) { return max(3 * i - 1, 0); };
  const Index line = 3 * side - 2;
  const auto column = unchecked(columns);
  const auto value = unchecked(values);
  parallel_for(b.size(), [&](Index row) {
    const Index z = row / side / side, y = row / side % side, x = row % side;
    Var<Long> at =
        widths_before(z) * line * line + width(z) * (widths_before(y) * line + width(y) * widths_before(x));
    offsets[row] = cast<int>(at);
    b[row] = cast<double>(27 - width(z) * width(y) * width(x));
    serial_for(near(z), [&](Index k) {
      serial_for(near(y), [&](Index j) {
        serial_for(near(x), [&](Index i) {
          const Index other = (k * side + j) * side + i;
          column[at] = cast<int>(other);
          value[at] = select(other == row, 26.0, -1.0);
          ++at;
        });
      });
    });
  });
  offsets[b.size()] = cast<int>(values.size());
}

// It uses no stored matrix, and so checks `assemble` too.
std::vector<double> solve_on_host(int side, int rounds) {
  using Vector = std::vector<double>;
  const int n = side * side * side;
  const auto apply = [&](const Vector& v) {
    Vector result(n);
    for (int i = 0; i < n; ++i) {
      for (int j = 0; j < n; ++j) {
        const auto near = [&](int stride) { return std::abs(i / stride % side - j / stride % side) <= 1; };
        if (near(1) && near(side) && near(side * side)) result[i] += i == j ? 26 * v[j] : -v[j];
      }
    }
    return result;
  };
  const auto inner = [](const Vector& a, const Vector& b) {
    return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
  };
  Vector x(n), r = apply(Vector(n, 1.0)), p = r;
  for (int round = 0; round < rounds; ++round) {
    const Vector q = apply(p);
    const double before = inner(r, r), step = before / inner(p, q);
    for (int i = 0; i < n; ++i) {
      x[i] += step * p[i];
      r[i] -= step * q[i];
    }
    const double ratio = inner(r, r) / before;
    for (int i = 0; i < n; ++i) p[i] = r[i] + ratio * p[i];
  }
  return x;
}

}  // namespace

Body conjugate_gradients(int full_side) {
  return [=](Bench& bench) {
    // Too few rounds to converge, so that both sides make them all.
    const int side = bench.small() ? 5 + full_side / 64 : full_side, most_rounds = bench.small() ? 3 : 24;
    const int n = side * side * side;
    const Long line = 3 * side - 2, entries = line * line * line;
    Buffer<int> offsets(n + 1), columns(entries);
    Buffer<double> values(entries), b(n), x(n), r(n), p(n), q(n);
    Buffer<double, 0> rr;
    Buffer<int, 0> rounds;
    bench.device().launch(Kernel("assemble", assemble), Long{side}, offsets, columns, values, b);

    const auto problem = [&](Loans& loans) {
      return cg::Problem{n,
                         most_rounds,
                         loans.read(offsets),
                         loans.read(columns),
                         loans.read(values),
                         loans.read(b),
                         loans.write(x),
                         loans.write(r),
                         loans.write(p),
                         loans.write(q)};
    };
    const auto twin = [&](Loans& loans) { return cg_twin(loans.stream(), problem(loans)); };
    const auto graph_twin = [&](Loans& loans) { return cg_graph_twin(loans.stream(), problem(loans)); };
    const auto outputs = [&] {
      std::vector<double> found;
      visit_bands(x, 1 << 16, [&](double element) { found.push_back(element); });
      return found;
    };
    measure_beside_twin(bench,
                        {.launches = {{Kernel("cg", solve), most_rounds, offsets, columns, values, b, x, r, p,
                                       q, rr, rounds}},
                         .reset = poison(x, r, p, q),
                         .peer = Peer{"CUDA", twin},
                         .other_peers = {{"CUDA, a graph", graph_twin}},
                         .limit_us = limit(12 * entries + Long{92} * n),
                         .rounds = most_rounds},
                        {outputs, [&] { return solve_on_host(side, most_rounds); }, 1e-9});
  };
}

}  // namespace sublet::bench::workloads
