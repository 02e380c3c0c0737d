#include "arrays/cases.hpp"

namespace sublet::bench::workloads {
namespace {

// Each of many short vectors, times one small matrix

using Doubles = In<double, 2>;
constexpr Long outputs = 12, inputs = 7;

void with_views(Doubles w, Doubles x, Mut<double, 2> y) {
  parallel_for(y.shape(), [&](Index i, Index o) {
    Var<double> dot;
    serial_for(w.extent(1), [&](Index k) { dot += w(o, k) * x(i, k); });
    y(i, o) = dot;
  });
}

void with_axes_swapped(Doubles w, Doubles x, Mut<double, 2> y) {
  parallel_for({y.extent(1), y.extent(0)}, [&](Index o, Index i) {
    y(i, o) = 0;
    serial_for(w.extent(1), [&](Index k) { y(i, o) += w(o, k) * x(i, k); });
  });
}

void with_an_item_a_row(Doubles w, Doubles x, Mut<double, 2> y) {
  parallel_for(y.extent(0), [&](Index i) {
    serial_for(y.extent(1), [&](Index o) {
      Var<double> dot;
      serial_for(w.extent(1), [&](Index k) { dot += w(o, k) * x(i, k); });
      y(i, o) = dot;
    });
  });
}

void with_flat_arrays(Index outs, Index ins, Doubles weights, Doubles vectors, Mut<double, 2> results) {
  const auto w = weights.reshape(-1), x = vectors.reshape(-1);
  const auto y = results.reshape(-1);
  parallel_for(y.size(), [&](Index at) {
    Var<double> dot;
    serial_for(ins, [&](Index k) { dot += w[at % outs * ins + k] * x[at / outs * ins + k]; });
    y[at] = dot;
  });
}

/// `sizes` are passed before the arrays.
Body small_products(auto spelling, auto... sizes) {
  return [=](Bench& bench) {
    const Long n = bench.small() ? 50 : 2'000'000;
    const auto w = noisy<double, 2>({outputs, inputs}, 1), x = noisy<double, 2>({n, inputs}, 2);
    Buffer<double, 2> y({n, outputs});
    const auto expected = [](Long at) {
      double dot = 0;
      for (Long k = 0; k < inputs; ++k)
        dot += noise(at % outputs * inputs + k, 1) * noise(at / outputs * inputs + k, 2);
      return dot;
    };
    bench.measure({.launches = {{Kernel("small_products", spelling), sizes..., w, x, y}},
                   .reset = poison(y),
                   .right = [&] { return bench.matches(y, 1e-12, expected); },
                   .limit_us = limit(8 * n * (inputs + outputs))});
  };
}

// The mean of five points on a torus

enum class Torus : std::uint8_t { select, remainder, transposed };

Kernel torus_kernel(Torus form) {
  return Kernel("torus", [&](Matrix from, Mut<float, 2> to) {
    const auto a = form == Torus::transposed ? from.transpose() : from;
    const auto b = form == Torus::transposed ? to.transpose() : to;
    const Index side = a.extent(0);
    const auto before = [&](Index i) -> Index {
      return form == Torus::remainder ? (i + side - 1) % side : select(i == 0, side - 1, i - 1);
    };
    const auto after = [&](Index i) -> Index {
      return form == Torus::remainder ? (i + 1) % side : select(i == side - 1, 0, i + 1);
    };
    parallel_for(b.shape(), [&](Index i, Index j) {
      b(i, j) = 0.2f * (a(i, j) + a(before(i), j) + a(after(i), j) + a(i, before(j)) + a(i, after(j)));
    });
  });
}

Body torus(Torus form) {
  return [=](Bench& bench) {
    const Long n = bench.extent(6000);
    const auto from = noisy<float, 2>({n, n}, 1);
    Buffer<float, 2> to({n, n});
    const auto expected = [&](Long at) {
      const auto near = [&](Long i, Long j) { return noise((at / n + i + n) % n * n + (at + j + n) % n, 1); };
      return 0.2 * (near(0, 0) + near(-1, 0) + near(1, 0) + near(0, -1) + near(0, 1));
    };
    bench.measure({.launches = {{torus_kernel(form), from, to}},
                   .reset = poison(to),
                   .right = [&] { return bench.matches(to, 1e-5, expected); },
                   .limit_us = limit(8 * n * n)});
  };
}

// A wide loop, then a narrow and deep one

void wide(Doubles a, Mut<double, 2> b) {
  parallel_for(b.shape(), [&](Index i, Index j) { b(i, j) = 2 * a(i, j); });
}

void deep(Doubles b, In<double> x, Mut<double> y) {
  parallel_for(y.size(), [&](Index j) {
    Var<double> dot;
    serial_for(x.size(), [&](Index i) { dot += b(i, j) * x[i]; });
    y[j] = dot;
  });
}

void wide_then_deep(Doubles a, In<double> x, Mut<double, 2> b, Mut<double> y) {
  wide(a, b);
  deep(b, x, y);
}

enum class Kernels : std::uint8_t { one, two };

Body mixed_loops(Kernels kernels) {
  return [=](Bench& bench) {
    const Long n = bench.extent(1500);
    const auto a = noisy<double, 2>({n, n}, 1);
    const auto x = noisy<double>(n, 2);
    Buffer<double, 2> b({n, n});
    Buffer<double> y(n);
    std::vector<Launch> launches;
    if (kernels == Kernels::one) {
      launches.emplace_back(Kernel("wide_then_deep", wide_then_deep), a, x, b, y);
    } else {
      launches.emplace_back(Kernel("wide", wide), a, b);
      launches.emplace_back(Kernel("deep", deep), b, x, y);
    }
    const auto doubled = [](Long at) { return 2 * noise(at, 1); };
    const auto expected = [&](Long j) {
      double dot = 0;
      for (Long i = 0; i < n; ++i) dot += doubled(i * n + j) * noise(i, 2);
      return dot;
    };
    bench.measure({.launches = launches,
                   .reset = poison(b, y),
                   .right = [&] { return bench.matches(b, 0, doubled) && bench.matches(y, 1e-9, expected); },
                   .limit_us = limit(16 * n * n)});
  };
}

// Additions that never meet

void add_plainly(In<float> x, Mut<float> y) {
  parallel_for(y.size(), [&](Index i) { y[i] += x[i]; });
}

void add_atomically(In<float> x, Mut<float> y) {
  parallel_for(y.size(), [&](Index i) { atomic_add(y[i], x[i]); });
}

Body lone_additions(void (*add)(In<float>, Mut<float>)) {
  return [=](Bench& bench) {
    const Long n = bench.extent(2'000'000);
    const auto x = noisy<float>(n, 1);
    Buffer<float> y(n);
    bench.measure({.launches = {{Kernel("add", add), x, y}},
                   .reset = [&] { fill(y, 3); },
                   .right = [&] { return bench.matches(y, 1e-6, [](Long i) { return 3 + noise(i, 1); }); },
                   .limit_us = limit(12 * n)});
  };
}

}  // namespace

void add_spellings(std::vector<Case>& cases) {
  const auto add = [&](const char* name, Body body) {
    cases.push_back({name, "spellings", std::move(body)});
  };
  add("small products: views", small_products(with_views));
  add("small products: axes swapped", small_products(with_axes_swapped));
  add("small products: an item a row", small_products(with_an_item_a_row));
  add("small products: flat", small_products(with_flat_arrays, outputs, inputs));
  add("torus: select", torus(Torus::select));
  add("torus: remainder", torus(Torus::remainder));
  add("torus: transposed", torus(Torus::transposed));
  add("mixed loops: two kernels", mixed_loops(Kernels::two));
  add("mixed loops: one kernel", mixed_loops(Kernels::one));
  add("lone additions: plain", lone_additions(add_plainly));
  add("lone additions: atomic", lone_additions(add_atomically));
}

}  // namespace sublet::bench::workloads
