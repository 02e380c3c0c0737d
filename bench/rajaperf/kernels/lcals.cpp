// The Livermore loops.
#include <cmath>

#include "rajaperf/define.hpp"

namespace sublet::bench {
namespace {

struct Hydro1d {
  static auto arguments(Data& data) {
    const Long n = data.size();
    return std::tuple{data.zeros(n).as(Role::output),
                      data.ramp(n),
                      data.ramp(n + 1),
                      data.scalar(),
                      data.scalar(),
                      data.scalar()};
  }

  static void loop(RawMut<double> x, RawIn<double> y, RawIn<double> z, double q, double r, double t) {
#pragma omp parallel for
    for (Long i = 0; i < x.size(); ++i) x[i] = q + y[i] * (r * z[i] + t * z[i + 1]);
  }

  static Kernel kernel() {
    return Kernel("hydro_1d",
                  [](Mut<double> x, In<double> y, In<double> z, Val<double> q, Val<double> r, Val<double> t) {
                    parallel_for(x.size(), [&](Index i) { x[i] = q + y[i] * (r * z[i] + t * z[i + 1]); });
                  });
  }
};

struct Hydro2d {
  static constexpr double s = 0.0041, t = 0.0037;

  static auto arguments(Data& data) {
    const Long n = data.square_edge();
    const auto field = [&] { return data.ramp(n, n); };
    const auto output = [&] { return data.zeros(n, n).as(Role::output); };
    return std::tuple{output(), output(), field(), field(), field(), field(),
                      field(),  field(),  field(), field(), field()};
  }

  // The differences of `f` across a cell's four faces, weighted by `a` along a row and `b` along a column.
  static auto flux(const auto& a, const auto& b, const auto& f, const auto& k, const auto& j) {
    return a(k, j) * (f(k, j) - f(k, j + 1)) - a(k, j - 1) * (f(k, j) - f(k, j - 1)) -
           b(k, j) * (f(k, j) - f(k - 1, j)) + b(k + 1, j) * (f(k, j) - f(k + 1, j));
  }

  static void loop(RawMut<double, 2> r_out, RawMut<double, 2> z_out, RawMut<double, 2> a, RawMut<double, 2> b,
                   RawIn<double, 2> m, RawIn<double, 2> p, RawIn<double, 2> q, RawIn<double, 2> r,
                   RawMut<double, 2> u, RawMut<double, 2> v, RawIn<double, 2> z) {
    const auto sweep = [&](auto body) {
#pragma omp parallel for
      for (Long k = 1; k < r.extent(0) - 1; ++k) {
        for (Long j = 1; j < r.extent(1) - 1; ++j) body(k, j);
      }
    };
    sweep([&](Long k, Long j) {
      a(k, j) = (p(k + 1, j - 1) + q(k + 1, j - 1) - p(k, j - 1) - q(k, j - 1)) * (r(k, j) + r(k, j - 1)) /
                (m(k, j - 1) + m(k + 1, j - 1));
      b(k, j) =
          (p(k, j - 1) + q(k, j - 1) - p(k, j) - q(k, j)) * (r(k, j) + r(k - 1, j)) / (m(k, j) + m(k, j - 1));
    });
    sweep([&](Long k, Long j) {
      u(k, j) += s * flux(a, b, z, k, j);
      v(k, j) += s * flux(a, b, r, k, j);
    });
    sweep([&](Long k, Long j) {
      r_out(k, j) = r(k, j) + t * u(k, j);
      z_out(k, j) = z(k, j) + t * v(k, j);
    });
  }

  static Kernel kernel() {
    return Kernel("hydro_2d", [](Mut<double, 2> r_out, Mut<double, 2> z_out, Mut<double, 2> a,
                                 Mut<double, 2> b, In<double, 2> m, In<double, 2> p, In<double, 2> q,
                                 In<double, 2> r, Mut<double, 2> u, Mut<double, 2> v, In<double, 2> z) {
      const Range rows(1, r.extent(0) - 1), columns(1, r.extent(1) - 1);
      parallel_for({rows, columns}, [&](Index k, Index j) {
        a(k, j) = (p(k + 1, j - 1) + q(k + 1, j - 1) - p(k, j - 1) - q(k, j - 1)) * (r(k, j) + r(k, j - 1)) /
                  (m(k, j - 1) + m(k + 1, j - 1));
        b(k, j) = (p(k, j - 1) + q(k, j - 1) - p(k, j) - q(k, j)) * (r(k, j) + r(k - 1, j)) /
                  (m(k, j) + m(k, j - 1));
      });
      parallel_for({rows, columns}, [&](Index k, Index j) {
        u(k, j) += s * flux(a, b, z, k, j);
        v(k, j) += s * flux(a, b, r, k, j);
      });
      parallel_for({rows, columns}, [&](Index k, Index j) {
        r_out(k, j) = r(k, j) + t * u(k, j);
        z_out(k, j) = z(k, j) + t * v(k, j);
      });
    });
  }
};

// Row 0 becomes a combination of ten of the other twelve. The weight `wN` belongs to row N.
struct IntPredict {
  static auto arguments(Data& data) {
    const Long n = data.size();
    const auto weight = [&] { return data.scalar(); };
    return std::tuple{data.constant(1.0, 13, n).as(Role::output, n),
                      weight(),
                      weight(),
                      weight(),
                      weight(),
                      weight(),
                      weight(),
                      weight(),
                      weight()};
  }

  static void loop(RawMut<double, 2> p, double w6, double w7, double w8, double w9, double w10, double w11,
                   double w12, double w4_5) {
#pragma omp parallel for
    for (Long i = 0; i < p.extent(1); ++i) {
      p(0, i) = w12 * p(12, i) + w11 * p(11, i) + w10 * p(10, i) + w9 * p(9, i) + w8 * p(8, i) +
                w7 * p(7, i) + w6 * p(6, i) + w4_5 * (p(4, i) + p(5, i)) + p(2, i);
    }
  }

  static Kernel kernel() {
    return Kernel(
        "int_predict", [](Mut<double, 2> p, Val<double> w6, Val<double> w7, Val<double> w8, Val<double> w9,
                          Val<double> w10, Val<double> w11, Val<double> w12, Val<double> w4_5) {
          parallel_for(p.extent(1), [&](Index i) {
            p(0, i) = w12 * p(12, i) + w11 * p(11, i) + w10 * p(10, i) + w9 * p(9, i) + w8 * p(8, i) +
                      w7 * p(7, i) + w6 * p(6, i) + w4_5 * (p(4, i) + p(5, i)) + p(2, i);
          });
        });
  }
};

struct Planckian {
  static auto arguments(Data& data) {
    const Long n = data.size();
    return std::tuple{data.ramp(n), data.ramp(n), data.ramp(n), data.ramp(n), data.zeros(n).as(Role::output)};
  }

  static void loop(RawIn<double> x, RawMut<double> y, RawIn<double> u, RawIn<double> v, RawMut<double> w) {
#pragma omp parallel for
    for (Long i = 0; i < w.size(); ++i) {
      y[i] = u[i] / v[i];
      w[i] = x[i] / (std::exp(y[i]) - 1.0);
    }
  }

  static Kernel kernel() {
    return Kernel("planckian", [](In<double> x, Mut<double> y, In<double> u, In<double> v, Mut<double> w) {
      parallel_for(w.size(), [&](Index i) {
        y[i] = u[i] / v[i];
        w[i] = x[i] / (exp(y[i]) - 1.0);
      });
    });
  }
};

}  // namespace

std::vector<Benchmark> lcals_benchmarks() {
  return {
      define<Hydro1d>("Lcals_HYDRO_1D"),
      define<Hydro2d>("Lcals_HYDRO_2D"),
      define<IntPredict>("Lcals_INT_PREDICT"),
      define<Planckian>("Lcals_PLANCKIAN"),
  };
}

}  // namespace sublet::bench
