// The suite `layouts`: one unchanged kernel on column-major or pitched matrices, beside dense row-major ones.
#include <sublet/strided.hpp>

#include "harness/bench.hpp"

namespace sublet::bench::workloads {
namespace {

enum class Form : std::uint8_t { dense, columns, pitched };

/// A matrix in some form, which holds `noise(position, seed)` at each row-major position.
template <class T>
class Matrix {
 public:
  Matrix(Form form, Long rows, Long columns, unsigned seed)
      : row_stride_(form == Form::columns   ? 1
                    : form == Form::pitched ? (columns / 128 + 1) * 128
                                            : columns),
        column_stride_(form == Form::columns ? rows : 1),
        memory(rows * std::max(row_stride_, columns)),
        view(memory, {rows, columns}, {row_stride_, column_stride_}) {
    const Kernel kernel("noise", [](Val<unsigned> s, Mut<T, 2> out) {
      parallel_for(out.shape(),
                   [&](Index i, Index j) { out(i, j) = cast<T>(noise(i * out.extent(1) + j, s)); });
    });
    Device::best().launch(kernel, seed, view);
  }

  /// Whether samples are `expected(row, column)`, within a tolerance that is relative above `floor`.
  bool matches(const Bench& bench, double tolerance, double floor,
               const std::function<double(Long, Long)>& expected) const {
    for (const Long i : bench.sample(view.extent(0), 4)) {
      for (const Long j : bench.sample(view.extent(1), 4)) {
        const Long at = i * row_stride_ + j * column_stride_;
        const double found = static_cast<double>(memory.slice(at, at + 1).read()[0]), wanted = expected(i, j);
        if (!(std::abs(found - wanted) <= tolerance * std::max(floor, std::abs(wanted)))) return false;
      }
    }
    return true;
  }

 private:
  Long row_stride_, column_stride_;

 public:
  Buffer<T> memory;
  Strided<T, 2> view;
};

/// Makes the data in a form, and hands over its task. Its matrices are `n` by `n`.
using Measure = std::function<void(const Task&)>;
using Workload = void (*)(const Bench&, Form, Long n, const Measure&);

void elementwise(const Bench& bench, Form form, Long n, const Measure& measure) {
  const Kernel kernel("axpy", [](In<float, 2> a, In<float, 2> b, Mut<float, 2> c) {
    parallel_for(c.shape(), [&](Index i, Index j) { c(i, j) = 2 * a(i, j) + b(i, j); });
  });
  Matrix<float> a(form, n, n, 1), b(form, n, n, 2), c(form, n, n, 3);
  const auto expected = [&](Long i, Long j) { return 2 * noise(i * n + j, 1) + noise(i * n + j, 2); };
  measure({.launches = {{kernel, a.view, b.view, c.view}}, .reset = poison(c.memory), .right = [&] {
             return c.matches(bench, 1e-6, 1, expected);
           }});
}

void row_sums(const Bench& bench, Form form, Long n, const Measure& measure) {
  const Kernel kernel("row_sums", [](In<float, 2> a, Mut<float> sums) {
    parallel_for(a.extent(0), [&](Index i) {
      Sum<float> total;
      serial_for(a.extent(1), [&](Index k) { total += a(i, k); });
      sums[i] = total.value();
    });
  });
  const Matrix<float> a(form, n, n, 1);
  Buffer<float> sums(n);
  const auto expected = [&](Long i) {
    double total = 0;
    for (Long k = 0; k < n; ++k) total += noise(i * n + k, 1);
    return total;
  };
  measure({.launches = {{kernel, a.view, sums}}, .reset = poison(sums), .right = [&] {
             return bench.matches(sums, 1e-3, expected);
           }});
}

/// Of each row. If it is `Mirrored`, then of each column of a column-major matrix, as in Fortran.
template <bool Mirrored>
void softmax(const Bench& bench, Form form, Long n, const Measure& measure) {
  const bool turns = Mirrored && form == Form::columns;
  const Kernel kernel("softmax", [&](In<float, 2> in, Mut<float, 2> out) {
    const auto x = turns ? in.transpose() : in;
    const auto y = turns ? out.transpose() : out;
    parallel_for(x.extent(0), [&](Index r) {
      Max<float> top;
      Sum<float> total;
      serial_for(x.extent(1), [&](Index c) { top.add(x(r, c)); });
      serial_for(x.extent(1), [&](Index c) { total += exp(x(r, c) - top.value()); });
      serial_for(x.extent(1), [&](Index c) { y(r, c) = exp(x(r, c) - top.value()) / total.value(); });
    });
  });
  Matrix<float> x(form, n, n, 1), y(form, n, n, 2);
  const auto expected = [&](Long i, Long j) {
    double total = 0;
    for (Long k = 0; k < n; ++k) total += std::exp(noise(turns ? k * n + j : i * n + k, 1));
    return std::exp(noise(i * n + j, 1)) / total;
  };
  measure({.launches = {{kernel, x.view, y.view}}, .reset = poison(y.memory), .right = [&] {
             return y.matches(bench, 1e-4, 0, expected);
           }});
}

void stencil(const Bench& bench, Form form, Long n, const Measure& measure) {
  const Kernel kernel("stencil", [](In<float, 2> u, Mut<float, 2> v) {
    parallel_for({Range(1, u.extent(0) - 1), Range(1, u.extent(1) - 1)}, [&](Index i, Index j) {
      v(i, j) = u(i - 1, j) + u(i + 1, j) + u(i, j - 1) + u(i, j + 1) - 4 * u(i, j);
    });
  });
  Matrix<float> u(form, n, n, 1), v(form, n, n, 2);
  const auto expected = [&](Long i, Long j) {
    const auto at = [&](Long shift) { return noise(i * n + j + shift, 1); };
    return i % (n - 1) == 0 || j % (n - 1) == 0 ? -12345 : at(-n) + at(n) + at(-1) + at(1) - 4 * at(0);
  };
  measure({.launches = {{kernel, u.view, v.view}}, .reset = poison(v.memory), .right = [&] {
             return v.matches(bench, 1e-5, 1, expected);
           }});
}

template <class T>
void product(const Bench& bench, Form form, Long n, const Measure& measure) {
  const Kernel kernel("product", [](In<T, 2> a, In<T, 2> b, Mut<float, 2> c) {
    parallel_for(c.shape(), [&](Index i, Index j) {
      Sum<float> dot;
      serial_for(a.extent(1), [&](Index k) { dot += cast<float>(a(i, k)) * cast<float>(b(k, j)); });
      c(i, j) = dot.value();
    });
  });
  const Matrix<T> a(form, n, n, 1), b(form, n, n, 2);
  Matrix<float> c(form, n, n, 3);
  const auto stored = [](Long at, unsigned seed) {
    return static_cast<double>(static_cast<T>(noise(at, seed)));
  };
  const auto expected = [&](Long i, Long j) {
    double dot = 0;
    for (Long k = 0; k < n; ++k) dot += stored(i * n + k, 1) * stored(k * n + j, 2);
    return dot;
  };
  measure({.launches = {{kernel, a.view, b.view, c.view}}, .reset = poison(c.memory), .right = [&] {
             return c.matches(bench, 1e-2, 1, expected);
           }});
}

Body beside_dense(Workload workload, Form form, Long side) {
  return [=](Bench& bench) {
    const Long n = bench.extent(side);
    workload(bench, form, n, [&](const Task& task) { bench.measure(task); });
    workload(bench, Form::dense, n, [&](const Task& task) { bench.measure_beside("dense", task); });
  };
}

}  // namespace

Suite layouts() {
  struct Row {
    std::string name;
    Workload workload;
    /// 0 leaves it out.
    Long gpu_side, cpu_side;
  };
  const Row rows[] = {{"elementwise", elementwise, 8192, 2048}, {"row_sums", row_sums, 8192, 2048},
                      {"softmax", softmax<false>, 8192, 2048},  {"stencil", stencil, 8192, 2048},
                      {"product", product<float>, 4096, 768},   {"half_product", product<half>, 4096, 0}};
  Suite suite;
  for (const auto& [group, form] : {std::pair{"column_major", Form::columns}, {"pitched", Form::pitched}}) {
    for (const auto& [name, workload, gpu_side, cpu_side] : rows) {
      suite.cases.push_back({name + "_" + group, group, beside_dense(workload, form, gpu_side)});
      if (cpu_side != 0) {
        suite.cases.push_back({"cpu_" + name + "_" + group, std::string("cpu_") + group,
                               beside_dense(workload, form, cpu_side), When::on_cpu});
      }
    }
  }
  suite.cases.push_back(
      {"mirrored_softmax_column_major", "column_major", beside_dense(softmax<true>, Form::columns, 8192)});
  suite.cases.push_back({"cpu_mirrored_softmax_column_major", "cpu_column_major",
                         beside_dense(softmax<true>, Form::columns, 2048), When::on_cpu});
  return suite;
}

}  // namespace sublet::bench::workloads
