// Molecular dynamics: Lennard-Jones atoms melt from a lattice. Their lists of neighbours are rebuilt from a
// grid of cells, which a counting sort fills through a permutation that never leaves the device.
#include <sublet/linalg.hpp>

#include "applications/cases.hpp"
#include "applications/comparison.hpp"

namespace sublet::bench::workloads {
namespace md {
namespace {

using Vec = linalg::vec<double, 3>;

struct alignas(16) Atom {
  Vec position;
};
static_assert(sizeof(Atom) == sizeof(PlainAtom) && sizeof(Vec) == sizeof(PlainVec));

/// To the nearest periodic image.
template <class T>
linalg::vec<T, 3> apart(const linalg::vec<T, 3>& a, const linalg::vec<T, 3>& b, const T& box) {
  const auto nearest = [&](const T& d) {
    return linalg::select(d > box / 2, d - box, linalg::select(d < -box / 2, d + box, d));
  };
  return map(nearest, a - b);
}

template <class T>
linalg::vec<T, 3> impulse(const linalg::vec<T, 3>& d) {
  const T s2 = 1 / length_squared(d), s6 = s2 * s2 * s2;
  return 48 * time_step * s6 * (s6 - 0.5) * s2 * d;
}

void rebuild(Val<double> box, Val<int> cells, Mut<Atom> atoms, Mut<int> cell, Mut<int> place, Mut<int> first,
             Mut<int> members, Mut<int> found, Mut<int, 2> neighbours) {
  const auto position = atoms.field(&Atom::position);
  parallel_for(first.size(), [&](Index c) { first[c] = 0; });
  parallel_for(atoms.size(), [&](Index i) {
    const auto inside = map([&](Val<double> x) { return x - box * floor(x / box); }, position[i]);
    const auto at = map(
        [&](Val<double> x) { return min(cast<int>(x * (cast<double>(cells) / box)), cells - 1); }, inside);
    position[i] = inside;
    cell[i] = (at[2] * cells + at[1]) * cells + at[0];
    place[i] = atomic_add(first[cell[i]], 1);
  });
  exclusive_scan(first, first);
  parallel_for(atoms.size(), [&](Index i) { place[i] += first[cell[i]]; });
  const auto sorted = members.through(place);
  parallel_for(atoms.size(), [&](Index i) { sorted[i] = cast<int>(i); });

  parallel_for(atoms.size(), [&](Index i) {
    const auto me = position[i];
    const auto x = cell[i] % cells, y = cell[i] / cells % cells, z = cell[i] / cells / cells;
    const auto wrap = [&](Val<int> c) { return select(c < 0, cells - 1, select(c == cells, 0, c)); };
    Var<int> total;
    serial_for(27, [&](Index around) {
      const auto s = cast<int>(around);
      const auto c = (wrap(z + s / 9 - 1) * cells + wrap(y + s / 3 % 3 - 1)) * cells + wrap(x + s % 3 - 1);
      serial_for(Range(first[c], first[c + 1]), [&](Index k) {
        const auto j = members[k];
        when(j != i && length_squared(apart(me, position[j], box)) < reach * reach,
             [&] { neighbours(total++, i) = j; });
      });
    });
    found[i] = total;
  });
}

void step(Val<double> box, In<int> found, In<int, 2> neighbours, Mut<Atom> atoms, Mut<Vec> velocity) {
  const auto position = atoms.field(&Atom::position);
  parallel_for(atoms.size(), [&](Index i) {
    const auto me = position[i];
    Var v = velocity[i];
    serial_for(found[i], [&](Index k) {
      const auto d = apart(me, position[neighbours(k, i)], box);
      when(length_squared(d) < cutoff * cutoff, [&] { v += impulse(d); });
    });
    velocity[i] = v;
  });
  parallel_for(atoms.size(), [&](Index i) { position[i] += time_step * velocity[i]; });
}

/// The velocities after some steps. The neighbours are found among all pairs.
std::vector<Vec> run_on_host(double box, std::vector<Atom> atoms, std::vector<Vec> velocity, int steps) {
  const auto between = [&](std::size_t i, std::size_t j) {
    return apart(atoms[i].position, atoms[j].position, box);
  };
  std::vector<std::pair<std::size_t, std::size_t>> pairs;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    for (std::size_t j = 0; j < atoms.size(); ++j) {
      if (i != j && length(between(i, j)) < reach) pairs.emplace_back(i, j);
    }
  }
  for (int round = 0; round < steps; ++round) {
    for (const auto& [i, j] : pairs) {
      if (length(between(i, j)) < cutoff) velocity[i] += impulse(between(i, j));
    }
    for (std::size_t i = 0; i < atoms.size(); ++i) atoms[i].position += time_step * velocity[i];
  }
  return velocity;
}

std::vector<double> flatten(const auto& vectors) {
  std::vector<double> flat;
  for (const Vec& v : vectors) flat.insert(flat.end(), {v[0], v[1], v[2]});
  return flat;
}

/// On a face-centred cubic lattice of `side` cubes each way.
void measure(Bench& bench, int side) {
  const int n = 4 * side * side * side, steps = bench.small() ? 2 : 20;
  const double spacing = std::cbrt(4 / 0.8442), box = spacing * side;
  const int cells = static_cast<int>(box / reach);
  std::vector<Atom> lattice;
  std::vector<Vec> kicks;
  for (int i = 0; i < n; ++i) {
    constexpr Vec basis[] = {{0.25, 0.25, 0.25}, {0.75, 0.75, 0.25}, {0.75, 0.25, 0.75}, {0.25, 0.75, 0.75}};
    const linalg::vec cube{i / 4 % side, i / 4 / side % side, i / 4 / side / side};
    lattice.push_back({spacing * (cube + basis[i % 4])});
    kicks.push_back(2 * Vec{noise(i, 1), noise(i, 2), noise(i, 3)});
  }

  Buffer<Atom> atoms(n);
  Buffer<Vec> velocity(n);
  Buffer<int> cell(n), place(n), first(cells * cells * cells + 1), members(n), found(n);
  Buffer<int, 2> neighbours({most_neighbours, n});
  std::vector<Launch> launches(1 + steps, {Kernel("step", step), box, found, neighbours, atoms, velocity});
  launches[0] = {
      Kernel("rebuild", rebuild), box, cells, atoms, cell, place, first, members, found, neighbours};

  const auto reset = [&] {
    std::ranges::copy(lattice, atoms.write().begin());
    std::ranges::copy(kicks, velocity.write().begin());
  };
  const auto twin = [&](Loans& loans) {
    return md_twin(
        loans.stream(),
        Melt{n, cells, steps, box, reinterpret_cast<PlainAtom*>(loans.write(atoms)),
             reinterpret_cast<PlainVec*>(loans.write(velocity)), loans.write(cell), loans.write(place),
             loans.write(first), loans.write(members), loans.write(found), loans.write(neighbours)});
  };
  measure_beside_twin(bench,
                      {.launches = launches, .reset = reset, .peer = Peer{"CUDA", twin}, .rounds = steps},
                      {[&] { return flatten(velocity.read()); },
                       [&] { return flatten(run_on_host(box, lattice, kicks, steps)); }, 1e-9});
}

}  // namespace
}  // namespace md

Body molecular_dynamics(int side) {
  // Fewer cubes would leave less than three cells each way.
  return [=](Bench& bench) { md::measure(bench, bench.small() ? 6 : side); };
}

}  // namespace sublet::bench::workloads
