// The kernels that array libraries offer too, and the list of the suite's cases.
#include <fmt/format.h>

#include "arrays/cases.hpp"

namespace sublet::bench::workloads {
namespace {

constexpr std::string_view reference_csv =
#include "arrays/reference.csv.inc"
    ;
constexpr std::string_view peers_py =
#include "arrays/peers.py.inc"
    ;

// Rows

constexpr float epsilon = 1e-5f;

bool is_softmax(Norm norm) { return norm == Norm::softmax || norm == Norm::nested_softmax; }

void softmax(Matrix x, Mut<float, 2> y) {
  parallel_for(x.extent(0), [&](Index r) {
    Max<float> top;
    Sum<float> total;
    serial_for(x.extent(1), [&](Index c) { top.add(x(r, c)); });
    serial_for(x.extent(1), [&](Index c) { total += exp(x(r, c) - top.value()); });
    serial_for(x.extent(1), [&](Index c) { y(r, c) = exp(x(r, c) - top.value()) / total.value(); });
  });
}

void nested_softmax(Matrix x, Mut<float, 2> y) {
  parallel_for(x.extent(0), [&](Index r) {
    Max<float> top;
    parallel_for(x.extent(1), [&](Index c) { top.add(x(r, c)); });
    Sum<float> total;
    parallel_for(x.extent(1), [&](Index c) { total += exp(x(r, c) - top.value()); });
    parallel_for(x.extent(1), [&](Index c) { y(r, c) = exp(x(r, c) - top.value()) / total.value(); });
  });
}

Kernel scaling(Norm norm) {
  const bool centred = norm == Norm::layernorm;
  return Kernel(
      centred ? "layernorm" : "rmsnorm", [&](Matrix x, In<float> gain, In<float> bias, Mut<float, 2> y) {
        const Index n = x.extent(1);
        parallel_for(x.extent(0), [&](Index r) {
          Sum<float> total, squares;
          if (centred) serial_for(n, [&](Index c) { total += x(r, c); });
          const auto mean = total.value() / cast<float>(n);
          serial_for(n, [&](Index c) { squares += (x(r, c) - mean) * (x(r, c) - mean); });
          const auto scale = rsqrt(squares.value() / cast<float>(n) + epsilon);
          serial_for(
              n, [&](Index c) { y(r, c) = (x(r, c) - mean) * scale * gain[c] + (centred ? bias[c] : 0.0f); });
        });
      });
}

std::vector<double> normalised_row(Norm norm, Long row, Long n) {
  std::vector<double> values(n);
  for (Long c = 0; c < n; ++c) values[c] = noise(row * n + c, 1);
  double total = 0, squares = 0;
  if (is_softmax(norm)) {
    for (double& x : values) total += x = std::exp(x);
    for (double& x : values) x /= total;
    return values;
  }
  for (const double x : values) total += x;
  const bool centred = norm == Norm::layernorm;
  const double mean = centred ? total / static_cast<double>(n) : 0;
  for (const double x : values) squares += (x - mean) * (x - mean);
  const double scale = 1 / std::sqrt(squares / static_cast<double>(n) + epsilon);
  for (Long c = 0; c < n; ++c)
    values[c] = (values[c] - mean) * scale * noise(c, 2) + (centred ? noise(c, 3) : 0);
  return values;
}

// Matrices and vectors

/// `y[i]` is the sum of `term(element, k)` over line `i`.
void sum_lines(Along along, const Matrix& a, const Mut<float>& y, auto term) {
  const Matrix m = along == Along::columns ? a.transpose() : a;
  parallel_for(m.extent(0), [&](Index i) {
    Sum<float> total;
    serial_for(m.extent(1), [&](Index k) { total += term(m(i, k), k); });
    y[i] = total.value();
  });
}

Body times_vector(Along along, Long side) {
  return [=](Bench& bench) {
    const Long n = bench.extent(side);
    const auto a = noisy<float, 2>({n, n}, 1);
    const auto x = noisy<float>(n, 2);
    Buffer<float> y(n);
    const Kernel kernel("gemv", [&](Matrix m, In<float> v, Mut<float> out) {
      sum_lines(along, m, out, [&](Val<float> element, Index k) { return element * v[k]; });
    });
    const auto expected = [&](Long i) {
      double total = 0;
      for (Long k = 0; k < n; ++k)
        total += noise(along == Along::rows ? i * n + k : k * n + i, 1) * noise(k, 2);
      return total;
    };
    const auto cublas = [&](Loans& loans) {
      return cublas_times_vector(loans.stream(), along, static_cast<int>(n), loans.read(a), loans.read(x),
                                 loans.write(y));
    };
    bench.measure({.launches = {{kernel, a, x, y}},
                   .reset = poison(y),
                   .right = [&] { return bench.matches(y, 1e-3, expected); },
                   .peer = Peer{"cuBLAS", cublas}});
  };
}

void transposed(Bench& bench) {
  const Long n = bench.extent(8192);
  const auto from = noisy<float, 2>({n, n}, 1);
  Buffer<float, 2> to({n, n});
  const Kernel kernel("transpose", [](Matrix a, Mut<float, 2> b) {
    parallel_for(b.shape(), [&](Index i, Index j) { b(i, j) = a(j, i); });
  });
  const auto expected = [&](Long at) { return noise(at % n * n + at / n, 1); };
  bench.measure({.launches = {{kernel, from, to}}, .reset = poison(to), .right = [&] {
                   return bench.matches(to, 0, expected);
                 }});
}

void multiply(Matrix a, Matrix b, Mut<float, 2> c) {
  parallel_for(c.shape(), [&](Index i, Index j) {
    Sum<float> dot;
    serial_for(a.extent(1), [&](Index k) { dot += a(i, k) * b(k, j); });
    c(i, j) = dot.value();
  });
}

Body product(Long side) {
  return [=](Bench& bench) {
    const Long n = bench.extent(side);
    const auto a = noisy<float, 2>({n, n}, 1), b = noisy<float, 2>({n, n}, 2);
    Buffer<float, 2> c({n, n});
    const auto expected = [&](Long at) {
      double dot = 0;
      for (Long k = 0; k < n; ++k) dot += noise(at / n * n + k, 1) * noise(k * n + at % n, 2);
      return dot;
    };
    const auto cublas = [&](Loans& loans) {
      return cublas_product(loans.stream(), static_cast<int>(n), loans.read(a), loans.read(b),
                            loans.write(c));
    };
    bench.measure({.launches = {{Kernel("product", multiply), a, b, c}},
                   .reset = poison(c),
                   .right = [&] { return bench.matches(c, 1e-3, expected); },
                   .peer = Peer{"cuBLAS", cublas}});
  };
}

// Convolutions: 5 x 5, with no padding

void unrolled_filter(Matrix image, Matrix weights, Mut<float, 2> out) {
  parallel_for(out.shape(), [&](Index y, Index x) {
    Var<float> sum;
    for (int i = 0; i < 25; ++i) sum += weights(i / 5, i % 5) * image(y + i / 5, x + i % 5);
    out(y, x) = sum;
  });
}

void looped_filter(Matrix image, Matrix weights, Mut<float, 2> out) {
  parallel_for(out.shape(), [&](Index y, Index x) {
    Sum<float> sum;
    serial_for(5,
               [&](Index p) { serial_for(5, [&](Index q) { sum += weights(p, q) * image(y + p, x + q); }); });
    out(y, x) = sum.value();
  });
}

void convolve(In<float, 4> in, In<float, 4> weights, Mut<float, 4> out) {
  parallel_for(out.shape(), [&](Index n, Index f, Index y, Index x) {
    Sum<float> sum;
    serial_for(in.extent(1), [&](Index c) {
      for (int i = 0; i < 25; ++i) sum += weights(f, c, i / 5, i % 5) * in(n, c, y + i / 5, x + i % 5);
    });
    out(n, f, y, x) = sum.value();
  });
}

/// One element of a layer with as many filters as channels. A plain filter has one of each.
double convolved(Long channels, Long side, Long at) {
  const Long x = at % side, y = at / side % side, plane = at / side / side, pitch = side + 4;
  const Long filter = plane % channels, image = plane / channels;
  double sum = 0;
  for (Long c = 0; c < channels; ++c) {
    const Long corner = ((image * channels + c) * pitch + y) * pitch + x;
    for (Long i = 0; i < 25; ++i)
      sum += noise((filter * channels + c) * 25 + i, 2) * noise(corner + i / 5 * pitch + i % 5, 1);
  }
  return sum;
}

Body filtered(void (*filter)(Matrix, Matrix, Mut<float, 2>), Long side) {
  return [=](Bench& bench) {
    const Long n = bench.extent(side);
    const auto image = noisy<float, 2>({n + 4, n + 4}, 1), weights = noisy<float, 2>({5, 5}, 2);
    Buffer<float, 2> out({n, n});
    const auto expected = [&](Long at) { return convolved(1, n, at); };
    bench.measure({.launches = {{Kernel("filter", filter), image, weights, out}},
                   .reset = poison(out),
                   .right = [&] { return bench.matches(out, 1e-5, expected); }});
  };
}

void layer(Bench& bench) {
  const Long batch = bench.small() ? 2 : 32, channels = bench.small() ? 3 : 64, n = bench.extent(56);
  const auto in = noisy<float, 4>({batch, channels, n + 4, n + 4}, 1);
  const auto weights = noisy<float, 4>({channels, channels, 5, 5}, 2);
  Buffer<float, 4> out({batch, channels, n, n});
  const auto expected = [&](Long at) { return convolved(channels, n, at); };
  bench.measure({.launches = {{Kernel("layer", convolve), in, weights, out}},
                 .reset = poison(out),
                 .right = [&] { return bench.matches(out, 1e-3, expected); }});
}

// Tables

constexpr Long table_rows = 60'000'000;

void count_keys(In<int> keys, Mut<int> bins) {
  parallel_for(bins.size(), [&](Index b) { bins[b] = 0; });
  parallel_for(keys.size(), [&](Index i) { atomic_add(bins[keys[i]], 1); });
}

void sum_by_key(In<int> keys, In<double> values, Mut<double> totals) {
  parallel_for(totals.size(), [&](Index b) { totals[b] = 0; });
  parallel_for(keys.size(), [&](Index i) { atomic_add(totals[keys[i]], values[i]); });
}

Body group_by(int count) {
  return [=](Bench& bench) {
    const Long n = bench.extent(table_rows), groups = bench.extent(count);
    const auto keys = random_keys(n, groups);
    const auto values = noisy<double>(n, 2);
    Buffer<double> totals(groups);
    std::vector<double> expected(groups);
    for (Long i = 0; i < n; ++i) expected[key(i, groups)] += noise(i, 2);
    bench.measure({.launches = {{Kernel("group_by", sum_by_key), keys, values, totals}},
                   .reset = poison(totals),
                   .right = [&] { return totals.to_vector() == expected; }});
  };
}

}  // namespace

Body normalised_rows(Norm norm, Long rows, Long columns) {
  return [=](Bench& bench) {
    const Long m = bench.extent(rows), n = bench.extent(columns);
    const auto x = noisy<float, 2>({m, n}, 1);
    const auto gain = noisy<float>(n, 2), bias = noisy<float>(n, 3);
    Buffer<float, 2> y({m, n});
    const auto expected = [&, row = Long{-1}, values = std::vector<double>()](Long at) mutable {
      if (at / n != row) values = normalised_row(norm, row = at / n, n);
      return values[at % n];
    };
    // A softmax is near 1 / n. A sum of millions of floats in order loses about a part in a hundred.
    const double relative = n > 1'000'000 ? 2e-2 : 1e-3;
    const double tolerance = is_softmax(norm) ? relative / static_cast<double>(n) : relative;
    const Launch launch =
        is_softmax(norm) ? Launch(Kernel("softmax", norm == Norm::softmax ? softmax : nested_softmax), x, y)
                         : Launch(scaling(norm), x, gain, bias, y);
    bench.measure({.launches = {launch},
                   .reset = poison(y),
                   .right = [&] { return bench.matches(y, tolerance, expected); },
                   .limit_us = limit(8 * m * n)});
  };
}

double line_sum(Along along, Long rows, Long columns, Long line) {
  double total = 0;
  if (along == Along::rows) {
    for (Long c = 0; c < columns; ++c) total += noise(line * columns + c, 1);
  } else {
    for (Long r = 0; r < rows; ++r) total += noise(r * columns + line, 1);
  }
  return total;
}

Body sums(Along along, Long rows, Long columns) {
  return [=](Bench& bench) {
    const Long m = bench.extent(rows), n = bench.extent(columns);
    const auto a = noisy<float, 2>({m, n}, 1);
    Buffer<float> y(along == Along::rows ? m : n);
    const Kernel kernel("sums", [&](Matrix matrix, Mut<float> out) {
      sum_lines(along, matrix, out, [](Val<float> element, Index) { return element; });
    });
    const auto expected = [&](Long line) { return line_sum(along, m, n, line); };
    bench.measure({.launches = {{kernel, a, y}},
                   .reset = poison(y),
                   .right = [&] { return bench.matches(y, 2e-3, expected); },
                   .limit_us = limit(4 * (m * n + y.size()))});
  };
}

Body histogram(Long size, int count, std::optional<Peer::Needs> peer) {
  return [=](Bench& bench) {
    // The bins keep their number in a small run, since it decides how they are kept.
    const Long n = bench.extent(size);
    const auto keys = random_keys(n, count);
    Buffer<int> bins(count);
    std::vector<int> expected(count);
    for (Long i = 0; i < n; ++i) ++expected[key(i, count)];
    Task task{.launches = {{Kernel("histogram", count_keys), keys, bins}},
              .reset = poison(bins),
              .right = [&] { return bins.to_vector() == expected; },
              .limit_us = limit(4 * n)};
    const auto cub = [&](Loans& loans) {
      return cub_histogram(loans.stream(), loans.read(keys), static_cast<int>(n), loans.write(bins), count);
    };
    const auto openmp = [&](Loans& loans) {
      return openmp_histogram(loans.read(keys), n, loans.write(bins), count);
    };
    if (peer) task.peer = peer == Peer::Needs::cuda ? Peer{"CUB", cub} : Peer{"OpenMP", openmp, *peer};
    bench.measure(task);
  };
}

Suite arrays() {
  std::vector<Case> cases;
  for (const auto& [rows, columns] : {std::pair{4096, 4096}, {32768, 1024}, {64, 131072}}) {
    for (const auto& [name, norm] :
         {std::pair{"softmax", Norm::softmax}, {"layernorm", Norm::layernorm}, {"rmsnorm", Norm::rmsnorm}})
      cases.push_back(
          {fmt::format("{} {}x{}", name, rows, columns), "rows", normalised_rows(norm, rows, columns)});
  }
  cases.insert(cases.end(),
               {{"nested softmax 4096x4096", "rows", normalised_rows(Norm::nested_softmax, 4096, 4096)},
                {"row sum 16384", "matrices", sums(Along::rows, 16384, 16384)},
                {"column sum 16384", "matrices", sums(Along::columns, 16384, 16384)},
                {"gemv A x 16384", "matrices", times_vector(Along::rows, 16384)},
                {"gemv At x 16384", "matrices", times_vector(Along::columns, 16384)},
                {"transpose 8192", "matrices", transposed},
                {"sgemm 4096", "matrices", product(4096)},
                {"conv image 8192", "convolutions", filtered(unrolled_filter, 8192)},
                {"conv layer", "convolutions", layer},
                {"histogram 256", "tables", histogram(table_rows, 256, Peer::Needs::cuda)},
                {"histogram 4096", "tables", histogram(table_rows, 4096, Peer::Needs::cuda)},
                {"group-by 128", "tables", group_by(128)},
                {"group-by 4096", "tables", group_by(4096)},
                {"group-by 1048576", "tables", group_by(1 << 20)},
                {"cpu product 1024", "cpu", product(1024), When::on_cpu},
                {"cpu softmax 2052", "cpu", normalised_rows(Norm::softmax, 2052, 2052), When::on_cpu},
                {"cpu filter 2048", "cpu", filtered(looped_filter, 2048), When::on_cpu},
                {"cpu histogram 100", "cpu", histogram(1 << 24, 100, Peer::Needs::cpu), When::on_cpu}});
  add_products(cases);
  add_spellings(cases);
  add_variations(cases);
  add_algorithms(cases);
  return {std::move(cases), reference_csv, peers_py};
}

}  // namespace sublet::bench::workloads
