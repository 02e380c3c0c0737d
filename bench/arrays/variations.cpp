#include "arrays/cases.hpp"

namespace sublet::bench::workloads {
namespace {

// Permuted subscripts

void three_axes(Bench& bench) {
  const Long p = bench.extent(301), q = bench.extent(403), r = bench.extent(505);
  const auto from = noisy<float, 3>({r, p, q}, 1);
  Buffer<float, 3> to({p, q, r});
  const Kernel kernel("three_axes", [](In<float, 3> a, Mut<float, 3> b) {
    parallel_for(b.shape(), [&](Index i, Index j, Index k) { b(i, j, k) = a(k, i, j); });
  });
  const auto expected = [&](Long at) { return noise(at % r * p * q + at / r, 1); };
  bench.measure({.launches = {{kernel, from, to}},
                 .reset = poison(to),
                 .right = [&] { return bench.matches(to, 0, expected); },
                 .limit_us = limit(8 * to.size())});
}

void four_axes(Bench& bench) {
  const Long images = bench.small() ? 2 : 61, channels = bench.extent(83);
  const Long height = bench.extent(111), width = bench.extent(113), area = height * width;
  const auto from = noisy<float, 4>({images, channels, height, width}, 1);
  const auto bias = noisy<float>(channels, 2);
  Buffer<float, 4> to({images, height, width, channels});
  const Kernel kernel("four_axes", [](In<float, 4> a, In<float> shift, Mut<float, 4> b) {
    parallel_for(a.shape(),
                 [&](Index n, Index c, Index y, Index x) { b(n, y, x, c) = a(n, c, y, x) + shift[c]; });
  });
  const auto expected = [&](Long at) {
    const Long c = at % channels, pixel = at / channels % area, n = at / channels / area;
    return noise((n * channels + c) * area + pixel, 1) + noise(c, 2);
  };
  bench.measure({.launches = {{kernel, from, bias, to}},
                 .reset = poison(to),
                 .right = [&] { return bench.matches(to, 1e-6, expected); },
                 .limit_us = limit(8 * to.size())});
}

void transposed_stencil(Bench& bench) {
  const Long p = bench.extent(311), q = bench.extent(401), r = bench.extent(499);
  const auto from = noisy<float, 3>({p + 2, q + 2, r + 2}, 1);
  Buffer<float, 3> to({p, q, r});
  const Kernel kernel("stencil", [](In<float, 3> source, Mut<float, 3> target) {
    const auto a = source.transpose();
    const auto b = target.transpose();
    parallel_for(b.shape(), [&](Index i, Index j, Index k) {
      b(i, j, k) = a(i, j + 1, k + 1) + a(i + 2, j + 1, k + 1) + a(i + 1, j, k + 1) + a(i + 1, j + 2, k + 1) +
                   a(i + 1, j + 1, k) + a(i + 1, j + 1, k + 2) - 6 * a(i + 1, j + 1, k + 1);
    });
  });
  const auto expected = [&](Long at) {
    const Long row = r + 2, plane = (q + 2) * row;
    const Long centre = (at / r / q + 1) * plane + (at / r % q + 1) * row + at % r + 1;
    double sum = -6 * noise(centre, 1);
    for (const Long step : {Long{1}, row, plane}) sum += noise(centre - step, 1) + noise(centre + step, 1);
    return sum;
  };
  bench.measure({.launches = {{kernel, from, to}},
                 .reset = poison(to),
                 .right = [&] { return bench.matches(to, 1e-5, expected); },
                 .limit_us = limit(4 * (from.size() + to.size()))});
}

// Reductions

void middle_axis(Bench& bench) {
  const Long p = bench.extent(257), q = bench.extent(1021), r = bench.extent(255);
  const auto from = noisy<float, 3>({p, q, r}, 1);
  Buffer<float, 2> to({p, r});
  const Kernel kernel("middle_axis", [](In<float, 3> a, Mut<float, 2> b) {
    parallel_for(b.shape(), [&](Index i, Index k) {
      Sum<float> total;
      serial_for(a.extent(1), [&](Index j) { total += a(i, j, k); });
      b(i, k) = total.value();
    });
  });
  const auto expected = [&](Long at) {
    double total = 0;
    for (Long j = 0; j < q; ++j) total += noise((at / r * q + j) * r + at % r, 1);
    return total;
  };
  bench.measure({.launches = {{kernel, from, to}},
                 .reset = poison(to),
                 .right = [&] { return bench.matches(to, 1e-3, expected); },
                 .limit_us = limit(4 * from.size())});
}

void mean_and_variance(Bench& bench) {
  const Long m = bench.extent(10007), n = bench.extent(5003);
  const auto matrix = noisy<float, 2>({m, n}, 1);
  Buffer<float> means(m), variances(m);
  const Kernel kernel("moments", [](Matrix a, Mut<float> mean, Mut<float> variance) {
    const auto count = cast<float>(a.extent(1));
    parallel_for(a.extent(0), [&](Index r) {
      Sum<float> total, squares;
      serial_for(a.extent(1), [&](Index c) {
        total += a(r, c);
        squares += a(r, c) * a(r, c);
      });
      const auto centre = total.value() / count;
      mean[r] = centre;
      variance[r] = squares.value() / count - centre * centre;
    });
  });
  const auto mean = [&](Long r) { return line_sum(Along::rows, m, n, r) / static_cast<double>(n); };
  const auto variance = [&](Long r) {
    double squares = 0;
    for (Long c = 0; c < n; ++c) squares += noise(r * n + c, 1) * noise(r * n + c, 1);
    return squares / static_cast<double>(n) - mean(r) * mean(r);
  };
  bench.measure(
      {.launches = {{kernel, matrix, means, variances}},
       .reset = poison(means, variances),
       .right = [&] { return bench.matches(means, 1e-6, mean) && bench.matches(variances, 1e-5, variance); },
       .limit_us = limit(4 * m * n)});
}

/// The first position below `count` at which `value` is least.
double least_at(Long count, const std::function<double(Long)>& value) {
  Long best = 0;
  for (Long k = 1; k < count; ++k) {
    if (value(k) < value(best)) best = k;
  }
  return static_cast<double>(best);
}

void row_minima(Bench& bench) {
  const Long m = bench.extent(2503), n = bench.extent(20011);
  const auto matrix = noisy<float, 2>({m, n}, 1);
  Buffer<int> places(m);
  const Kernel kernel("row_minima", [](Matrix a, Mut<int> place) {
    parallel_for(a.extent(0), [&](Index r) {
      MinLoc<float> least;
      serial_for(a.extent(1), [&](Index c) { least.add(a(r, c), c); });
      place[r] = cast<int>(least.index());
    });
  });
  const auto expected = [&](Long r) { return least_at(n, [&](Long c) { return noise(r * n + c, 1); }); };
  bench.measure({.launches = {{kernel, matrix, places}},
                 .reset = poison(places),
                 .right = [&] { return bench.matches(places, 0, expected); },
                 .limit_us = limit(4 * m * n)});
}

// A `Var` may not be regrouped, so the result must have the bits of the host's loop.
void ordered_sums(Bench& bench) {
  const Long n = bench.extent(8191);
  const auto matrix = noisy<float, 2>({n, n}, 1);
  Buffer<float> totals(n);
  const Kernel kernel("ordered_sums", [](Matrix a, Mut<float> y) {
    parallel_for(a.extent(0), [&](Index r) {
      Var<float> total;
      serial_for(a.extent(1), [&](Index c) { total += a(r, c); });
      y[r] = total;
    });
  });
  const auto expected = [&](Long r) {
    float total = 0;
    for (Long c = 0; c < n; ++c) total += static_cast<float>(noise(r * n + c, 1));
    return total;
  };
  bench.measure({.launches = {{kernel, matrix, totals}},
                 .reset = poison(totals),
                 .right = [&] { return bench.matches(totals, 0, expected); },
                 .limit_us = limit(4 * n * n)});
}

void atomic_sums(Bench& bench) {
  const Long m = bench.extent(6007), n = bench.extent(9001);
  const auto matrix = noisy<float, 2>({m, n}, 1);
  Buffer<float> totals(m);
  const Kernel kernel("atomic_sums", [](Matrix a, Mut<float> y) {
    parallel_for(y.size(), [&](Index r) { y[r] = 0; });
    parallel_for(a.shape(), [&](Index r, Index c) { atomic_add(y[r], a(r, c)); });
  });
  const auto expected = [&](Long r) { return line_sum(Along::rows, m, n, r); };
  bench.measure({.launches = {{kernel, matrix, totals}},
                 .reset = poison(totals),
                 .right = [&] { return bench.matches(totals, 2e-3, expected); },
                 .limit_us = limit(4 * m * n)});
}

// Reductions inside reductions

void nearest_centres(Bench& bench) {
  const Long n = bench.extent(1'000'003), count = bench.extent(61), depth = bench.extent(24);
  const auto points = noisy<float, 2>({n, depth}, 1), centres = noisy<float, 2>({count, depth}, 2);
  Buffer<int> labels(n);
  const Kernel kernel("nearest_centres", [](Matrix x, Matrix centre, Mut<int> label) {
    parallel_for(x.extent(0), [&](Index i) {
      MinLoc<float> nearest;
      serial_for(centre.extent(0), [&](Index c) {
        Sum<float> distance;
        serial_for(x.extent(1),
                   [&](Index d) { distance += (x(i, d) - centre(c, d)) * (x(i, d) - centre(c, d)); });
        nearest.add(distance.value(), c);
      });
      label[i] = cast<int>(nearest.index());
    });
  });
  const auto expected = [&](Long i) {
    return least_at(count, [&](Long c) {
      double distance = 0;
      for (Long d = 0; d < depth; ++d)
        distance += std::pow(noise(i * depth + d, 1) - noise(c * depth + d, 2), 2);
      return distance;
    });
  };
  // A subtraction takes as long as a fused multiply-add, which counts as two flops.
  bench.measure({.launches = {{kernel, points, centres, labels}},
                 .reset = poison(labels),
                 .right = [&] { return bench.matches(labels, 0, expected); },
                 .limit_us = limit(4 * n * depth, 4 * n * count * depth)});
}

void summed_norms(Bench& bench) {
  const Long m = bench.extent(30011), n = bench.extent(1201);
  const auto matrix = noisy<double, 2>({m, n}, 1);
  Buffer<double, 0> result;
  const Kernel kernel("summed_norms", [](In<double, 2> a, Mut<double, 0> out) {
    Sum<double> total;
    parallel_for(a.extent(0), [&](Index r) {
      Sum<double> squares;
      serial_for(a.extent(1), [&](Index c) { squares += a(r, c) * a(r, c); });
      total += sqrt(squares.value());
    });
    out() = total.value();
  });
  double expected = 0;
  for (Long r = 0; r < m; ++r) {
    double squares = 0;
    for (Long c = 0; c < n; ++c) squares += noise(r * n + c, 1) * noise(r * n + c, 1);
    expected += std::sqrt(squares);
  }
  bench.measure({.launches = {{kernel, matrix, result}},
                 .reset = [&] { result.write()() = -1; },
                 .right = [&] { return std::abs(result.read()() - expected) <= 1e-11 * expected; },
                 .limit_us = limit(8 * m * n)});
}

// Products

// The lengths follow a power law: half of the rows have under 7 entries, and a few have over 50,000.
void uneven_rows(Bench& bench) {
  const Long n = bench.extent(1'000'003);
  std::vector<int> starts{0};
  for (Long r = 0; r < n; ++r) {
    const double length = 4 * std::pow((1 - noise(r, 3)) / 2, -0.8);
    starts.push_back(starts.back() + static_cast<int>(std::min(length, static_cast<double>(n) / 5)));
  }
  const Long entries = starts.back();
  const Buffer<int> offsets(starts), columns = random_keys(entries, n);
  const auto values = noisy<double>(entries, 1), x = noisy<double>(n, 2);
  Buffer<double> y(n);
  const Kernel kernel(
      "uneven_rows", [](In<int> first, In<int> column, In<double> a, In<double> v, Mut<double> out) {
        parallel_for(out.size(), [&](Index r) {
          Sum<double> dot;
          serial_for(Range(first[r], first[r + 1]), [&](Index k) { dot += a[k] * v[column[k]]; });
          out[r] = dot.value();
        });
      });
  // A sample would hold only short rows, so all the long ones are checked too.
  const auto right = [&] {
    const auto found = y.read();
    for (Long r = 0; r < n; ++r) {
      if (!bench.small() && r % 101 != 0 && r != n - 1 && starts[r + 1] - starts[r] < 1000) continue;
      double dot = 0;
      for (Long k = starts[r]; k < starts[r + 1]; ++k) dot += noise(k, 1) * noise(key(k, n), 2);
      if (!(std::abs(found[r] - dot) <= 1e-9)) return false;
    }
    return true;
  };
  bench.measure({.launches = {{kernel, offsets, columns, values, x, y}},
                 .reset = poison(y),
                 .right = right,
                 .limit_us = limit(12 * entries + 20 * n)});
}

void batched_products(Bench& bench) {
  const Long batch = bench.small() ? 3 : 211, m = bench.extent(129), n = bench.extent(257),
             depth = bench.extent(193);
  const auto left = noisy<float, 3>({batch, m, depth}, 1), right = noisy<float, 3>({batch, depth, n}, 2);
  Buffer<float, 3> result({batch, m, n});
  const Kernel kernel("batched_products", [](In<float, 3> a, In<float, 3> b, Mut<float, 3> c) {
    parallel_for(c.shape(), [&](Index s, Index i, Index j) {
      Sum<float> dot;
      serial_for(a.extent(2), [&](Index k) { dot += a(s, i, k) * b(s, k, j); });
      c(s, i, j) = dot.value();
    });
  });
  const auto expected = [&](Long at) {
    double dot = 0;
    for (Long k = 0; k < depth; ++k)
      dot += noise(at / n * depth + k, 1) * noise((at / n / m * depth + k) * n + at % n, 2);
    return dot;
  };
  bench.measure(
      {.launches = {{kernel, left, right, result}},
       .reset = poison(result),
       .right = [&] { return bench.matches(result, 1e-4, expected); },
       .limit_us = limit(4 * (left.size() + right.size() + result.size()), 2 * result.size() * depth)});
}

void transposed_product(Bench& bench) {
  const Long m = bench.extent(1531), n = bench.extent(2053), depth = bench.extent(1027);
  const auto left = noisy<float, 2>({m, depth}, 1), right = noisy<float, 2>({n, depth}, 2);
  Buffer<float, 2> result({m, n});
  const Kernel kernel("transposed_product", [](Matrix a, Matrix b, Mut<float, 2> c) {
    parallel_for(c.shape(), [&](Index i, Index j) {
      Sum<float> dot;
      serial_for(a.extent(1), [&](Index k) { dot += a(i, k) * b(j, k); });
      c(i, j) = dot.value();
    });
  });
  const auto expected = [&](Long at) {
    double dot = 0;
    for (Long k = 0; k < depth; ++k) dot += noise(at / n * depth + k, 1) * noise(at % n * depth + k, 2);
    return dot;
  };
  bench.measure({.launches = {{kernel, left, right, result}},
                 .reset = poison(result),
                 .right = [&] { return bench.matches(result, 1e-3, expected); },
                 .limit_us = limit(4 * result.size(), 2 * m * n * depth)});
}

}  // namespace

void add_variations(std::vector<Case>& cases) {
  const auto add = [&](const char* name, Body body) {
    cases.push_back({name, "variations", std::move(body)});
  };
  add("odd softmax 4099x3001", normalised_rows(Norm::softmax, 4099, 3001));
  add("short softmax 1000003x7", normalised_rows(Norm::softmax, 1'000'003, 7));
  add("long layernorm 5x3000001", normalised_rows(Norm::layernorm, 5, 3'000'001));
  add("three axes permuted", three_axes);
  add("sum over the middle axis", middle_axis);
  add("mean and variance", mean_and_variance);
  add("row sums in order", ordered_sums);
  add("row sums by atomics", atomic_sums);
  add("k-means assignment", nearest_centres);
  add("sparse with uneven rows", uneven_rows);
  add("batched products", batched_products);
  add("histogram 20000", histogram(50'000'017, 20'000, std::nullopt));

  // These test the cost model on kernels that it was not fitted to, so do not fit it to them.
  const auto hold_out = [&](const char* name, Body body) {
    cases.push_back({name, "held-out", std::move(body), When::never});
  };
  hold_out("narrow column sums 1000003x7", sums(Along::columns, 1'000'003, 7));
  hold_out("four axes permuted", four_axes);
  hold_out("stencil through transposed views", transposed_stencil);
  hold_out("place of each row's minimum", row_minima);
  hold_out("row norms summed", summed_norms);
  hold_out("product with a transpose", transposed_product);
}

}  // namespace sublet::bench::workloads
