#include <algorithm>

#include "applications/plain_hydro.hpp"
#include "applications/twins.hpp"
#include "harness/cuda.hpp"

namespace sublet::bench::workloads {
namespace {

constexpr int block_size = 256, warp_size = 32;
constexpr unsigned whole_warp = ~0u;

unsigned blocks(Long items, int each = block_size) {
  return static_cast<unsigned>((items + each - 1) / each);
}

unsigned multiprocessors() {
  int device = 0, count = 0;
  check(cudaGetDevice(&device));
  check(cudaDeviceGetAttribute(&count, cudaDevAttrMultiProcessorCount, device));
  return count;
}

__device__ int thread_index() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ int thread_count() { return gridDim.x * blockDim.x; }

/// Every thread of the block calls it, and the first gets the result.
template <class Combine>
__device__ double reduce_in_block(double x, Combine combine) {
  __shared__ double warps[block_size / warp_size];
  for (int distance = warp_size / 2; distance > 0; distance /= 2)
    x = combine(x, __shfl_down_sync(whole_warp, x, distance));
  if (threadIdx.x % warp_size == 0) warps[threadIdx.x / warp_size] = x;
  __syncthreads();
  if (threadIdx.x == 0) {
    for (int w = 1; w < block_size / warp_size; ++w) x = combine(x, warps[w]);
  }
  return x;
}

__device__ void add_to(double* total, double x) {
  x = reduce_in_block(x, [](double a, double b) { return a + b; });
  if (threadIdx.x == 0) atomicAdd(total, x);
}

// cg: four threads share a row, and each dot product rides on the loop that makes its operand.

constexpr int lanes = 4;

struct Dots {
  double rr, pq, next_rr;
};

__global__ void start(int n, const double* b, double* x, double* r, double* p, Dots* dots) {
  double rr = 0;
  for (int i = thread_index(); i < n; i += thread_count()) {
    x[i] = 0;
    r[i] = p[i] = b[i];
    rr += b[i] * b[i];
  }
  add_to(&dots->rr, rr);
}

__global__ void multiply(int n, const int* __restrict__ offsets, const int* __restrict__ columns,
                         const double* __restrict__ values, const double* __restrict__ p, double* q,
                         Dots* dots) {
  const int whole_warps = (n * lanes + warp_size - 1) / warp_size * warp_size;
  double pq = 0;
  for (int t = thread_index(); t < whole_warps; t += thread_count()) {
    const int row = t / lanes, lane = t % lanes;
    double sum = 0;
    if (row < n) {
      for (int k = offsets[row] + lane, end = offsets[row + 1]; k < end; k += lanes)
        sum += values[k] * p[columns[k]];
    }
    for (int distance = lanes / 2; distance > 0; distance /= 2)
      sum += __shfl_down_sync(whole_warp, sum, distance);
    if (lane == 0 && row < n) {
      q[row] = sum;
      pq += sum * p[row];
    }
  }
  add_to(&dots->pq, pq);
}

__global__ void update(int n, const double* __restrict__ p, const double* __restrict__ q,
                       double* __restrict__ x, double* __restrict__ r, Dots* dots) {
  const double step = dots->rr / dots->pq;
  double rr = 0;
  for (int i = thread_index(); i < n; i += thread_count()) {
    x[i] += step * p[i];
    r[i] -= step * q[i];
    rr += r[i] * r[i];
  }
  add_to(&dots->next_rr, rr);
}

__global__ void redirect(int n, const double* __restrict__ r, double* __restrict__ p, const Dots* dots) {
  const double ratio = dots->next_rr / dots->rr;
  for (int i = thread_index(); i < n; i += thread_count()) p[i] = r[i] + ratio * p[i];
}

__global__ void end_round(Dots* dots) { *dots = {dots->next_rr, 0, 0}; }

// hydro: a thread for each place, with neighbours in a row whichever way the sweep goes.

template <auto Function, class... T>
__global__ void at_each_place(int n, T* __restrict__... fields) {
  Function({n, thread_index(), static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y)}, fields...);
}

template <auto Function>
__global__ void along_edge(int n, double* field) {
  Function(n, thread_index(), field);
}

__global__ void least_step(int n, const double* __restrict__ rho, const double* __restrict__ c,
                           const double* __restrict__ q, const double* __restrict__ u,
                           const double* __restrict__ v, double* dt) {
  double least = 1;
  for (int k = 2 + blockIdx.x; k < n + 2; k += gridDim.x) {
    for (int j = 2 + threadIdx.x; j < n + 2; j += block_size)
      least = fmin(least, hydro::plain::longest_step(n, k * (n + 5) + j, rho, c, q, u, v));
  }
  least = reduce_in_block(least, [](double a, double b) { return fmin(a, b); });
  // Positive doubles are ordered as their bits are.
  if (threadIdx.x == 0) atomicMin(reinterpret_cast<long long*>(dt), __double_as_longlong(least));
}

struct GpuLoops {
  template <auto Function, class... T>
  void all(T*... fields) const {
    at_each_place<Function>
        <<<dim3(blocks(n + 5, 64), blocks(n + 5, 4)), dim3(64, 4), 0, stream>>>(n, fields...);
  }
  template <auto Function>
  void edge(double* field) const {
    along_edge<Function><<<blocks(2 * (n + 5)), block_size, 0, stream>>>(n, field);
  }
  template <class... T>
  void pace(T*... operands) const {
    least_step<<<std::min(n, resident_blocks), block_size, 0, stream>>>(n, operands...);
  }

  Stream stream;
  int n, resident_blocks;
};

// nbody: a thread for each body, and the others in tiles of shared memory.

using nbody::Float4;

__global__ void gravity(int count, const Float4* __restrict__ bodies, Float4* __restrict__ accelerations) {
  __shared__ Float4 tile[block_size];
  const Float4 me = bodies[thread_index()];
  Float4 sum{};
  for (int first = 0; first < count; first += block_size) {
    __syncthreads();
    tile[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
#pragma unroll 16
    for (int j = 0; j < block_size; ++j) nbody::attract(me, Float4(tile[j]), sum);
  }
  accelerations[thread_index()] = sum;
}

// xs and su3: a thread for each lookup, and for each entry. `__restrict__` counts only on a parameter.

template <xs::Grid Kind>
__global__ void look_up(xs::Sizes sizes, const xs::Point* __restrict__ grid,
                        const double* __restrict__ unionized, const int* __restrict__ below,
                        const double* __restrict__ share, const int* __restrict__ count,
                        const int* __restrict__ member, const double* __restrict__ density,
                        double* __restrict__ largest) {
  const int i = thread_index();
  if (i < sizes.lookups)
    largest[i] = xs::look_up<Kind>(i, sizes, {grid, unionized, below, share, count, member, density});
}

__global__ void multiply_links(int entries, const su3::Site* __restrict__ a,
                               const su3::Matrix* __restrict__ b, su3::Site* __restrict__ c) {
  if (thread_index() < entries) su3::multiply_entry(thread_index(), a, b, c);
}

struct Solver {
  void begin() const {
    check(cudaMemsetAsync(dots.get(), 0, sizeof(Dots), stream));
    start<<<grid(1), block_size, 0, stream>>>(m.size, m.b, m.x, m.r, m.p, dots.get());
  }
  void round() const {
    multiply<<<grid(lanes), block_size, 0, stream>>>(m.size, m.offsets, m.columns, m.values, m.p, m.q,
                                                     dots.get());
    update<<<grid(1), block_size, 0, stream>>>(m.size, m.p, m.q, m.x, m.r, dots.get());
    redirect<<<grid(1), block_size, 0, stream>>>(m.size, m.r, m.p, dots.get());
    end_round<<<1, 1, 0, stream>>>(dots.get());
  }
  unsigned grid(int threads_for_each) const {
    return std::min(blocks(Long{m.size} * threads_for_each), most_blocks);
  }

  Stream stream;
  cg::Problem m;
  unsigned most_blocks = 32 * multiprocessors();
  std::shared_ptr<Dots> dots = allocate<Dots>(1);
};

}  // namespace

Call cg_twin(Stream stream, const cg::Problem& problem) {
  double* pinned = nullptr;
  check(cudaMallocHost(&pinned, sizeof(double)));
  const std::shared_ptr<double> seen(pinned, cudaFreeHost);
  return [=, solver = Solver{stream, problem}] {
    const auto residual = [&] {
      check(cudaMemcpyAsync(seen.get(), &solver.dots->rr, sizeof(double), cudaMemcpyDeviceToHost, stream));
      check(cudaStreamSynchronize(stream));
      return *seen;
    };
    solver.begin();
    const double goal = cg::goal * residual();
    for (int round = 0; round < problem.rounds; ++round) {
      solver.round();
      if (residual() <= goal) break;
    }
  };
}

Call cg_graph_twin(Stream stream, const cg::Problem& problem) {
  return as_graph(stream, [solver = Solver{stream, problem}] {
    solver.begin();
    for (int round = 0; round < solver.m.rounds; ++round) solver.round();
  });
}

Call hydro_twin(Stream stream, const hydro::Mesh& mesh) {
  return hydro::plain::Stepper(GpuLoops{stream, mesh.n, 8 * static_cast<int>(multiprocessors())}, mesh);
}

Call hydro_graph_twin(Stream stream, const hydro::Mesh& mesh) {
  return as_graph(stream, hydro_twin(stream, mesh));
}

Call nbody_twin(Stream stream, int count, const Float4* bodies, Float4* accelerations) {
  return [=] { gravity<<<blocks(count), block_size, 0, stream>>>(count, bodies, accelerations); };
}

Call xs_twin(Stream stream, xs::Grid grid, const xs::Sizes& sizes, const xs::Tables& t, double* largest) {
  const auto kernel = grid == xs::Grid::unionized ? look_up<xs::Grid::unionized> : look_up<xs::Grid::nuclide>;
  return [=] {
    kernel<<<blocks(sizes.lookups), block_size, 0, stream>>>(sizes, t.grid, t.unionized, t.below, t.share,
                                                             t.count, t.member, t.density, largest);
  };
}

Call su3_twin(Stream stream, int sites, const su3::Site* a, const su3::Matrix* b, su3::Site* c) {
  const int entries = sites * su3::entries_in_site;
  return [=] { multiply_links<<<blocks(entries), block_size, 0, stream>>>(entries, a, b, c); };
}

}  // namespace sublet::bench::workloads
