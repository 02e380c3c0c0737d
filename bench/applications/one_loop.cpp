// The applications that are one loop each: nbody, xs and su3.
#include <complex>
#include <numeric>
#include <sublet/linalg.hpp>

#include "applications/cases.hpp"
#include "applications/comparison.hpp"

namespace sublet::bench::workloads {
namespace {

/// In [0, 1).
double uniform(Long position, unsigned seed) { return (noise(position, seed) + 1) / 2; }

}  // namespace

// Gravity between all pairs of bodies.
namespace nbody {
namespace {

void accelerate(In<Float4> bodies, Mut<Float4> out) {
  struct Loaded {
    Val<float> x, y, z, mass;
  };
  const auto load = [&](Index i) {
    return Loaded{bodies.field(&Float4::x)[i], bodies.field(&Float4::y)[i], bodies.field(&Float4::z)[i],
                  bodies.field(&Float4::w)[i]};
  };
  parallel_for(bodies.size(), [&](Index i) {
    const Loaded me = load(i);
    Var<float> ax, ay, az;
    serial_for(bodies.size(), [&](Index j) {
      const Loaded other = load(j);
      const auto x = other.x - me.x, y = other.y - me.y, z = other.z - me.z;
      const auto inverse = rsqrt(softening + x * x + y * y + z * z),
                 pull = other.mass * inverse * inverse * inverse;
      ax += pull * x;
      ay += pull * y;
      az += pull * z;
    });
    out.field(&Float4::x)[i] = ax;
    out.field(&Float4::y)[i] = ay;
    out.field(&Float4::z)[i] = az;
    out.field(&Float4::w)[i] = 0;
  });
}

std::vector<double> flatten(const auto& vectors) {
  std::vector<double> flat;
  for (const Float4& v : vectors) flat.insert(flat.end(), {v.x, v.y, v.z, v.w});
  return flat;
}

}  // namespace
}  // namespace nbody

void gravity(Bench& bench) {
  using nbody::Float4;
  const int n = bench.small() ? 256 : 135'168;
  std::vector<Float4> cloud;
  for (int i = 0; i < n; ++i) {
    const auto draw = [&](unsigned seed) { return static_cast<float>(uniform(i, seed)); };
    cloud.push_back({draw(1), draw(2), draw(3), draw(4) / static_cast<float>(n)});
  }
  const Buffer<Float4> bodies(cloud);
  Buffer<Float4> out(n);
  const auto twin = [&](Loans& loans) {
    return nbody_twin(loans.stream(), n, loans.read(bodies), loans.write(out));
  };
  const auto reference = [&] {
    std::vector<Float4> sums(n);
    for (int i = 0; i < n; ++i) {
      for (const Float4& other : cloud) nbody::attract(cloud[i], other, sums[i]);
    }
    return nbody::flatten(sums);
  };
  measure_beside_twin(bench,
                      {.launches = {{Kernel("nbody", nbody::accelerate), bodies, out}},
                       .reset = [&] { std::ranges::fill(out.write(), Float4{NAN, NAN, NAN, NAN}); },
                       .peer = Peer{"CUDA", twin}},
                      {[&] { return nbody::flatten(out.read()); }, reference, 2e-4});
}

// Lookups of neutron cross sections, after XSBench.
namespace xs {
namespace {

Val<int> search(In<double> energies, Val<double> e) {
  Var<int> low, high = cast<int>(energies.size()) - 1;
  while_loop([&] { return high - low > 1; },
             [&] {
               const auto middle = (low + high) / 2;
               when(energies[middle] > e, [&] { high = middle; }).otherwise([&] { low = middle; });
             });
  return low;
}

Kernel lookups(Grid kind) {
  const bool at_once = kind == Grid::unionized;
  return Kernel("xs", [&](In<Point, 2> grid, In<double> unionized, In<int, 2> below, In<double> share,
                          In<int> count, In<int, 2> member, In<double, 2> density, Mut<double> largest) {
    const auto energy = grid.field(&Point::energy);
    const auto section = grid.field(&Point::section);
    parallel_for(largest.size(), [&](Index i) {
      // Each lookup skips ahead to its own two numbers of one random sequence.
      Var<std::uint64_t> state = lcg_seed, skip = cast<std::uint64_t>(2 * i), a = lcg_multiplier, c = 1;
      while_loop([&] { return skip != 0; },
                 [&] {
                   when((skip & 1) != 0, [&] { state = state * a + c; });
                   skip >>= 1;
                   c *= a + 1;
                   a *= a;
                 });
      const auto draw = [&] {
        return cast<double>(state = (state * lcg_multiplier + 1) & lcg_mask) * 0x1p-63;
      };
      const Val<double> e = draw(), roll = draw();
      Var<int> m;
      while_loop([&] { return m < materials - 1 && roll >= share[m]; }, [&] { ++m; });
      const Val<int> u = at_once ? search(unionized, e) : Val<int>(0);
      Var<double> total[channels];
      serial_for(count[m], [&](Index k) {
        const auto n = member(m, k), at = at_once ? below(u, n) : search(energy[n], e);
        const auto f = (energy(n, at + 1) - e) / (energy(n, at + 1) - energy(n, at));
        for (int j = 0; j < channels; ++j)
          total[j] +=
              density(m, k) * (section(n, at + 1, j) - f * (section(n, at + 1, j) - section(n, at, j)));
      });
      largest[i] = max(max(max(total[0], total[1]), max(total[2], total[3])), total[4]);
    });
  });
}

/// For each of all the energies, where it lies in the grid of each nuclide.
void index_energies(In<Point, 2> grid, In<double> unionized, Mut<int, 2> below) {
  parallel_for(below.shape(),
               [&](Index u, Index n) { below(u, n) = search(grid.field(&Point::energy)[n], unionized[u]); });
}

double energy_at(Long position, int points) {
  return (static_cast<double>(position % points) + uniform(position, 1)) / points;
}

Buffer<Point, 2> make_grid(const Sizes& sizes) {
  Buffer<Point, 2> grid({sizes.nuclides, sizes.points});
  const auto view = grid.write();
  Point* points = view.data();
  const Long count = grid.size();
#pragma omp parallel for
  for (Long k = 0; k < count; ++k) {
    points[k].energy = energy_at(k, sizes.points);
    for (int c = 0; c < channels; ++c) points[k].section[c] = uniform(k, 2 + c);
  }
  return grid;
}

void measure(Bench& bench, Grid kind) {
  const bool at_once = kind == Grid::unionized;
  const int nuclides = at_once || bench.small() ? 68 : 355;
  const Sizes sizes{.lookups = bench.small() ? 300
                               : at_once     ? 17'000'000
                                             : 2'000'000,
                    .nuclides = nuclides,
                    .points = bench.small() ? 5 : 11'303,
                    .widest = nuclides - 34};
  const auto grid = make_grid(sizes);

  std::vector<double> energies(at_once ? grid.size() : 1);
  for (std::size_t k = 0; k < energies.size(); ++k) energies[k] = energy_at(k, sizes.points);
  std::ranges::sort(energies);
  const Buffer<double> unionized(energies);
  Buffer<int, 2> below({energies.size(), nuclides});
  if (at_once) bench.device().launch(Kernel("index_energies", index_energies), grid, unionized, below);

  std::vector<double> shares{.140, .052, .275, .134, .154, .064, .066, .055, .008, .015, .025, .013},
      densities;
  std::partial_sum(shares.begin(), shares.end(), shares.begin());
  std::vector<int> members;
  for (int k = 0; k < materials * sizes.widest; ++k) {
    members.push_back(key(k, nuclides));
    densities.push_back(uniform(k, 7));
  }
  const Buffer<double> share(shares);
  const Buffer<int> count(std::vector{sizes.widest, 5, 4, 4, 27, 21, 21, 21, 21, 21, 9, 9});
  const Buffer<int, 2> member(members, {materials, sizes.widest});
  const Buffer<double, 2> density(densities, {materials, sizes.widest});
  Buffer<double> largest(sizes.lookups);

  const auto lend = [&](Loans& loans) {
    return Tables{loans.read(grid),  loans.read(unionized), loans.read(below),  loans.read(share),
                  loans.read(count), loans.read(member),    loans.read(density)};
  };
  const auto twin = [&](Loans& loans) {
    return xs_twin(loans.stream(), kind, sizes, lend(loans), loans.write(largest));
  };
  const auto outputs = [&] {
    std::vector<double> found;
    visit_bands(largest, 1 << 16, [&](double x) { found.push_back(x); });
    return found;
  };
  // Both searches find the same points, so the one that needs no index serves for both.
  const auto reference = [&] {
    Loans loans(Device::open("cpu"));
    const Tables tables = lend(loans);
    std::vector<double> expected(sizes.lookups);
    for (int i = 0; i < sizes.lookups; ++i) expected[i] = look_up<Grid::nuclide>(i, sizes, tables);
    return expected;
  };
  measure_beside_twin(
      bench,
      {.launches = {{lookups(kind), grid, unionized, below, share, count, member, density, largest}},
       .reset = poison(largest),
       .peer = Peer{"CUDA", twin}},
      {outputs, reference, 1e-10});
}

}  // namespace
}  // namespace xs

Body cross_sections(xs::Grid grid) {
  return [=](Bench& bench) { xs::measure(bench, grid); };
}

// After su3_bench: each of a site's four links is multiplied by a fixed matrix.
namespace su3 {
namespace {

using Link = linalg::mat<std::complex<float>, 3>;

/// The twin's `Site`, in Sublet's types.
struct LinkedSite {
  Link link[4];
  int x, y, z, t, index, parity, padding[2];
};
static_assert(sizeof(LinkedSite) == sizeof(Site) && sizeof(Link) == sizeof(Matrix));

void multiply(In<LinkedSite> a, In<Link> b, Mut<LinkedSite> c) {
  const auto left = a.field(&LinkedSite::link);
  const auto out = c.field(&LinkedSite::link);
  parallel_for(out.shape(), [&](Index s, Index d) { out(s, d) = left(s, d) * b[d]; });
}

void scatter_noise(Val<unsigned> seed, Mut<LinkedSite> sites) {
  const auto all =
      sites.field(&LinkedSite::link).field(&Link::rows).field(&linalg::vec<std::complex<float>, 3>::entries);
  parallel_for(all.shape(), [&](Index s, Index d, Index i, Index j) {
    const Index position = ((s * 4 + d) * 3 + i) * 3 + j;
    all(s, d, i, j) = {noise(2 * position, seed), noise(2 * position + 1, seed)};
  });
}

void append(std::vector<double>& flat, const LinkedSite& site) {
  for (int k = 0; k < entries_in_site; ++k) {
    const std::complex<float> entry = site.link[k / 9](k / 3 % 3, k % 3);
    flat.insert(flat.end(), {entry.real(), entry.imag()});
  }
}

void measure(Bench& bench) {
  const int sites = bench.small() ? 21 : 32 * 32 * 32 * 32;
  const Kernel randomise("scatter_noise", scatter_noise);
  Buffer<LinkedSite> a(sites), c(sites);
  bench.device().launch(randomise, 1u, a);
  std::vector<Link> fixed(4);
  for (int k = 0; k < entries_in_site; ++k)
    fixed[k / 9](k / 3 % 3, k % 3) = {static_cast<float>(noise(k, 2)), static_cast<float>(noise(k, 3))};
  const Buffer<Link> b(fixed);

  const auto twin = [&](Loans& loans) {
    return su3_twin(loans.stream(), sites, reinterpret_cast<const Site*>(loans.read(a)),
                    reinterpret_cast<const Matrix*>(loans.read(b)), reinterpret_cast<Site*>(loans.write(c)));
  };
  const auto outputs = [&] {
    std::vector<double> found;
    visit_bands(c, 1024, [&](const LinkedSite& site) { append(found, site); });
    return found;
  };
  const auto reference = [&] {
    std::vector<double> expected;
    for (LinkedSite site : a.read()) {
      for (int d = 0; d < 4; ++d) site.link[d] *= fixed[d];
      append(expected, site);
    }
    return expected;
  };
  measure_beside_twin(bench,
                      {.launches = {{Kernel("su3", multiply), a, b, c}},
                       .reset = [&] { bench.device().launch(randomise, 4u, c); },
                       .peer = Peer{"CUDA", twin},
                       .limit_us = limit(2 * sizeof(Site::link) * sites)},
                      {outputs, reference, 1e-5});
}

}  // namespace
}  // namespace su3

void link_products(Bench& bench) { su3::measure(bench); }

}  // namespace sublet::bench::workloads
