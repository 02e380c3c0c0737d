// Dense linear algebra and stencils from PolyBench.
#include "rajaperf/define.hpp"

namespace sublet::bench {
namespace {

struct Atax {
  static auto arguments(Data& data) {
    const Long n = data.square_edge();
    return std::tuple{data.ramp(n), data.ramp(n), data.ramp(n, n), data.zeros(n).as(Role::output)};
  }

  static void loop(RawMut<double> ax, RawIn<double> x, RawIn<double, 2> a, RawMut<double> y) {
#pragma omp parallel for
    for (Long i = 0; i < a.extent(0); ++i) {
      double dot = 0;
      for (Long j = 0; j < a.extent(1); ++j) dot += a(i, j) * x[j];
      ax[i] = dot;
    }
#pragma omp parallel for
    for (Long j = 0; j < a.extent(1); ++j) {
      double dot = 0;
      for (Long i = 0; i < a.extent(0); ++i) dot += a(i, j) * ax[i];
      y[j] = dot;
    }
  }

  static Kernel kernel() {
    return Kernel("atax", [](Mut<double> ax, In<double> x, In<double, 2> a, Mut<double> y) {
      parallel_for(a.extent(0), [&](Index i) {
        Var<double> dot;
        serial_for(a.extent(1), [&](Index j) { dot += a(i, j) * x[j]; });
        ax[i] = dot;
      });
      parallel_for(a.extent(1), [&](Index j) {
        Var<double> dot;
        serial_for(a.extent(0), [&](Index i) { dot += a(i, j) * ax[i]; });
        y[j] = dot;
      });
    });
  }
};

// The suite also scales C by beta, but then overwrites it, so beta has no effect and is left out.
struct Gemm {
  static auto arguments(Data& data) {
    const Long n = data.square_edge(), depth = n * 6 / 5;
    return std::tuple{data.ramp(n, depth), data.ramp(depth, n), data.zeros(n, n).as(Role::output), 0.62};
  }

  static void loop(RawIn<double, 2> a, RawIn<double, 2> b, RawMut<double, 2> c, double alpha) {
#pragma omp parallel for
    for (Long i = 0; i < c.extent(0); ++i) {
      for (Long j = 0; j < c.extent(1); ++j) {
        double dot = 0;
        for (Long k = 0; k < a.extent(1); ++k) dot += alpha * a(i, k) * b(k, j);
        c(i, j) = dot;
      }
    }
  }

  static Kernel kernel() {
    return Kernel("gemm", [](In<double, 2> a, In<double, 2> b, Mut<double, 2> c, Val<double> alpha) {
      parallel_for(c.shape(), [&](Index i, Index j) {
        Var<double> dot;
        serial_for(a.extent(1), [&](Index k) { dot += alpha * a(i, k) * b(k, j); });
        c(i, j) = dot;
      });
    });
  }
};

struct Heat3d {
  static auto arguments(Data& data) {
    const Long n = data.cube_edge() + 2;
    return std::tuple{data.ramp(n, n, n).as(Role::output), data.ramp(n, n, n).as(Role::output)};
  }

  static auto diffused(const auto& u, const auto& i, const auto& j, const auto& k) {
    const auto centre = u(i, j, k);
    return 0.125 * (u(i + 1, j, k) - 2.0 * centre + u(i - 1, j, k)) +
           0.125 * (u(i, j + 1, k) - 2.0 * centre + u(i, j - 1, k)) +
           0.125 * (u(i, j, k + 1) - 2.0 * centre + u(i, j, k - 1)) + centre;
  }

  static void loop(RawMut<double, 3> a, RawMut<double, 3> b) {
    const auto step = [](RawMut<double, 3> from, RawMut<double, 3> to) {
#pragma omp parallel for
      for (Long i = 1; i < to.extent(0) - 1; ++i) {
        for (Long j = 1; j < to.extent(1) - 1; ++j) {
          for (Long k = 1; k < to.extent(2) - 1; ++k) to(i, j, k) = diffused(from, i, j, k);
        }
      }
    };
    step(a, b);
    step(b, a);
  }

  static Kernel kernel() {
    return Kernel("heat_3d", [](Mut<double, 3> a, Mut<double, 3> b) {
      const auto step = [](Mut<double, 3>& from, Mut<double, 3>& to) {
        const auto interior = [&](int axis) { return Range(1, to.extent(axis) - 1); };
        parallel_for({interior(0), interior(1), interior(2)},
                     [&](Index i, Index j, Index k) { to(i, j, k) = diffused(from, i, j, k); });
      };
      step(a, b);
      step(b, a);
    });
  }
};

struct Jacobi2d {
  static auto arguments(Data& data) {
    const Long n = data.square_edge() + 2;
    return std::tuple{data.ramp(n, n).as(Role::output), data.ramp(n, n).as(Role::output)};
  }

  static auto averaged(const auto& u, const auto& i, const auto& j) {
    return 0.2 * (u(i, j) + u(i, j - 1) + u(i, j + 1) + u(i + 1, j) + u(i - 1, j));
  }

  static void loop(RawMut<double, 2> a, RawMut<double, 2> b) {
    const auto step = [](RawMut<double, 2> from, RawMut<double, 2> to) {
#pragma omp parallel for
      for (Long i = 1; i < to.extent(0) - 1; ++i) {
        for (Long j = 1; j < to.extent(1) - 1; ++j) to(i, j) = averaged(from, i, j);
      }
    };
    step(a, b);
    step(b, a);
  }

  static Kernel kernel() {
    return Kernel("jacobi_2d", [](Mut<double, 2> a, Mut<double, 2> b) {
      const auto step = [](Mut<double, 2>& from, Mut<double, 2>& to) {
        parallel_for({Range(1, to.extent(0) - 1), Range(1, to.extent(1) - 1)},
                     [&](Index i, Index j) { to(i, j) = averaged(from, i, j); });
      };
      step(a, b);
      step(b, a);
    });
  }
};

}  // namespace

std::vector<Benchmark> polybench_benchmarks() {
  return {
      define<Atax>("Polybench_ATAX"),
      define<Gemm>("Polybench_GEMM"),
      define<Heat3d>("Polybench_HEAT_3D"),
      define<Jacobi2d>("Polybench_JACOBI_2D"),
  };
}

}  // namespace sublet::bench
