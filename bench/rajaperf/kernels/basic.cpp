// Loops whose items each write their own elements, from the suite's Basic and Stream groups.
#include <algorithm>
#include <cmath>

#include "rajaperf/define.hpp"

namespace sublet::bench {
namespace {

struct Daxpy {
  static auto arguments(Data& data) {
    return std::tuple{data.zeros(data.size()).as(Role::output), data.ramp(data.size()), data.scalar()};
  }

  static void loop(RawMut<double> y, RawIn<double> x, double a) {
#pragma omp parallel for
    for (Long i = 0; i < y.size(); ++i) y[i] += a * x[i];
  }

  static Kernel kernel() {
    return Kernel("daxpy", [](Mut<double> y, In<double> x, Val<double> a) {
      parallel_for(y.size(), [&](Index i) { y[i] += a * x[i]; });
    });
  }
};

struct IfQuad {
  static auto arguments(Data& data) {
    const Long n = data.size();
    return std::tuple{data.signed_ramp(n), data.ramp(n), data.ramp(n), data.zeros(n).as(Role::output),
                      data.zeros(n).as(Role::output)};
  }

  static void loop(RawIn<double> a, RawIn<double> b, RawIn<double> c, RawMut<double> x1, RawMut<double> x2) {
#pragma omp parallel for
    for (Long i = 0; i < a.size(); ++i) {
      const double discriminant = b[i] * b[i] - 4.0 * a[i] * c[i];
      if (discriminant >= 0.0) {
        const double root = std::sqrt(discriminant);
        x1[i] = (-b[i] - root) / (2.0 * a[i]);
        x2[i] = (-b[i] + root) / (2.0 * a[i]);
      } else {
        x1[i] = 0.0;
        x2[i] = 0.0;
      }
    }
  }

  static Kernel kernel() {
    return Kernel("if_quad", [](In<double> a, In<double> b, In<double> c, Mut<double> x1, Mut<double> x2) {
      parallel_for(a.size(), [&](Index i) {
        const auto discriminant = b[i] * b[i] - 4.0 * a[i] * c[i];
        Var<double> first, second;
        when(discriminant >= 0.0, [&] {
          const auto root = sqrt(discriminant);
          first = (-b[i] - root) / (2.0 * a[i]);
          second = (-b[i] + root) / (2.0 * a[i]);
        });
        x1[i] = first;
        x2[i] = second;
      });
    });
  }
};

struct Init3 {
  static auto arguments(Data& data) {
    const auto output = [&] { return data.zeros(data.size()).as(Role::output); };
    return std::tuple{output(), output(), output(), data.ramp(data.size()), data.ramp(data.size())};
  }

  static void loop(RawMut<double> out1, RawMut<double> out2, RawMut<double> out3, RawIn<double> in1,
                   RawIn<double> in2) {
#pragma omp parallel for
    for (Long i = 0; i < out1.size(); ++i) out1[i] = out2[i] = out3[i] = -in1[i] - in2[i];
  }

  static Kernel kernel() {
    return Kernel("init3",
                  [](Mut<double> out1, Mut<double> out2, Mut<double> out3, In<double> in1, In<double> in2) {
                    parallel_for(out1.size(), [&](Index i) {
                      const auto value = -in1[i] - in2[i];
                      out1[i] = value;
                      out2[i] = value;
                      out3[i] = value;
                    });
                  });
  }
};

struct MatMatShared {
  static constexpr Long tile = 16;

  static auto arguments(Data& data) {
    const Long n = data.square_edge();
    return std::tuple{data.constant(1.0, n, n), data.constant(1.0, n, n), data.zeros(n, n).as(Role::output)};
  }

  // The same tiles as the kernel's, with the cache in place of shared memory.
  static void loop(RawIn<double, 2> a, RawIn<double, 2> b, RawMut<double, 2> c) {
    const Long n = c.extent(0);
#pragma omp parallel for collapse(2)
    for (Long top = 0; top < n; top += tile) {
      for (Long left = 0; left < n; left += tile) {
        const Long height = std::min(tile, n - top), width = std::min(tile, n - left);
        double sums[tile][tile] = {};
        for (Long first = 0; first < n; first += tile) {
          for (Long y = 0; y < height; ++y) {
            for (Long k = first; k < std::min(first + tile, n); ++k) {
              for (Long x = 0; x < width; ++x) sums[y][x] += a(top + y, k) * b(k, left + x);
            }
          }
        }
        for (Long y = 0; y < height; ++y) std::copy_n(sums[y], width, &c(top + y, left));
      }
    }
  }

  static Kernel kernel() {
    return Kernel("mat_mat_shared", [](In<double, 2> a, In<double, 2> b, Mut<double, 2> c) {
      auto tiles = c.tiles(tile, tile);
      parallel_groups({tiles.extent(0), tiles.extent(1)}, {tile, tile}, [&](Group group, Index gy, Index gx) {
        Shared<double, 2> a_tile(tile, tile), b_tile(tile, tile);
        PerItem<double> sum(0);
        serial_for(ceil_div(a.extent(1), tile), [&](Index step) {
          group.each([&](Index y, Index x) {
            a_tile(y, x) = a.get_or({gy * tile + y, step * tile + x}, 0);
            b_tile(y, x) = b.get_or({step * tile + y, gx * tile + x}, 0);
          });
          group.each([&](Index y, Index x) {
            serial_for(tile, [&](Index k) { sum += a_tile(y, k) * b_tile(k, x); });
          });
        });
        group.each([&](Index y, Index x) {
          when(tiles.contains(gy, gx, y, x), [&] { tiles(gy, gx, y, x) = sum; });
        });
      });
    });
  }
};

struct NestedInit {
  static auto arguments(Data& data) {
    const Long n = data.cube_edge();
    return std::tuple{data.zeros(n, n, n).as(Role::output)};
  }

  static void loop(RawMut<double, 3> out) {
#pragma omp parallel for
    for (Long k = 0; k < out.extent(0); ++k) {
      for (Long j = 0; j < out.extent(1); ++j) {
        for (Long i = 0; i < out.extent(2); ++i) {
          out(k, j, i) = 1e-8 * static_cast<double>(i) * static_cast<double>(j) * static_cast<double>(k);
        }
      }
    }
  }

  static Kernel kernel() {
    return Kernel("nested_init", [](Mut<double, 3> out) {
      parallel_for(out.shape(), [&](Index k, Index j, Index i) {
        out(k, j, i) = 1e-8 * cast<double>(i) * cast<double>(j) * cast<double>(k);
      });
    });
  }
};

struct Copy {
  static auto arguments(Data& data) {
    return std::tuple{data.ramp(data.size()), data.zeros(data.size()).as(Role::output)};
  }

  static void loop(RawIn<double> a, RawMut<double> c) {
#pragma omp parallel for
    for (Long i = 0; i < c.size(); ++i) c[i] = a[i];
  }

  static Kernel kernel() {
    return Kernel("copy",
                  [](In<double> a, Mut<double> c) { parallel_for(c.size(), [&](Index i) { c[i] = a[i]; }); });
  }
};

struct Triad {
  static auto arguments(Data& data) {
    const Long n = data.size();
    return std::tuple{data.zeros(n).as(Role::output), data.ramp(n), data.ramp(n), data.scalar()};
  }

  static void loop(RawMut<double> a, RawIn<double> b, RawIn<double> c, double alpha) {
#pragma omp parallel for
    for (Long i = 0; i < a.size(); ++i) a[i] = b[i] + alpha * c[i];
  }

  static Kernel kernel() {
    return Kernel("triad", [](Mut<double> a, In<double> b, In<double> c, Val<double> alpha) {
      parallel_for(a.size(), [&](Index i) { a[i] = b[i] + alpha * c[i]; });
    });
  }
};

}  // namespace

std::vector<Benchmark> basic_benchmarks() {
  return {
      define<Daxpy>("Basic_DAXPY"),
      define<IfQuad>("Basic_IF_QUAD"),
      define<Init3>("Basic_INIT3"),
      define<MatMatShared>("Basic_MAT_MAT_SHARED"),
      define<NestedInit>("Basic_NESTED_INIT"),
      define<Copy>("Stream_COPY"),
      define<Triad>("Stream_TRIAD"),
  };
}

}  // namespace sublet::bench
