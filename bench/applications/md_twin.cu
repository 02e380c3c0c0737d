// The twin of md.cpp: a thread for each atom, and CUB's scan.
#include <cub/device/device_scan.cuh>

#include "applications/twins.hpp"
#include "harness/cuda.hpp"

namespace sublet::bench::workloads {
namespace md {
namespace {

constexpr int block_size = 256;

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }

__device__ PlainVec apart(PlainAtom a, PlainAtom b, double box) {
  const auto nearest = [box](double d) { return d > box / 2 ? d - box : d < -box / 2 ? d + box : d; };
  return {nearest(a.x - b.x), nearest(a.y - b.y), nearest(a.z - b.z)};
}
__device__ double square(PlainVec d) { return d.x * d.x + d.y * d.y + d.z * d.z; }

__global__ void count_in_cells(Melt m) {
  const int i = thread_index();
  if (i >= m.count) return;
  const auto inside = [&](double x) { return x - m.box * floor(x / m.box); };
  const auto along = [&](double x) { return min(static_cast<int>(x * (m.cells / m.box)), m.cells - 1); };
  const PlainAtom was = m.atoms[i], now{inside(was.x), inside(was.y), inside(was.z)};
  const int cell = (along(now.z) * m.cells + along(now.y)) * m.cells + along(now.x);
  m.atoms[i] = now;
  m.cell[i] = cell;
  m.place[i] = atomicAdd(m.first + cell, 1);
}

__global__ void fill_cells(Melt m) {
  if (const int i = thread_index(); i < m.count) m.members[m.first[m.cell[i]] + m.place[i]] = i;
}

__global__ void find_neighbours(int count, int cells, double box, const PlainAtom* __restrict__ atoms,
                                const int* __restrict__ cell, const int* __restrict__ first,
                                const int* __restrict__ members, int* __restrict__ found,
                                int* __restrict__ neighbours) {
  const int i = thread_index();
  if (i >= count) return;
  const PlainAtom me = atoms[i];
  const int x = cell[i] % cells, y = cell[i] / cells % cells, z = cell[i] / cells / cells;
  const auto wrap = [cells](int c) { return c < 0 ? cells - 1 : c == cells ? 0 : c; };
  int total = 0;
  for (int s = 0; s < 27; ++s) {
    const int c = (wrap(z + s / 9 - 1) * cells + wrap(y + s / 3 % 3 - 1)) * cells + wrap(x + s % 3 - 1);
    for (int k = first[c], end = first[c + 1]; k < end; ++k) {
      const int j = members[k];
      if (j != i && square(apart(me, atoms[j], box)) < reach * reach && total < most_neighbours)
        neighbours[total++ * count + i] = j;
    }
  }
  found[i] = total;
}

__global__ void kick(int count, double box, const PlainAtom* __restrict__ atoms,
                     const int* __restrict__ found, const int* __restrict__ neighbours,
                     PlainVec* __restrict__ velocity) {
  const int i = thread_index();
  if (i >= count) return;
  const PlainAtom me = atoms[i];
  PlainVec v = velocity[i];
  for (int k = 0, end = found[i]; k < end; ++k) {
    const PlainVec d = apart(me, atoms[neighbours[k * count + i]], box);
    if (const double r2 = square(d); r2 < cutoff * cutoff) {
      const double s2 = 1 / r2, s6 = s2 * s2 * s2, push = 48 * time_step * s6 * (s6 - 0.5) * s2;
      v = {v.x + push * d.x, v.y + push * d.y, v.z + push * d.z};
    }
  }
  velocity[i] = v;
}

__global__ void drift(int count, const PlainVec* __restrict__ velocity, PlainAtom* __restrict__ atoms) {
  const int i = thread_index();
  if (i >= count) return;
  const PlainAtom p = atoms[i];
  const PlainVec v = velocity[i];
  atoms[i] = {p.x + time_step * v.x, p.y + time_step * v.y, p.z + time_step * v.z};
}

}  // namespace
}  // namespace md

Call md_twin(Stream stream, const md::Melt& melt) {
  using namespace md;
  const int bins = melt.cells * melt.cells * melt.cells + 1,
            grid = (melt.count + block_size - 1) / block_size;
  std::size_t bytes = 0;
  check(cub::DeviceScan::ExclusiveSum(nullptr, bytes, melt.first, bins, stream));
  const std::shared_ptr<char> scratch = allocate<char>(bytes);

  return [=, m = melt]() mutable {
    check(cudaMemsetAsync(m.first, 0, bins * sizeof(int), stream));
    count_in_cells<<<grid, block_size, 0, stream>>>(m);
    check(cub::DeviceScan::ExclusiveSum(scratch.get(), bytes, m.first, bins, stream));
    fill_cells<<<grid, block_size, 0, stream>>>(m);
    find_neighbours<<<grid, block_size, 0, stream>>>(m.count, m.cells, m.box, m.atoms, m.cell, m.first,
                                                     m.members, m.found, m.neighbours);
    for (int step = 0; step < m.steps; ++step) {
      kick<<<grid, block_size, 0, stream>>>(m.count, m.box, m.atoms, m.found, m.neighbours, m.velocity);
      drift<<<grid, block_size, 0, stream>>>(m.count, m.velocity, m.atoms);
    }
  };
}

}  // namespace sublet::bench::workloads
