// The applications' problems, and their twins in plain CUDA. nvcc reads this header.
//
// What one thread of a twin does is a function here, which a plain loop on the host calls too: that is the
// reference for small runs.
#pragma once

#include <array>
#include <cmath>
#include <cstdint>

#include "harness/call.hpp"

#ifdef __CUDACC__
#define SUBLET_ANYWHERE __host__ __device__ __forceinline__
#else
#define SUBLET_ANYWHERE inline
#endif

namespace sublet::bench::workloads {

namespace cg {

/// The solver stops when the squared residual has fallen to this part of the first, or after `rounds`.
constexpr double goal = 1e-20;

struct Problem {
  int size, rounds;
  const int *offsets, *columns;
  const double *values, *b;
  double *x, *r, *p, *q;
};

}  // namespace cg

namespace hydro {

// clang-format off
enum Field : std::uint8_t {
  rho0, rho1, e0, e1, pressure, viscosity, sound, u0, u1, v0, v1, flux_x, flux_y, mass_x, mass_y,
  volume_before, volume_after, carried, node_flux, node_before, node_after, field_count
};
// clang-format on

/// The direction of a sweep.
enum class Axis : std::uint8_t { x, y };

/// Each field is a square of `n + 5`, with cells from 2 to `n + 1` and nodes from 2 to `n + 2`.
struct Mesh {
  int n;
  std::array<double*, field_count> fields;
  double* dt;
};

}  // namespace hydro

namespace md {

/// Atoms interact within the cutoff, and are listed as neighbours within reach.
constexpr double cutoff = 2.5, reach = 2.8, time_step = 0.005;
constexpr int most_neighbours = 112;

struct PlainVec {
  double x, y, z;
};
struct alignas(16) PlainAtom {
  double x, y, z;
};

/// A cube with `cells` cells each way. Its lists are rebuilt once, and serve for `steps` steps.
struct Melt {
  int count, cells, steps;
  double box;
  PlainAtom* atoms;
  PlainVec* velocity;
  int *cell, *place, *first, *members, *found, *neighbours;
};

}  // namespace md

namespace nbody {

constexpr float softening = 1e-3f;

/// A position and a mass, or an acceleration and 0.
struct alignas(16) Float4 {
  float x, y, z, w;
};

SUBLET_ANYWHERE void attract(const Float4& me, const Float4& other, Float4& sum) {
  const float x = other.x - me.x, y = other.y - me.y, z = other.z - me.z;
#ifdef __CUDA_ARCH__
  const float inverse = rsqrtf(softening + x * x + y * y + z * z);
#else
  const float inverse = 1 / std::sqrt(softening + x * x + y * y + z * z);
#endif
  const float pull = other.w * inverse * inverse * inverse;
  sum.x += pull * x;
  sum.y += pull * y;
  sum.z += pull * z;
}

}  // namespace nbody

namespace xs {

constexpr int materials = 12, channels = 5;
constexpr std::uint64_t lcg_multiplier = 2806196910506780709u, lcg_mask = ~std::uint64_t{0} >> 1,
                        lcg_seed = 1070;

/// Whether a lookup searches all nuclides' energies at once, or those of each nuclide in turn.
enum class Grid : std::uint8_t { unionized, nuclide };

struct Point {
  double energy;
  double section[channels];
};

struct Sizes {
  int lookups, nuclides, points;
  int widest;  ///< the most nuclides in a material
};

struct Tables {
  const Point* grid;
  const double* unionized;
  const int* below;
  const double* share;
  const int *count, *member;
  const double* density;
};

template <class Energy>
SUBLET_ANYWHERE int last_below(int count, double e, Energy energy) {
  int low = 0, high = count - 1;
  while (high - low > 1) {
    const int middle = (low + high) / 2;
    (energy(middle) > e ? high : low) = middle;
  }
  return low;
}

/// The largest cross section of lookup `i`.
template <Grid Kind>
SUBLET_ANYWHERE double look_up(int i, const Sizes& sizes, const Tables& t) {
  std::uint64_t state = lcg_seed;
  for (std::uint64_t skip = std::uint64_t{2} * i, a = lcg_multiplier, c = 1; skip != 0; skip >>= 1) {
    if ((skip & 1) != 0) state = state * a + c;
    c *= a + 1;
    a *= a;
  }
  const auto draw = [&] {
    return static_cast<double>(state = (state * lcg_multiplier + 1) & lcg_mask) * 0x1p-63;
  };
  const double e = draw(), roll = draw();
  int m = 0;
  while (m < materials - 1 && roll >= t.share[m]) ++m;
  const int u = Kind == Grid::unionized
                    ? last_below(sizes.nuclides * sizes.points, e, [&](int k) { return t.unionized[k]; })
                    : 0;
  double total[channels] = {};
  for (int k = 0; k < t.count[m]; ++k) {
    const int nuclide = t.member[m * sizes.widest + k];
    const Point* own = t.grid + nuclide * sizes.points;
    const int at = Kind == Grid::unionized
                       ? t.below[u * sizes.nuclides + nuclide]
                       : last_below(sizes.points, e, [&](int j) { return own[j].energy; });
    const Point low = own[at], high = own[at + 1];
    const double f = (high.energy - e) / (high.energy - low.energy);
    for (int c = 0; c < channels; ++c)
      total[c] +=
          t.density[m * sizes.widest + k] * (high.section[c] - f * (high.section[c] - low.section[c]));
  }
  return std::fmax(std::fmax(std::fmax(total[0], total[1]), std::fmax(total[2], total[3])), total[4]);
}

}  // namespace xs

namespace su3 {

struct alignas(8) Complex {
  float re, im;
};
struct Row {
  Complex at[3];
};
struct Matrix {
  Row row[3];
};
/// As MILC lays it out.
struct Site {
  Matrix link[4];
  int x, y, z, t, index, parity, padding[2];
};

constexpr int entries_in_site = 36;

SUBLET_ANYWHERE void multiply_entry(int entry, const Site* a, const Matrix* b, Site* c) {
  const int s = entry / entries_in_site, d = entry % entries_in_site / 9, i = entry % 9 / 3, j = entry % 3;
  Complex sum{};
  for (int k = 0; k < 3; ++k) {
    const Complex p = a[s].link[d].row[i].at[k], q = b[d].row[k].at[j];
    sum.re += p.re * q.re - p.im * q.im;
    sum.im += p.re * q.im + p.im * q.re;
  }
  c[s].link[d].row[i].at[j] = sum;
}

}  // namespace su3

#ifdef SUBLET_BENCH_TWINS

Call cg_twin(Stream stream, const cg::Problem& problem);
/// It makes all the rounds, and tests nothing.
Call cg_graph_twin(Stream stream, const cg::Problem& problem);
Call hydro_twin(Stream stream, const hydro::Mesh& mesh);
Call hydro_graph_twin(Stream stream, const hydro::Mesh& mesh);
Call md_twin(Stream stream, const md::Melt& melt);
/// `count` is a multiple of 256.
Call nbody_twin(Stream stream, int count, const nbody::Float4* bodies, nbody::Float4* accelerations);
Call xs_twin(Stream stream, xs::Grid grid, const xs::Sizes& sizes, const xs::Tables& tables, double* largest);
Call su3_twin(Stream stream, int sites, const su3::Site* a, const su3::Matrix* b, su3::Site* c);

#else

inline constexpr Absent cg_twin, cg_graph_twin, hydro_twin, hydro_graph_twin, md_twin, nbody_twin, xs_twin,
    su3_twin;

#endif

}  // namespace sublet::bench::workloads
