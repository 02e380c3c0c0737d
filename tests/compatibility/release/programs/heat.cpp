// The heat equation on a plate, with its rows shared out among MPI ranks:
//
//   mpirun -n 4 heat
//
// Each rank keeps its rows on its device. Sublet moves only what the host looks at, so only the halos cross
// the bus. The ranks share one cache folder. Rank 0 then solves the whole plate alone, and compares.
#include <mpi.h>

#include <cstdlib>
#include <iostream>
#include <sublet/sublet.hpp>
#include <utility>
#include <vector>

using namespace sublet;

namespace {

constexpr int rows = 256, columns = 256, steps = 200;

struct Team {
  explicit Team(MPI_Comm ranks) : comm(ranks) {
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
  }
  int first_row(int of_rank) const { return rows * of_rank / size; }
  int neighbour(int offset) const {
    return rank + offset >= 0 && rank + offset < size ? rank + offset : MPI_PROC_NULL;
  }

  MPI_Comm comm;
  int rank = 0, size = 1;
};

/// The ranks on one machine take its GPUs in turn.
Device device_for_this_rank() {
  MPI_Comm machine = MPI_COMM_NULL;
  MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &machine);
  const int local_rank = Team(machine).rank;
  MPI_Comm_free(&machine);
  if (std::getenv("SUBLET_DEVICE") != nullptr) return Device::best();
  const std::vector<Device> devices = Device::all();  // the GPUs, then the CPU
  return devices.size() == 1 ? devices[0] : devices[local_rank % (devices.size() - 1)];
}

/// Sends one row to the neighbour at `offset`, and receives another from the opposite one.
void shift(const Team& team, Buffer<double, 2>& u, int offset, std::size_t sent, std::size_t received) {
  const int to = team.neighbour(offset), from = team.neighbour(-offset);
  // At the plate's edge the slice is empty, so nothing is copied.
  const auto outgoing = u.slice(sent, sent + (to != MPI_PROC_NULL ? 1 : 0)).read();
  const auto incoming = u.slice(received, received + (from != MPI_PROC_NULL ? 1 : 0)).write();
  MPI_Sendrecv(outgoing.data(), static_cast<int>(outgoing.size()), MPI_DOUBLE, to, 0, incoming.data(),
               static_cast<int>(incoming.size()), MPI_DOUBLE, from, 0, team.comm, MPI_STATUS_IGNORE);
}

/// This rank's rows after the last step. The plate's surroundings stay at 0.
std::vector<double> solve(const Team& team, const Device& device) {
  const Kernel ignite("ignite", [](Val<int> first_row, Mut<double, 2> u) {
    parallel_for(u.shape(),
                 [&](Index i, Index j) { u(i, j) = cast<double>((first_row + i) / 16 % 2 * (j % 100)); });
  });
  // `u` has a halo row on either side, and `next` has none. Strict math gives equal bits however it is split.
  const Kernel diffuse("diffuse", {.math = Math::strict}, [](In<double, 2> u, Mut<double, 2> next) {
    parallel_for(next.shape(), [&](Index i, Index j) {
      const auto sides = u.get_or({i + 1, j - 1}, 0.0) + u.get_or({i + 1, j + 1}, 0.0);
      next(i, j) = 0.2 * (u(i, j) + u(i + 1, j) + u(i + 2, j) + sides);
    });
  });

  const std::size_t own = team.first_row(team.rank + 1) - team.first_row(team.rank);
  Buffer<double, 2> u({own + 2, columns}), next({own + 2, columns});
  device.launch(ignite, team.first_row(team.rank), u.slice(1, own + 1));
  for (int step = 0; step < steps; ++step) {
    shift(team, u, -1, 1, own + 1);
    shift(team, u, +1, own, 0);
    device.launch(diffuse, u, next.slice(1, own + 1));
    std::swap(u, next);
  }
  return u.slice(1, own + 1).to_vector();
}

std::vector<double> gather(const Team& team, const std::vector<double>& own) {
  std::vector<int> counts, offsets;
  for (int rank = 0; rank < team.size; ++rank) {
    offsets.push_back(team.first_row(rank) * columns);
    counts.push_back(team.first_row(rank + 1) * columns - offsets.back());
  }
  std::vector<double> plate(std::size_t{rows} * columns);
  MPI_Gatherv(own.data(), counts[team.rank], MPI_DOUBLE, plate.data(), counts.data(), offsets.data(),
              MPI_DOUBLE, 0, team.comm);
  return plate;
}

bool run() {
  const Team world(MPI_COMM_WORLD);
  if (world.size > rows) throw std::runtime_error("there are more ranks than rows");
  const Device device = device_for_this_rank();
  const std::vector<double> own = solve(world, device);

  const Stats stats = device.stats();
  const std::size_t halos = sizeof(double) * 2 * columns * steps;
  const bool only_halos =
      stats.bytes_uploaded <= halos && stats.bytes_downloaded <= halos + own.size() * sizeof(double);
  std::cout << "rank " + std::to_string(world.rank) + " on " + device.name() + ": " +
                   std::to_string(stats.bytes_uploaded) + " bytes up, " +
                   std::to_string(stats.bytes_downloaded) + " down\n"
            << std::flush;

  const std::vector<double> plate = gather(world, own);
  if (world.rank != 0) return only_halos;
  const bool same = plate == solve(Team(MPI_COMM_SELF), device);
  std::cout << world.size << " ranks " << (same ? "match" : "DO NOT match") << " one\n";
  return same && only_halos;
}

}  // namespace

int main(int argc, char** argv) {
  int threading = 0;
  MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &threading);
  bool right = false;
  try {
    right = run();
  } catch (const std::exception& error) {
    std::cerr << error.what() << '\n';
    MPI_Abort(MPI_COMM_WORLD, 1);
  }
  MPI_Finalize();
  return right ? 0 : 1;
}
