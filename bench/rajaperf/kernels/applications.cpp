// Kernels from LLNL's hydrodynamics and transport codes.

#include "rajaperf/define.hpp"
#include "rajaperf/kernels/zone_math.hpp"
#include "rajaperf/mesh.hpp"

namespace sublet::bench {

// These overload the plain versions in zone_math.hpp.
static Val<double> sound_speed(Val<double> squared) {
  return select(squared <= least_squared_sound_speed, least_sound_speed, sqrt(squared));
}

static Val<double> zero_if_under(Val<double> cut, Val<double> value) {
  return select(abs(value) < cut, 0.0, value);
}

namespace {

// A mesh keeps its shape for a whole simulation, so its strides are worth compiling in.
using MeshStride = Const<Long>;

// Where random data puts a lower limit, so that the limit does not hide the values that were cut to zero.
constexpr Interval negative{-1, -0.5};

struct DelDotVec2d {
  static auto arguments(Data& data) {
    Mesh mesh = Mesh::square(data);
    const Long n = mesh.nodes();
    return std::tuple{mesh.coordinates(0, 0.2),
                      mesh.coordinates(1, 0.1),
                      mesh.real_zones(),
                      data.ramp(n),
                      data.ramp(n),
                      data.zeros(n).as(Role::output),
                      mesh.row()};
  }

  static void loop(RawIn<double> x, RawIn<double> y, RawIn<Long> real_zones, RawIn<double> xdot,
                   RawIn<double> ydot, RawMut<double> div, Long row) {
#pragma omp parallel for
    for (Long i = 0; i < real_zones.size(); ++i) {
      const Long zone = real_zones[i];
      div[zone] = divergence(on_quad(x, zone, row), on_quad(y, zone, row), on_quad(xdot, zone, row),
                             on_quad(ydot, zone, row));
    }
  }

  static Kernel kernel() {
    return Kernel("del_dot_vec_2d", [](In<double> x, In<double> y, In<Long> real_zones, In<double> xdot,
                                       In<double> ydot, Mut<double> div, MeshStride row) {
      auto real_div = div.through(real_zones);
      parallel_for(real_zones.size(), [&](Index i) {
        const Index zone = real_zones[i];
        real_div[i] = divergence(on_quad(x, zone, row), on_quad(y, zone, row), on_quad(xdot, zone, row),
                                 on_quad(ydot, zone, row));
      });
    });
  }

  static constexpr auto twin = cuda::del_dot_vec_2d;
};

struct Energy {
  static auto arguments(Data& data) {
    const auto input = [&] { return data.ramp(data.size()); };
    const auto output = [&] { return data.zeros(data.size()).as(Role::output); };
    const auto scalar = [&] { return data.scalar(); };
    const auto e_min = [&] { return data.scalar(negative); };
    return std::tuple{output(), input(),  input(), input(), input(),  // e_new to p_old
                      output(), input(),  input(), input(), input(),  // q_new to p_half
                      input(),  input(),  input(), input(), input(),  // bvc to vnewc
                      scalar(), scalar(), e_min(), scalar()};
  }

  static void loop(RawMut<double> e_new, RawIn<double> e_old, RawIn<double> delvc, RawIn<double> p_new,
                   RawIn<double> p_old, RawMut<double> q_new, RawIn<double> q_old, RawIn<double> work,
                   RawIn<double> comp_half, RawIn<double> p_half, RawIn<double> bvc, RawIn<double> pbvc,
                   RawIn<double> ql_old, RawIn<double> qq_old, RawIn<double> vnewc, double rho0, double e_cut,
                   double e_min, double q_cut) {
    const auto viscosity = [=](Long i, double v, double p) {
      return sound_speed((pbvc[i] * e_new[i] + v * v * bvc[i] * p) / rho0) * ql_old[i] + qq_old[i];
    };
    const auto limited = [=](double e) { return at_least(e_min, zero_if_under(e_cut, e)); };
    const Long n = e_new.size();
#pragma omp parallel firstprivate(viscosity, limited)
    {
#pragma omp for
      for (Long i = 0; i < n; ++i) {
        e_new[i] = e_old[i] - 0.5 * delvc[i] * (p_old[i] + q_old[i]) + 0.5 * work[i];
      }
#pragma omp for
      for (Long i = 0; i < n; ++i) {
        q_new[i] = delvc[i] > 0.0 ? 0.0 : viscosity(i, 1.0 / (1.0 + comp_half[i]), p_half[i]);
      }
#pragma omp for
      for (Long i = 0; i < n; ++i) {
        e_new[i] += 0.5 * delvc[i] * (3.0 * (p_old[i] + q_old[i]) - 4.0 * (p_half[i] + q_new[i]));
      }
#pragma omp for
      for (Long i = 0; i < n; ++i) e_new[i] = limited(e_new[i] + 0.5 * work[i]);
#pragma omp for
      for (Long i = 0; i < n; ++i) {
        const double q = delvc[i] > 0.0 ? 0.0 : viscosity(i, vnewc[i], p_new[i]);
        const double stress = 7.0 * (p_old[i] + q_old[i]) - 8.0 * (p_half[i] + q_new[i]) + (p_new[i] + q);
        e_new[i] = limited(e_new[i] - stress * delvc[i] / 6.0);
      }
#pragma omp for
      for (Long i = 0; i < n; ++i) {
        if (delvc[i] <= 0.0) q_new[i] = zero_if_under(q_cut, viscosity(i, vnewc[i], p_new[i]));
      }
    }
  }

  static void body(Mut<double> e_new, In<double> e_old, In<double> delvc, In<double> p_new, In<double> p_old,
                   Mut<double> q_new, In<double> q_old, In<double> work, In<double> comp_half,
                   In<double> p_half, In<double> bvc, In<double> pbvc, In<double> ql_old, In<double> qq_old,
                   In<double> vnewc, Val<double> rho0, Val<double> e_cut, Val<double> e_min,
                   Val<double> q_cut) {
    const auto viscosity = [&](Index i, Val<double> v, Val<double> p) {
      return sound_speed((pbvc[i] * e_new[i] + v * v * bvc[i] * p) / rho0) * ql_old[i] + qq_old[i];
    };
    const auto limited = [&](Val<double> e) { return max(e_min, zero_if_under(e_cut, e)); };
    const Index n = e_new.size();
    parallel_for(
        n, [&](Index i) { e_new[i] = e_old[i] - 0.5 * delvc[i] * (p_old[i] + q_old[i]) + 0.5 * work[i]; });
    // `when` and not `select`: a zone that expands should not pay for the loads of the viscosity.
    parallel_for(n, [&](Index i) {
      Var<double> q;
      when(delvc[i] <= 0.0, [&] { q = viscosity(i, 1.0 / (1.0 + comp_half[i]), p_half[i]); });
      q_new[i] = q;
    });
    parallel_for(n, [&](Index i) {
      e_new[i] += 0.5 * delvc[i] * (3.0 * (p_old[i] + q_old[i]) - 4.0 * (p_half[i] + q_new[i]));
    });
    parallel_for(n, [&](Index i) { e_new[i] = limited(e_new[i] + 0.5 * work[i]); });
    parallel_for(n, [&](Index i) {
      Var<double> q;
      when(delvc[i] <= 0.0, [&] { q = viscosity(i, vnewc[i], p_new[i]); });
      const auto stress = 7.0 * (p_old[i] + q_old[i]) - 8.0 * (p_half[i] + q_new[i]) + (p_new[i] + q);
      e_new[i] = limited(e_new[i] - stress * delvc[i] / 6.0);
    });
    parallel_for(n, [&](Index i) {
      when(delvc[i] <= 0.0, [&] { q_new[i] = zero_if_under(q_cut, viscosity(i, vnewc[i], p_new[i])); });
    });
  }

  static Kernel kernel() { return Kernel("energy", body); }

  static constexpr auto twin = cuda::energy;
};

struct Fir {
  static auto arguments(Data& data) {
    Array<double> taps = data.constant(-1.0, 16);
    for (Long j = 0; j < taps.size(); j += 5) taps[j] *= -3.0;
    const Long n = data.size(), reach = taps.size() - 1;
    return std::tuple{std::move(taps), data.uniform(n + reach), data.zeros(n).as(Role::output)};
  }

  static void loop(RawIn<double> taps, RawIn<double> in, RawMut<double> out) {
#pragma omp parallel for
    for (Long i = 0; i < out.size(); ++i) {
      double sum = 0;
      for (Long j = 0; j < taps.size(); ++j) sum += taps[j] * in[i + j];
      out[i] = sum;
    }
  }

  static Kernel kernel() {
    return Kernel("fir", [](In<double> taps, In<double> in, Mut<double> out) {
      parallel_for(out.size(), [&](Index i) {
        Var<double> sum;
        serial_for(taps.size(), [&](Index j) { sum += taps[j] * in[i + j]; });
        out[i] = sum;
      });
    });
  }

  static constexpr auto twin = cuda::fir;
};

template <Long Directions>
struct Ltimes {
  static auto arguments(Data& data) {
    constexpr Long groups = 32, moments = 25;
    const Long zones = data.scaled(1'000'000 / (groups * Directions));
    return std::tuple{data.zeros(zones, groups, moments).as(Role::output), data.ramp(moments, Directions),
                      data.ramp(zones, groups, Directions)};
  }

  static void loop(RawMut<double, 3> phi, RawIn<double, 2> ell, RawIn<double, 3> psi) {
#pragma omp parallel for
    for (Long z = 0; z < phi.extent(0); ++z) {
      for (Long g = 0; g < phi.extent(1); ++g) {
        for (Long m = 0; m < phi.extent(2); ++m) {
          for (Long d = 0; d < ell.extent(1); ++d) phi(z, g, m) += ell(m, d) * psi(z, g, d);
        }
      }
    }
  }

  static Kernel kernel() {
    return Kernel("ltimes", [](Mut<double, 3> phi, In<double, 2> ell, In<double, 3> psi) {
      parallel_for(phi.shape(), [&](Index z, Index g, Index m) {
        serial_for(ell.extent(1), [&](Index d) { phi(z, g, m) += ell(m, d) * psi(z, g, d); });
      });
    });
  }

  static constexpr auto twin = cuda::ltimes;
};

struct Matvec3dStencil {
  static auto arguments(Data& data) {
    Mesh mesh = Mesh::cube(data);
    const Long n = mesh.zones();
    return std::tuple{data.zeros(n).as(Role::output),
                      data.ramp(n),
                      data.ramps(stencil_centre + 1, n),
                      mesh.real_zones(),
                      mesh.row(),
                      mesh.plane()};
  }

  static void loop(RawMut<double> b, RawIn<double> x, RawIn<double, 2> bands, RawIn<Long> real_zones,
                   Long row, Long plane) {
#pragma omp parallel for
    for (Long i = 0; i < real_zones.size(); ++i) {
      const Long zone = real_zones[i];
      double sum = 0;
#pragma GCC unroll 27  // the suite spells out all the terms
      for (int point = 0; point < stencil_points; ++point) {
        const Long other = zone + stencil_offset(point, row, plane);
        sum += (point <= stencil_centre ? bands(point, zone) : bands(stencil_points - 1 - point, other)) *
               x[other];
      }
      b[zone] = sum;
    }
  }

  static Kernel kernel() {
    return Kernel("matvec_3d_stencil", [](Mut<double> b, In<double> x, In<double, 2> bands,
                                          In<Long> real_zones, MeshStride row, MeshStride plane) {
      auto real_b = b.through(real_zones);
      parallel_for(real_zones.size(), [&](Index i) {
        const Index zone = real_zones[i];
        Var<double> sum;
        for (int point = 0; point < stencil_points; ++point) {
          const Index other = zone + stencil_offset(point, row, plane);
          sum += (point <= stencil_centre ? bands(point, zone) : bands(stencil_points - 1 - point, other)) *
                 x[other];
        }
        real_b[i] = sum;
      });
    });
  }

  static constexpr auto twin = cuda::matvec_3d_stencil;
};

struct Pressure {
  static auto arguments(Data& data) {
    const Long n = data.size();
    return std::tuple{data.ramp(n),  data.ramp(n),          data.zeros(n).as(Role::output),
                      data.ramp(n),  data.ramp(n),          data.scalar({1, 2}),
                      data.scalar(), data.scalar(negative), data.scalar()};
  }

  static void loop(RawIn<double> compression, RawMut<double> bvc, RawMut<double> p_new, RawIn<double> e_old,
                   RawIn<double> vnewc, double cls, double p_cut, double p_min, double v_max) {
    const Long n = p_new.size();
#pragma omp parallel for
    for (Long i = 0; i < n; ++i) bvc[i] = cls * (compression[i] + 1.0);
#pragma omp parallel for
    for (Long i = 0; i < n; ++i) {
      const double p = zero_if_under(p_cut, bvc[i] * e_old[i]);
      p_new[i] = at_least(p_min, vnewc[i] >= v_max ? 0.0 : p);
    }
  }

  static Kernel kernel() {
    return Kernel("pressure", [](In<double> compression, Mut<double> bvc, Mut<double> p_new, In<double> e_old,
                                 In<double> vnewc, Val<double> cls, Val<double> p_cut, Val<double> p_min,
                                 Val<double> v_max) {
      const Index n = p_new.size();
      parallel_for(n, [&](Index i) { bvc[i] = cls * (compression[i] + 1.0); });
      parallel_for(n, [&](Index i) {
        const auto p = zero_if_under(p_cut, bvc[i] * e_old[i]);
        p_new[i] = max(p_min, select(vnewc[i] >= v_max, 0.0, p));
      });
    });
  }

  static constexpr auto twin = cuda::pressure;
};

// One flat sweep from the first ghost zone to the last, which takes in the padding between the rows.
struct Vol3d {
  static auto arguments(Data& data) {
    Mesh mesh = Mesh::cube(data);
    return std::tuple{mesh.coordinates(0, 0.3),
                      mesh.coordinates(1, 0.2),
                      mesh.coordinates(2, 0.1),
                      data.zeros(mesh.nodes()).as(Role::output),
                      mesh.row(),
                      mesh.plane(),
                      mesh.zones()};
  }

  static void loop(RawIn<double> x, RawIn<double> y, RawIn<double> z, RawMut<double> vol, Long row,
                   Long plane, Long zones) {
#pragma omp parallel for
    for (Long zone = 1 + row + plane; zone < zones; ++zone)
      vol[zone] = zone_volume(x, y, z, zone, row, plane);
  }

  static Kernel kernel() {
    return Kernel("vol3d", [](In<double> x, In<double> y, In<double> z, Mut<double> vol, MeshStride row,
                              MeshStride plane, Index zones) {
      parallel_for(Range(1 + row + plane, zones),
                   [&](Index zone) { vol[zone] = zone_volume(x, y, z, zone, row, plane); });
    });
  }

  static constexpr auto twin = cuda::vol3d;
};

}  // namespace

std::vector<Benchmark> application_benchmarks() {
  return {
      define<DelDotVec2d>("Apps_DEL_DOT_VEC_2D"),
      define<Energy>("Apps_ENERGY"),
      define<Fir>("Apps_FIR"),
      define<Ltimes<6>>("Apps_LTIMES"),
      define<Ltimes<64>>("Apps_LTIMES_D64"),
      define<Matvec3dStencil>("Apps_MATVEC_3D_STENCIL"),
      define<Pressure>("Apps_PRESSURE"),
      define<Vol3d>("Apps_VOL3D"),
  };
}

}  // namespace sublet::bench
