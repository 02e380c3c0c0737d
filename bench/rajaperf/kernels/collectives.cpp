// Loops whose items combine their values, from several of the suite's groups: reductions, scans and atomics.
#include <algorithm>
#include <cstdint>
#include <limits>
#include <numeric>
#include <utility>

#include "rajaperf/define.hpp"
#include "rajaperf/mesh.hpp"

namespace sublet::bench {
namespace {

template <class T>
void serial_exclusive_scan(const auto& in, RawMut<T> out) {
  T sum = 0;
  for (Long i = 0; i < in.size(); ++i) {
    out[i] = sum;
    sum += in[i];
  }
}

struct Histogram {
  using Count = std::uint64_t;
  static constexpr Long bin_count = 10;

  // The suite's items fill one bin after another, in runs of pseudo-random length.
  static auto arguments(Data& data) {
    Array<double> ends = data.uniform(bin_count);
    std::ranges::sort(ends.values());
    Array<Long> bins({data.size()});
    if (data.is_random()) {
      for (Long& bin : bins.values()) bin = static_cast<Long>(data.draw({0, bin_count}));
    } else {
      tabulate(bins.values(), [inner = ends.values().first(bin_count - 1), n = bins.size()](Long i) {
        return std::ranges::upper_bound(inner, static_cast<double>(i) / static_cast<double>(n)) -
               inner.begin();
      });
    }
    return std::tuple{std::move(bins), data.zeros<Count>(bin_count).as(Role::counts)};
  }

  static void loop(RawIn<Long> bins, RawMut<Count> counts) {
    Count* const totals = counts.data;
    std::fill_n(totals, counts.size(), 0);
#pragma omp parallel for reduction(+ : totals[ : counts.size()])
    for (Long i = 0; i < bins.size(); ++i) ++totals[bins[i]];
  }

  static Kernel kernel() {
    return Kernel("histogram", [](In<Long> bins, Mut<Count> counts) {
      parallel_for(counts.size(), [&](Index bin) { counts[bin] = 0; });
      parallel_for(bins.size(), [&](Index i) { atomic_add(counts[bins[i]], 1); });
    });
  }
};

struct Scan {
  static auto arguments(Data& data) {
    return std::tuple{data.uniform(data.size()), data.zeros(data.size()).as(Role::output)};
  }

  static void loop(RawIn<double> x, RawMut<double> y) { serial_exclusive_scan(x, y); }

  static Kernel kernel() {
    return Kernel("scan", [](In<double> x, Mut<double> y) { exclusive_scan(x, y); });
  }
};

struct NodalAccumulation3d {
  static auto arguments(Data& data) {
    Mesh mesh = Mesh::cube(data);
    return std::tuple{data.zeros(mesh.nodes()).as(Role::output), data.constant(1.0, mesh.zones()),
                      mesh.real_zones(), mesh.row(), mesh.plane()};
  }

  static void loop(RawMut<double> x, RawIn<double> vol, RawIn<Long> real_zones, Long row, Long plane) {
#pragma omp parallel for
    for (Long i = 0; i < real_zones.size(); ++i) {
      const Long zone = real_zones[i];
      const double share = 0.125 * vol[zone];
      for (int corner = 0; corner < 8; ++corner) {
#pragma omp atomic
        x[zone + corner / 4 * plane + corner / 2 % 2 * row + corner % 2] += share;
      }
    }
  }

  static Kernel kernel() {
    return Kernel("nodal_accumulation_3d",
                  [](Mut<double> x, In<double> vol, In<Long> real_zones, Const<Long> row, Const<Long> plane) {
                    parallel_for(real_zones.size(), [&](Index i) {
                      const Index zone = real_zones[i];
                      const auto share = 0.125 * vol[zone];
                      for (int corner = 0; corner < 8; ++corner) {
                        atomic_add(x[zone + corner / 4 * plane + corner / 2 % 2 * row + corner % 2], share);
                      }
                    });
                  });
  }
};

// Lists the positions of the negative values. The scan has one element more, which receives their number.
struct IndexList3Loop {
  static auto arguments(Data& data) {
    const Long n = data.size();
    return std::tuple{data.signed_ramp(n), data.signs(n).as(Role::output), data.zeros<Long>(n + 1),
                      data.zeros<Long>(n + 1), data.zeros<Long>().as(Role::result)};
  }

  static void loop(RawIn<double> x, RawMut<int> list, RawMut<Long> flags, RawMut<Long> offsets,
                   RawMut<Long, 0> length) {
    const Long n = x.size();
#pragma omp parallel for
    for (Long i = 0; i < n; ++i) flags[i] = x[i] < 0.0;
    serial_exclusive_scan(flags, offsets);
#pragma omp parallel for
    for (Long i = 0; i < n; ++i) {
      if (offsets[i] != offsets[i + 1]) list[offsets[i]] = static_cast<int>(i);
    }
    length() = offsets[n];
  }

  static Kernel kernel() {
    return Kernel("indexlist_3loop", [](In<double> x, Mut<int> list, Mut<Long> flags, Mut<Long> offsets,
                                        Mut<Long, 0> length) {
      const Index n = x.size();
      parallel_for(n, [&](Index i) { flags[i] = cast<Long>(x[i] < 0.0); });
      exclusive_scan(flags, offsets);
      // No slot has two writers, but only the data shows it. An exchange is safe anywhere.
      parallel_for(n, [&](Index i) {
        when(offsets[i] != offsets[i + 1], [&] { atomic_exchange(list[offsets[i]], cast<int>(i)); });
        when(i == n - 1, [&] { atomic_exchange(length(), offsets[n]); });
      });
    });
  }
};

struct PiReduce {
  static auto arguments(Data& data) { return std::tuple{data.size(), data.zeros().as(Role::result)}; }

  static void loop(Long steps, RawMut<double, 0> pi) {
    const double dx = 1.0 / static_cast<double>(steps);
    double area = 0;
#pragma omp parallel for reduction(+ : area)
    for (Long i = 0; i < steps; ++i) {
      const double x = (static_cast<double>(i) + 0.5) * dx;
      area += dx / (1.0 + x * x);
    }
    pi() = 4.0 * area;
  }

  static Kernel kernel() {
    return Kernel("pi_reduce", [](Index steps, Mut<double, 0> pi) {
      const auto dx = 1.0 / cast<double>(steps);
      Sum<double> area;
      parallel_for(steps, [&](Index i) {
        const auto x = (cast<double>(i) + 0.5) * dx;
        area += dx / (1.0 + x * x);
      });
      pi() = 4.0 * area.value();
    });
  }
};

// The three results share a buffer, so that they reach the host in one transfer.
struct Reduce3Int {
  static auto arguments(Data& data) {
    return std::tuple{data.signs(data.size()), data.zeros<int>(3).as(Role::result)};
  }

  static void loop(RawIn<int> values, RawMut<int> out) {
    int sum = 0, least = std::numeric_limits<int>::max(), greatest = std::numeric_limits<int>::min();
#pragma omp parallel for reduction(+ : sum) reduction(min : least) reduction(max : greatest)
    for (Long i = 0; i < values.size(); ++i) {
      sum += values[i];
      least = std::min(least, values[i]);
      greatest = std::max(greatest, values[i]);
    }
    out[0] = sum;
    out[1] = least;
    out[2] = greatest;
  }

  static Kernel kernel() {
    return Kernel("reduce3_int", [](In<int> values, Mut<int> out) {
      Sum<int> sum;
      Min<int> least;
      Max<int> greatest;
      parallel_for(values.size(), [&](Index i) {
        sum += values[i];
        least.add(values[i]);
        greatest.add(values[i]);
      });
      out[0] = sum.value();
      out[1] = least.value();
      out[2] = greatest.value();
    });
  }
};

struct FirstMin {
  static auto arguments(Data& data) {
    Array<double> x = data.zeros(data.size());
    if (!data.is_random()) x[x.size() / 2] = -1e10;
    return std::tuple{std::move(x), data.zeros<Long>().as(Role::result)};
  }

  static void loop(RawIn<double> x, RawMut<Long, 0> position) {
    using Candidate = std::pair<double, Long>;  // ordered by value, then by position
#pragma omp declare reduction(first_min:Candidate : omp_out = std::min(omp_out, omp_in)) \
    initializer(omp_priv = omp_orig)
    Candidate least{x[0], 0};
#pragma omp parallel for reduction(first_min : least)
    for (Long i = 0; i < x.size(); ++i) {
      if (x[i] < least.first) least = {x[i], i};
    }
    position() = least.second;
  }

  static Kernel kernel() {
    return Kernel("first_min", [](In<double> x, Mut<Long, 0> position) {
      MinLoc<double> least;
      parallel_for(x.size(), [&](Index i) { least.add(x[i], i); });
      position() = least.index();
    });
  }
};

// The suite's checksum is the total over all repetitions.
struct Dot {
  static auto arguments(Data& data) {
    return std::tuple{data.ramp(data.size()), data.ramp(data.size()), data.zeros().as(Role::result)};
  }

  static void loop(RawIn<double> a, RawIn<double> b, RawMut<double, 0> total) {
    // In blocks: at the large size, one thread's running sum would drift past the suite's tolerance.
    constexpr Long block = 4096;
    double dot = 0;
#pragma omp parallel for reduction(+ : dot)
    for (Long begin = 0; begin < a.size(); begin += block) {
      dot += std::inner_product(&a[begin], a.data + std::min(begin + block, a.size()), &b[begin], 0.0);
    }
    total() += dot;
  }

  static Kernel kernel() {
    return Kernel("dot", [](In<double> a, In<double> b, Mut<double, 0> total) {
      Sum<double> dot;
      parallel_for(a.size(), [&](Index i) { dot += a[i] * b[i]; });
      total() += dot.value();
    });
  }
};

}  // namespace

std::vector<Benchmark> collective_benchmarks() {
  return {
      define<Histogram>("Algorithm_HISTOGRAM"),
      define<Scan>("Algorithm_SCAN"),
      define<NodalAccumulation3d>("Apps_NODAL_ACCUMULATION_3D"),
      define<IndexList3Loop>("Basic_INDEXLIST_3LOOP"),
      define<PiReduce>("Basic_PI_REDUCE"),
      define<Reduce3Int>("Basic_REDUCE3_INT"),
      define<FirstMin>("Lcals_FIRST_MIN"),
      define<Dot>("Stream_DOT"),
  };
}

}  // namespace sublet::bench
