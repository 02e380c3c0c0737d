// A step of hydro on plain arrays, for the CUDA twin and for the reference on the host. nvcc reads this
// header.
#pragma once

#include <cmath>
#include <initializer_list>

#include "applications/twins.hpp"

namespace sublet::bench::workloads::hydro::plain {

using std::copysign, std::fabs, std::fmin, std::sqrt;
using Read = const double*;
using Write = double*;

/// One element of the fields. `j` runs along the sweep and `k` across it; `s` and `t` are their strides.
template <Axis A = Axis::x>
struct Place {
  SUBLET_ANYWHERE Place(int side, int x, int y)
      : n(side),
        i(y * (n + 5) + x),
        j(A == Axis::x ? x : y),
        k(A == Axis::x ? y : x),
        s(A == Axis::x ? 1 : n + 5),
        t(A == Axis::x ? n + 5 : 1) {}

  /// The ends count from `n`.
  SUBLET_ANYWHERE bool outside(int k_begin, int k_end, int j_begin, int j_end) const {
    return k < k_begin || k >= n + k_end || j < j_begin || j >= n + j_end;
  }
  SUBLET_ANYWHERE bool no_cell() const { return outside(2, 2, 2, 2); }
  SUBLET_ANYWHERE bool no_node() const { return outside(2, 3, 2, 3); }

  int n, i, j, k, s, t;
};

template <Axis A>
SUBLET_ANYWHERE void mirror(int n, int item, Write a) {
  const Place<A> at(n, 0, 0);
  const int k = item / 2, d = item % 2;
  if (k >= n + 4) return;
  a[k * at.t + (1 - d) * at.s] = a[k * at.t + (2 + d) * at.s];
  a[k * at.t + (n + 2 + d) * at.s] = a[k * at.t + (n + 1 - d) * at.s];
}

template <Axis A>
SUBLET_ANYWHERE void wall(int n, int k, Write u) {
  const Place<A> at(n, 0, 0);
  if (k < n + 5) u[k * at.t + 2 * at.s] = u[k * at.t + (n + 2) * at.s] = 0;
}

SUBLET_ANYWHERE void gas(Place<> at, Read rho, Read e, Write p, Write c) {
  if (at.no_cell()) return;
  p[at.i] = 0.4 * rho[at.i] * e[at.i];
  c[at.i] = sqrt(0.56 * e[at.i]);
}

// It also starts the search for the least time step.
SUBLET_ANYWHERE void damp(Place<> at, Read rho, Read u, Read v, Write q, Write dt) {
  if (at.no_cell()) return;
  const int i = at.i, s = at.s, t = at.t;
  const double d =
      0.5 * (u[i + s] + u[i + s + t] - u[i] - u[i + t] + v[i + t] + v[i + s + t] - v[i] - v[i + s]);
  q[i] = d < 0 ? 2 * rho[i] * d * d : 0;
  if (at.j == 2 && at.k == 2) *dt = 1;
}

SUBLET_ANYWHERE double longest_step(int n, int i, Read rho, Read c, Read q, Read u, Read v) {
  return 0.4 / n / (sqrt(c[i] * c[i] + 2 * q[i] / rho[i]) + fabs(u[i]) + fabs(v[i]));
}

template <int HalfSteps>
SUBLET_ANYWHERE void work(Place<> at, Read dt, Read rho, Read e, Read p, Read q, Read ua, Read ub, Read va,
                          Read vb, Write rho_out, Write e_out) {
  if (at.no_cell()) return;
  const int i = at.i, s = at.s, t = at.t;
  const auto fx = [&](int f) { return ua[f] + ua[f + t] + ub[f] + ub[f + t]; };
  const auto fy = [&](int f) { return va[f] + va[f + s] + vb[f] + vb[f + s]; };
  const double growth = HalfSteps * 0.125 * *dt * at.n * (fx(i + s) - fx(i) + fy(i + t) - fy(i));
  e_out[i] = e[i] - (p[i] + q[i]) / rho[i] * growth;
  rho_out[i] = rho[i] / (1 + growth);
}

SUBLET_ANYWHERE void accelerate(Place<> at, Read dt, Read rho, Read p, Read q, Read u, Read v, Write u_out,
                                Write v_out) {
  if (at.no_node()) return;
  const int i = at.i, s = at.s, t = at.t;
  const auto push = [&](int cell) { return p[cell] + q[cell]; };
  const double gain = 2 * *dt * at.n / (rho[i] + rho[i - s] + rho[i - t] + rho[i - s - t]);
  u_out[i] = u[i] - gain * ((push(i) - push(i - s)) + (push(i - t) - push(i - s - t)));
  v_out[i] = v[i] - gain * ((push(i) - push(i - t)) + (push(i - s) - push(i - s - t)));
}

template <Axis A>
SUBLET_ANYWHERE void swept(Place<A> at, Read dt, Read ua, Read ub, Write flux) {
  if (at.outside(2, 2, 2, 3)) return;
  const int i = at.i, t = at.t;
  flux[i] = 0.25 * *dt * at.n * (ua[i] + ua[i + t] + ub[i] + ub[i + t]);
}

template <Axis A>
SUBLET_ANYWHERE void volumes(Place<A> at, Read along, Read across, Write pre, Write post) {
  if (at.outside(0, 4, 0, 4)) return;
  const int i = at.i;
  const double later = A == Axis::y ? 1 : 1 + (across[i + at.t] - across[i]);
  post[i] = later;
  pre[i] = later + (along[i + at.s] - along[i]);
}

/// The donor's value, moved towards the face by van Leer's limited slope.
SUBLET_ANYWHERE double at_face(Read a, int up, int donor, int down, double sigma) {
  const double behind = a[donor] - a[up], ahead = a[down] - a[donor];
  if (!(behind * ahead > 0)) return a[donor];
  const double slope = (fabs(behind) * (1 + sigma) + fabs(ahead) * (2 - sigma)) / 6;
  return a[donor] + (1 - sigma) * copysign(fmin(fmin(fabs(behind), fabs(ahead)), slope), ahead);
}

template <Axis A>
SUBLET_ANYWHERE void donate(Place<A> at, Read flux, Read pre, Read rho, Read e, Write mass, Write heat) {
  if (at.outside(2, 2, 2, 3)) return;
  const int i = at.i, s = at.s;
  const bool onward = flux[i] > 0;
  const int donor = onward ? i - s : i, up = onward ? i - 2 * s : i + s, down = onward ? i : i - s;
  const double m = flux[i] * at_face(rho, up, donor, down, fabs(flux[i]) / pre[donor]);
  mass[i] = m;
  heat[i] = m * at_face(e, up, donor, down, fabs(m) / (rho[donor] * pre[donor]));
}

template <Axis A>
SUBLET_ANYWHERE void receive(Place<A> at, Read pre, Read post, Read mass, Read heat, Write rho, Write e) {
  if (at.no_cell()) return;
  const int i = at.i, s = at.s;
  const double was = rho[i] * pre[i], is = was + mass[i] - mass[i + s];
  e[i] = (e[i] * was + heat[i] - heat[i + s]) / is;
  rho[i] = is / post[i];
}

template <Axis A>
SUBLET_ANYWHERE void node_fluxes(Place<A> at, Read mass, Write flux) {
  if (at.outside(2, 3, 0, 4)) return;
  const int i = at.i, s = at.s, t = at.t;
  flux[i] = 0.25 * (mass[i - t] + mass[i] + mass[i - t + s] + mass[i + s]);
}

template <Axis A>
SUBLET_ANYWHERE void node_masses(Place<A> at, Read rho, Read post, Read flux, Write was, Write is) {
  if (at.outside(2, 3, 1, 4)) return;
  const int i = at.i, s = at.s, t = at.t;
  const auto mass = [&](int cell) { return rho[cell] * post[cell]; };
  const double mean = 0.25 * (mass(i) + mass(i - s) + mass(i - t) + mass(i - s - t));
  is[i] = mean;
  was[i] = mean - flux[i - s] + flux[i];
}

template <Axis A>
SUBLET_ANYWHERE void momentum(Place<A> at, Read flux, Read was, Read u, Write moved) {
  if (at.outside(2, 3, 1, 3)) return;
  const int i = at.i, s = at.s;
  const bool back = flux[i] < 0;
  const int donor = back ? i + s : i, up = back ? i + 2 * s : i - s, down = back ? i : i + s;
  moved[i] = flux[i] * at_face(u, up, donor, down, fabs(flux[i]) / was[donor]);
}

template <Axis A>
SUBLET_ANYWHERE void velocity(Place<A> at, Read was, Read is, Read moved, Write u) {
  if (at.no_node()) return;
  const int i = at.i;
  u[i] = (u[i] * was[i] + moved[i - at.s] - moved[i]) / is[i];
}

SUBLET_ANYWHERE void keep(Place<> at, Read rho, Read e, Read u, Read v, Write rho_out, Write e_out,
                          Write u_out, Write v_out) {
  if (at.no_node()) return;
  rho_out[at.i] = rho[at.i];
  e_out[at.i] = e[at.i];
  u_out[at.i] = u[at.i];
  v_out[at.i] = v[at.i];
}

/// `Loops` calls a function for every place (`all`), or for every number below `2 * (n + 5)` (`edge`), and
/// lowers `dt` to the least `longest_step` of the cells (`pace`).
template <class Loops>
class Stepper {
 public:
  Stepper(const Loops& loops, const Mesh& mesh) : loops_(loops), fields_(mesh.fields), dt_(mesh.dt) {}

  void operator()() const {
    all<gas>(rho0, e0, pressure, sound);
    all<damp>(rho0, u0, v0, viscosity, dt_);
    for (const Field field : {pressure, viscosity, rho0}) halo(field);
    loops_.pace(data(rho0), data(sound), data(viscosity), data(u0), data(v0), dt_);
    all<work<1>>(dt_, rho0, e0, pressure, viscosity, u0, u0, v0, v0, rho1, e1);
    all<gas>(rho1, e1, pressure, sound);
    halo(pressure);
    all<accelerate>(dt_, rho0, pressure, viscosity, u0, v0, u1, v1);
    all<work<2>>(dt_, rho0, e0, pressure, viscosity, u0, u1, v0, v1, rho1, e1);
    all<swept<Axis::x>>(dt_, u0, u1, flux_x);
    all<swept<Axis::y>>(dt_, v0, v1, flux_y);
    remap<Axis::x>(flux_x, flux_y, mass_x);
    remap<Axis::y>(flux_y, flux_x, mass_y);
    all<keep>(rho1, e1, u1, v1, rho0, e0, u0, v0);
    loops_.template edge<wall<Axis::x>>(data(u0));
    loops_.template edge<wall<Axis::y>>(data(v0));
  }

 private:
  template <Axis A>
  void remap(Field along, Field across, Field mass) const {
    halo(rho1);
    halo(e1);
    all<volumes<A>>(along, across, volume_before, volume_after);
    all<donate<A>>(along, volume_before, rho1, e1, mass, carried);
    all<receive<A>>(volume_before, volume_after, mass, carried, rho1, e1);
    halo(rho1);
    all<node_fluxes<A>>(mass, node_flux);
    all<node_masses<A>>(rho1, volume_after, node_flux, node_before, node_after);
    for (const Field u : {u1, v1}) {
      all<momentum<A>>(node_flux, node_before, u, carried);
      all<velocity<A>>(node_before, node_after, carried, u);
    }
  }

  void halo(Field field) const {
    loops_.template edge<mirror<Axis::x>>(data(field));
    loops_.template edge<mirror<Axis::y>>(data(field));
  }
  template <auto Function, class... X>
  void all(X... operands) const {
    loops_.template all<Function>(data(operands)...);
  }
  double* data(Field field) const { return fields_[field]; }
  static double* data(double* scalar) { return scalar; }

  Loops loops_;
  std::array<double*, field_count> fields_;
  double* dt_;
};

}  // namespace sublet::bench::workloads::hydro::plain
