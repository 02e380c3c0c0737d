// A time step in the manner of CloverLeaf, in 50 launches: a Lagrangian predictor and corrector on a
// staggered mesh, then a remap along each axis.
#include <map>

#include "applications/cases.hpp"
#include "applications/comparison.hpp"
#include "applications/plain_hydro.hpp"

namespace sublet::bench::workloads {
namespace hydro {
namespace {

using Read = In<double, 2>;
using Write = Mut<double, 2>;
using Real = Val<double>;

// `j` runs along the sweep and `k` across it, so a sweep along y sees every field transposed.
template <Axis A>
auto turned(const auto&... fields) {
  return std::tuple((A == Axis::y ? fields.transpose() : fields)...);
}

Index side(Read field) { return field.extent(0) - 5; }

/// The ends count from the mesh's side.
void over(Read field, int k_begin, int k_end, int j_begin, int j_end,
          const std::function<void(Index, Index)>& body) {
  parallel_for({Range(k_begin, side(field) + k_end), Range(j_begin, side(field) + j_end)}, body);
}

template <Axis A>
void mirror(Write field) {
  const Write a = std::get<0>(turned<A>(field));
  const Index n = side(a);
  parallel_for({n + 4, 2}, [&](Index k, Index d) {
    a(k, 1 - d) = a(k, 2 + d);
    a(k, n + 2 + d) = a(k, n + 1 - d);
  });
}

template <Axis A>
void wall(Write field) {
  const Write u = std::get<0>(turned<A>(field));
  parallel_for(u.extent(0), [&](Index k) {
    u(k, 2) = 0;
    u(k, side(u) + 2) = 0;
  });
}

void gas(Read rho, Read e, Write p, Write c) {
  over(p, 2, 2, 2, 2, [&](Index k, Index j) {
    p(k, j) = 0.4 * rho(k, j) * e(k, j);
    c(k, j) = sqrt(0.56 * e(k, j));
  });
}

void damp(Read rho, Read u, Read v, Write q) {
  over(q, 2, 2, 2, 2, [&](Index k, Index j) {
    const Real d = 0.5 * (u(k, j + 1) + u(k + 1, j + 1) - u(k, j) - u(k + 1, j) + v(k + 1, j) +
                          v(k + 1, j + 1) - v(k, j) - v(k, j + 1));
    q(k, j) = select(d < 0, 2 * rho(k, j) * d * d, 0);
  });
}

void pace(Read rho, Read c, Read q, Read u, Read v, Mut<double, 0> dt) {
  Min<double> least;
  over(c, 2, 2, 2, 2, [&](Index k, Index j) {
    const Real speed = sqrt(c(k, j) * c(k, j) + 2 * q(k, j) / rho(k, j)) + abs(u(k, j)) + abs(v(k, j));
    least.add(0.4 / cast<double>(side(c)) / speed);
  });
  dt() = least.value();
}

/// The length of the time step, which `pace` has left on the device or the host passes in.
Real length(In<double, 0> dt) { return dt(); }
Real length(Real dt) { return dt; }

template <int HalfSteps, class Dt>
void work(Dt dt, Read rho, Read e, Read p, Read q, Read ua, Read ub, Read va, Read vb, Write rho_out,
          Write e_out) {
  over(p, 2, 2, 2, 2, [&](Index k, Index j) {
    const auto fx = [&](Index at) { return ua(k, at) + ua(k + 1, at) + ub(k, at) + ub(k + 1, at); };
    const auto fy = [&](Index at) { return va(at, j) + va(at, j + 1) + vb(at, j) + vb(at, j + 1); };
    const Real growth =
        HalfSteps * 0.125 * length(dt) * cast<double>(side(p)) * (fx(j + 1) - fx(j) + fy(k + 1) - fy(k));
    e_out(k, j) = e(k, j) - (p(k, j) + q(k, j)) / rho(k, j) * growth;
    rho_out(k, j) = rho(k, j) / (1 + growth);
  });
}

template <class Dt>
void accelerate(Dt dt, Read rho, Read p, Read q, Read u, Read v, Write u_out, Write v_out) {
  over(p, 2, 3, 2, 3, [&](Index k, Index j) {
    const auto push = [&](int back, int left) { return p(k - back, j - left) + q(k - back, j - left); };
    const Real gain = 2 * length(dt) * cast<double>(side(p)) /
                      (rho(k, j) + rho(k, j - 1) + rho(k - 1, j) + rho(k - 1, j - 1));
    u_out(k, j) = u(k, j) - gain * ((push(0, 0) - push(0, 1)) + (push(1, 0) - push(1, 1)));
    v_out(k, j) = v(k, j) - gain * ((push(0, 0) - push(1, 0)) + (push(0, 1) - push(1, 1)));
  });
}

template <Axis A, class Dt>
void swept(Dt dt, Read a, Read b, Write c) {
  const auto [ua, ub, flux] = turned<A>(a, b, c);
  over(a, 2, 2, 2, 3, [&](Index k, Index j) {
    flux(k, j) =
        0.25 * length(dt) * cast<double>(side(a)) * (ua(k, j) + ua(k + 1, j) + ub(k, j) + ub(k + 1, j));
  });
}

template <Axis A>
void volumes(Read a, Read b, Write c, Write d) {
  const auto [along, across, pre, post] = turned<A>(a, b, c, d);
  over(a, 0, 4, 0, 4, [&](Index k, Index j) {
    const Real later = A == Axis::y ? Real(1) : 1 + (across(k + 1, j) - across(k, j));
    post(k, j) = later;
    pre(k, j) = later + (along(k, j + 1) - along(k, j));
  });
}

/// The donor's value, moved towards the face by van Leer's limited slope.
Real at_face(Read a, Index k, Index up, Index donor, Index down, Real sigma) {
  const Real behind = a(k, donor) - a(k, up), ahead = a(k, down) - a(k, donor);
  const Real slope = (abs(behind) * (1 + sigma) + abs(ahead) * (2 - sigma)) / 6;
  const Real limited = copysign(min(min(abs(behind), abs(ahead)), slope), ahead);
  return a(k, donor) + select(behind * ahead > 0, (1 - sigma) * limited, 0);
}

template <Axis A>
void donate(Read a, Read b, Read c, Read d, Write f, Write g) {
  const auto [flux, pre, rho, e, mass, heat] = turned<A>(a, b, c, d, f, g);
  over(a, 2, 2, 2, 3, [&](Index k, Index j) {
    const auto onward = flux(k, j) > 0;
    const Index donor = select(onward, j - 1, j), up = select(onward, j - 2, j + 1),
                down = select(onward, j, j - 1);
    const Real m = flux(k, j) * at_face(rho, k, up, donor, down, abs(flux(k, j)) / pre(k, donor));
    mass(k, j) = m;
    heat(k, j) = m * at_face(e, k, up, donor, down, abs(m) / (rho(k, donor) * pre(k, donor)));
  });
}

template <Axis A>
void receive(Read a, Read b, Read c, Read d, Write f, Write g) {
  const auto [pre, post, mass, heat, rho, e] = turned<A>(a, b, c, d, f, g);
  over(a, 2, 2, 2, 2, [&](Index k, Index j) {
    const Real was = rho(k, j) * pre(k, j), is = was + mass(k, j) - mass(k, j + 1);
    e(k, j) = (e(k, j) * was + heat(k, j) - heat(k, j + 1)) / is;
    rho(k, j) = is / post(k, j);
  });
}

template <Axis A>
void node_fluxes(Read a, Write b) {
  const auto [mass, flux] = turned<A>(a, b);
  over(a, 2, 3, 0, 4, [&](Index k, Index j) {
    flux(k, j) = 0.25 * (mass(k - 1, j) + mass(k, j) + mass(k - 1, j + 1) + mass(k, j + 1));
  });
}

template <Axis A>
void node_masses(Read a, Read b, Read c, Write d, Write f) {
  const auto [rho, post, flux, was, is] = turned<A>(a, b, c, d, f);
  over(a, 2, 3, 1, 4, [&](Index k, Index j) {
    const auto mass = [&](int back, int left) { return rho(k - back, j - left) * post(k - back, j - left); };
    const Real mean = 0.25 * (mass(0, 0) + mass(0, 1) + mass(1, 0) + mass(1, 1));
    is(k, j) = mean;
    was(k, j) = mean - flux(k, j - 1) + flux(k, j);
  });
}

template <Axis A>
void momentum(Read a, Read b, Read c, Write d) {
  const auto [flux, was, u, moved] = turned<A>(a, b, c, d);
  over(a, 2, 3, 1, 3, [&](Index k, Index j) {
    const auto back = flux(k, j) < 0;
    const Index donor = select(back, j + 1, j), up = select(back, j + 2, j - 1),
                down = select(back, j, j + 1);
    moved(k, j) = flux(k, j) * at_face(u, k, up, donor, down, abs(flux(k, j)) / was(k, donor));
  });
}

template <Axis A>
void velocity(Read a, Read b, Read c, Write d) {
  const auto [was, is, moved, u] = turned<A>(a, b, c, d);
  over(a, 2, 3, 2, 3,
       [&](Index k, Index j) { u(k, j) = (u(k, j) * was(k, j) + moved(k, j - 1) - moved(k, j)) / is(k, j); });
}

void keep(Read rho, Read e, Read u, Read v, Write rho_out, Write e_out, Write u_out, Write v_out) {
  over(e, 2, 3, 2, 3, [&](Index k, Index j) {
    rho_out(k, j) = rho(k, j);
    e_out(k, j) = e(k, j);
    u_out(k, j) = u(k, j);
    v_out(k, j) = v(k, j);
  });
}

using Fields = std::vector<Buffer<double, 2>>;

/// Lists the launches of one step.
class Step {
 public:
  /// `given` is `&dt`, or else a reference to a number of the host's.
  template <class Given>
  Step(Fields& fields, Buffer<double, 0>& dt, Given given) : fields_(fields) {
    using Dt = std::conditional_t<std::is_pointer_v<Given>, In<double, 0>, Real>;
    add("gas", gas, rho0, e0, pressure, sound);
    add("damp", damp, rho0, u0, v0, viscosity);
    for (const Field field : {pressure, viscosity, rho0}) halo(field);
    add("pace", pace, rho0, sound, viscosity, u0, v0, &dt);
    add("predict", work<1, Dt>, given, rho0, e0, pressure, viscosity, u0, u0, v0, v0, rho1, e1);
    add("gas", gas, rho1, e1, pressure, sound);
    halo(pressure);
    add("accelerate", accelerate<Dt>, given, rho0, pressure, viscosity, u0, v0, u1, v1);
    add("correct", work<2, Dt>, given, rho0, e0, pressure, viscosity, u0, u1, v0, v1, rho1, e1);
    add("swept_x", swept<Axis::x, Dt>, given, u0, u1, flux_x);
    add("swept_y", swept<Axis::y, Dt>, given, v0, v1, flux_y);
    remap<Axis::x>("_x", flux_x, flux_y, mass_x);
    remap<Axis::y>("_y", flux_y, flux_x, mass_y);
    add("keep", keep, rho1, e1, u1, v1, rho0, e0, u0, v0);
    add("wall_x", wall<Axis::x>, u0);
    add("wall_y", wall<Axis::y>, v0);
  }

  const std::vector<Launch>& launches() const { return launches_; }

 private:
  template <Axis A>
  void remap(const std::string& suffix, Field along, Field across, Field mass) {
    halo(rho1);
    halo(e1);
    add("volumes" + suffix, volumes<A>, along, across, volume_before, volume_after);
    add("donate" + suffix, donate<A>, along, volume_before, rho1, e1, mass, carried);
    add("receive" + suffix, receive<A>, volume_before, volume_after, mass, carried, rho1, e1);
    halo(rho1);
    add("node_fluxes" + suffix, node_fluxes<A>, mass, node_flux);
    add("node_masses" + suffix, node_masses<A>, rho1, volume_after, node_flux, node_before, node_after);
    for (const Field u : {u1, v1}) {
      add("momentum" + suffix, momentum<A>, node_flux, node_before, u, carried);
      add("velocity" + suffix, velocity<A>, node_before, node_after, carried, u);
    }
  }

  void halo(Field field) {
    add("mirror_x", mirror<Axis::x>, field);
    add("mirror_y", mirror<Axis::y>, field);
  }
  void add(const std::string& name, auto function, auto... operands) {
    const Kernel& kernel = kernels_.try_emplace(name, name, function).first->second;
    launches_.emplace_back(kernel, buffer(operands)...);
  }
  Buffer<double, 2>& buffer(Field field) { return fields_[field]; }
  static Buffer<double, 0>& buffer(Buffer<double, 0>* scalar) { return *scalar; }
  static auto buffer(std::reference_wrapper<const double> number) { return number; }

  Fields& fields_;
  std::map<std::string, Kernel> kernels_;
  std::vector<Launch> launches_;
};

// A dense, hot corner in a thin gas.
void ignite(Write rho, Write e) {
  parallel_for(rho.shape(), [&](Index k, Index j) {
    const auto corner = j < side(rho) / 2 && k < side(rho) / 3;
    rho(k, j) = select(corner, 1.0, 0.2);
    e(k, j) = select(corner, 2.5, 1.0);
  });
}

struct HostLoops {
  template <auto Function>
  void all(auto*... fields) const {
    for (int y = 0; y < n + 5; ++y) {
      for (int x = 0; x < n + 5; ++x) Function({n, x, y}, fields...);
    }
  }
  template <auto Function>
  void edge(double* field) const {
    for (int item = 0; item < 2 * (n + 5); ++item) Function(n, item, field);
  }
  void pace(plain::Read rho, plain::Read c, plain::Read q, plain::Read u, plain::Read v, double* dt) const {
    for (int k = 2; k < n + 2; ++k) {
      for (int j = 2; j < n + 2; ++j)
        *dt = std::min(*dt, plain::longest_step(n, k * (n + 5) + j, rho, c, q, u, v));
    }
  }

  int n;
};

constexpr int checked_steps = 12;
constexpr std::array compared{rho0, e0, u0, v0};

std::vector<double> advance_on_host(int n, const Fields& initial) {
  std::vector<std::vector<double>> fields;
  double dt = 0;
  Mesh mesh{n, {}, &dt};
  for (int k = 0; k < field_count; ++k) mesh.fields[k] = fields.emplace_back(initial[k].to_vector()).data();
  const plain::Stepper step(HostLoops{n}, mesh);
  for (int k = 0; k < checked_steps; ++k) step();
  std::vector<double> outputs;
  for (const Field field : compared)
    outputs.insert(outputs.end(), fields[field].begin(), fields[field].end());
  return outputs;
}

enum class Issue : std::uint8_t { launches, graph };

void measure(Bench& bench, int n, Issue issue) {
  Fields fields;
  for (int k = 0; k < field_count; ++k) fields.emplace_back(Shape<2>(n + 5, n + 5));
  Buffer<double, 0> dt;
  const Kernel start("ignite", ignite);
  const auto reset = [&] {
    for (auto& field : fields) fill(field, 0);
    bench.device().launch(start, fields[rho0], fields[e0]);
  };
  const auto twin = [&](Loans& loans) {
    Mesh mesh{n, {}, loans.write(dt)};
    for (int k = 0; k < field_count; ++k) mesh.fields[k] = loans.write(fields[k]);
    return issue == Issue::graph ? hydro_graph_twin(loans.stream(), mesh) : hydro_twin(loans.stream(), mesh);
  };
  // The middle band holds the corner's edge, where the gas moves.
  const auto outputs = [&] {
    std::vector<double> found;
    for (const Field field : compared) visit_bands(fields[field], 24, [&](double x) { found.push_back(x); });
    return found;
  };
  const auto reference = [&] {
    reset();
    return advance_on_host(n, fields);
  };
  Task task{.launches = Step(fields, dt, &dt).launches(),
            .reset = reset,
            .peer = Peer{issue == Issue::graph ? "CUDA, a graph" : "CUDA", twin},
            .checked_repetitions = checked_steps};

  // The graph is given, in turn, the lengths that the first steps have when the device works them out.
  std::vector<double> lengths;
  std::size_t steps = 0;
  double given = 0;
  if (issue == Issue::graph) {
    for (reset(); lengths.size() < checked_steps; lengths.push_back(dt.read()())) {
      for (const Launch& launch : task.launches) bench.device().launch(launch.kernel, launch.arguments);
    }
    task.launches = Step(fields, dt, std::cref(given)).launches();
    task.is_recorded = true;
    task.on_host = [&] { given = lengths[++steps % checked_steps]; };
    task.reset = [&] {
      reset();
      given = lengths[steps = 0];
    };
  }
  measure_beside_twin(bench, task, {outputs, reference, 1e-9});
}

}  // namespace
}  // namespace hydro

Body hydrodynamics(int side) {
  return [=](Bench& bench) { hydro::measure(bench, bench.small() ? 12 : side, hydro::Issue::launches); };
}

Body recorded_hydrodynamics(int side) {
  return [=](Bench& bench) { hydro::measure(bench, bench.small() ? 12 : side, hydro::Issue::graph); };
}

}  // namespace sublet::bench::workloads
