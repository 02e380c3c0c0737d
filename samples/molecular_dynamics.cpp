// A crystal of Lennard-Jones atoms melts in a periodic box. The atoms stay on the device throughout: it sorts
// them into cells, lists their neighbours and moves them, and the host only asks for the energy.
#include <cmath>
#include <iostream>
#include <random>
#include <sublet/algorithm.hpp>
#include <sublet/linalg.hpp>
#include <sublet/sublet.hpp>

using namespace sublet;
using linalg::vec;

namespace {

// Atoms feel each other up to the cutoff. Their lists reach a little further, and so stay good for some
// steps.
constexpr double cutoff = 2.5, reach = 2.9, time_step = 0.004;
constexpr int most_neighbours = 128, steps_per_list = 8;

struct Atom {
  vec<double, 3> position, velocity;
};

/// A cube that is cut into `cells` each way. None is narrower than the reach.
struct Box {
  double side;
  int cells;
};

// The physics. `T` is `double` on the host, and `Val<double>` in a kernel.

/// From the nearest periodic image of `b` to `a`.
template <class T>
vec<T, 3> apart(const vec<T, 3>& a, const vec<T, 3>& b, const T& side) {
  return map([&](const T& x) { return x - side * rint(x / side); }, a - b);
}

template <class T>
T potential(const vec<T, 3>& d) {
  const auto uncut = [](const T& square) {
    const T attraction = 1 / (square * square * square);
    return 4 * attraction * (attraction - 1);
  };
  return uncut(fmin(length_squared(d), cutoff * cutoff)) - uncut(cutoff * cutoff);
}

template <class T>
vec<T, 3> force(const vec<T, 3>& d) {
  const T square = length_squared(d), attraction = 1 / (square * square * square);
  return d * linalg::select(square < cutoff * cutoff, 48 * attraction * (attraction - 0.5) / square, T(0));
}

// The kernels. `neighbours(k, i)` is neighbour `k` of atom `i`, so that adjacent items read adjacent entries.

/// The number of the cell that holds a position, or of one that lies some cells away.
Val<int> cell_of(Val<Box> box, Val<vec<double, 3>> position, Val<vec<int, 3>> away = vec{0, 0, 0}) {
  const auto cells = box.field(&Box::cells);
  const auto along = [&](Val<double> x, Val<int> shift) {
    const auto turns = x / box.field(&Box::side);
    return (cast<int>((turns - floor(turns)) * cast<double>(cells)) + shift + cells) % cells;
  };
  const auto at = map(along, position, away);
  return (at[2] * cells + at[1]) * cells + at[0];
}

void list_neighbours(Val<Box> box, In<Atom> atoms, Mut<int> count, Mut<int, 2> neighbours) {
  const auto position = atoms.field(&Atom::position);

  // Sort the atoms' numbers by their cells. Each cell's members are then one segment of that order.
  Local<int> cell(atoms.size()), order(atoms.size());
  parallel_for(atoms.size(), [&](Index i) {
    cell[i] = cell_of(box, position[i]);
    order[i] = cast<int>(i);
  });
  algorithm::sort_by_key(cell, order);
  const Index cells = box.field(&Box::cells);
  Local<std::int64_t> first(cells * cells * cells + 1);
  parallel_for(first.size(), [&](Index c) { first[c] = algorithm::lower_bound(cell, cast<int>(c)); });
  const auto members = order.segments(first);

  // Going by cells, nearby items search the same ones. They write through the order, which is safe since it
  // has no duplicates: the device tests that before the loop starts.
  const auto sorted_count = count.through(order);
  const auto sorted_lists = neighbours.transpose().through(order);
  parallel_for(atoms.size(), [&](Index i) {
    const auto here = position[order[i]];
    Var<int> found;
    serial_for(27, [&](Index around) {
      const auto s = cast<int>(around);
      const auto nearby = members[cell_of(box, here, {s % 3 - 1, s / 3 % 3 - 1, s / 9 - 1})];
      serial_for(nearby.size(), [&](Index k) {
        const auto d = apart(here, position[nearby[k]], box.field(&Box::side));
        when(nearby[k] != order[i] && length_squared(d) < reach * reach,
             [&] { sorted_lists(i, found++) = nearby[k]; });
      });
    });
    sorted_count[i] = found;
  });
}

/// One step of Verlet's method: half a drift, a kick, and half a drift.
void advance(Val<Box> box, In<int> count, In<int, 2> neighbours, Mut<Atom> atoms) {
  // Each member is borrowed by itself, so an item may read any position while it writes its own velocity.
  const auto position = atoms.field(&Atom::position), velocity = atoms.field(&Atom::velocity);
  const auto drift = [&](Index i) { position[i] += time_step / 2 * velocity[i]; };
  parallel_for(atoms.size(), drift);
  parallel_for(atoms.size(), [&](Index i) {
    const auto here = position[i];
    Var<vec<double, 3>> total;
    serial_for(count[i], [&](Index k) {
      total += force(apart(here, position[neighbours(k, i)], box.field(&Box::side)));
    });
    velocity[i] += time_step * total;
  });
  parallel_for(atoms.size(), drift);
}

void measure_energy(Val<Box> box, In<int> count, In<int, 2> neighbours, In<Atom> atoms,
                    Mut<double, 0> energy) {
  const auto position = atoms.field(&Atom::position), velocity = atoms.field(&Atom::velocity);
  Sum<double> twice;  // Each pair is met from both sides.
  parallel_for(atoms.size(), [&](Index i) {
    twice += length_squared(velocity[i]);
    serial_for(count[i], [&](Index k) {
      twice += potential(apart(position[i], position[neighbours(k, i)], box.field(&Box::side)));
    });
  });
  energy() = twice.value() / 2;
}

// The host.

/// A face-centred cubic lattice of `cubes` each way, with random velocities.
std::vector<Atom> hot_crystal(int cubes, double side) {
  constexpr vec<double, 3> basis[] = {{0, 0, 0}, {0.5, 0.5, 0}, {0.5, 0, 0.5}, {0, 0.5, 0.5}};
  std::mt19937 engine;
  std::uniform_real_distribution speed(-2.0, 2.0);
  std::vector<Atom> atoms;
  for (int c = 0; c < cubes * cubes * cubes; ++c) {
    const vec corner{c % cubes, c / cubes % cubes, c / cubes / cubes};
    for (const auto& offset : basis)
      atoms.push_back({(corner + offset) * side / cubes, {speed(engine), speed(engine), speed(engine)}});
  }
  return atoms;
}

/// It tries all pairs, and so needs no lists.
double energy_on_host(const std::vector<Atom>& atoms, double side) {
  double energy = 0;
  for (std::size_t i = 0; i < atoms.size(); ++i) {
    energy += length_squared(atoms[i].velocity) / 2;
    for (std::size_t j = 0; j < i; ++j)
      energy += potential(apart(atoms[i].position, atoms[j].position, side));
  }
  return energy;
}

}  // namespace

int main() {
  constexpr int cubes = 7;
  const double side = cubes * std::cbrt(4 / 0.8442);
  const Box box{side, static_cast<int>(side / reach)};
  const std::vector<Atom> crystal = hot_crystal(cubes, side);

  Buffer<Atom> atoms(crystal);
  Buffer<int> count(atoms.size());
  Buffer<int, 2> neighbours({most_neighbours, atoms.size()});
  Buffer<double, 0> energy;

  const Kernel list("list_neighbours", list_neighbours), step("advance", advance),
      measure("energy", measure_energy);
  const Device device = Device::best();
  for (int round = 0; round < 10; ++round) {
    device.launch(list, box, atoms, count, neighbours);
    for (int k = 0; k < steps_per_list; ++k) device.launch(step, box, count, neighbours, atoms);
  }
  device.launch(measure, box, count, neighbours, atoms, energy);

  // The energy is conserved only if the forces are right, and agrees with the host's only if the lists are.
  const double found = energy.read()[0], before = energy_on_host(crystal, side);
  const double drift = std::abs(found / before - 1),
               error = std::abs(found / energy_on_host(atoms.to_vector(), side) - 1);
  std::cout << atoms.size() << " atoms on " << device.name() << ": the energy " << found << " has drifted by "
            << drift << ", and differs from the host's by " << error << '\n';
  return drift < 1e-3 && error < 1e-9 ? 0 : 1;
}
