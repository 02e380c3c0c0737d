#include <algorithm>

#include "harness/cuda.hpp"
#include "steps/twins.hpp"

namespace sublet::bench::workloads {
namespace {

constexpr int block_size = 256;

unsigned blocks(int items) { return static_cast<unsigned>((items + block_size - 1) / block_size); }
__device__ int thread_index() { return blockIdx.x * block_size + threadIdx.x; }

std::shared_ptr<double> pinned(std::size_t count) {
  double* data = nullptr;
  check(cudaMallocHost(&data, count * sizeof(double)));
  return {data, cudaFreeHost};
}

__global__ void chain(int count, const float4* __restrict__ x, float4* __restrict__ last_but_one,
                      float4* __restrict__ last) {
  if (thread_index() >= count) return;
  float4 v = x[thread_index()];
#pragma unroll
  for (int k = 0; k < chain_length; ++k) {
    if (k == chain_length - 1) last_but_one[thread_index()] = v;
    v = {chain_step(k, v.x), chain_step(k, v.y), chain_step(k, v.z), chain_step(k, v.w)};
  }
  last[thread_index()] = v;
}

__global__ void shift_parts(int first, int size, const double* __restrict__ x, double* __restrict__ y) {
  const int part = first + blockIdx.y, i = part * size + thread_index();
  if (thread_index() < size) y[i] = 0.5 * x[i] + part;
}

__global__ void pack(const Pack* __restrict__ packs, double* __restrict__ messages) {
  const Pack own = packs[blockIdx.y];
  if (thread_index() < own.size) messages[own.place + thread_index()] = own.from[own.list[thread_index()]];
}

/// The last block to end leaves the total, and makes ready for the next launch.
__global__ void sum(int size, const double* __restrict__ x, double* totals, unsigned* ended) {
  __shared__ double warps[block_size / 32];
  double own = 0;
  for (int i = thread_index(); i < size; i += gridDim.x * block_size) own += x[i];
  for (int distance = 16; distance > 0; distance /= 2) own += __shfl_down_sync(~0u, own, distance);
  if (threadIdx.x % 32 == 0) warps[threadIdx.x / 32] = own;
  __syncthreads();
  if (threadIdx.x != 0) return;
  for (int w = 1; w < block_size / 32; ++w) own += warps[w];
  atomicAdd(totals, own);
  __threadfence();
  if (atomicInc(ended, gridDim.x - 1) != gridDim.x - 1) return;
  totals[1] = __longlong_as_double(atomicExch(reinterpret_cast<unsigned long long*>(totals), 0));
}

}  // namespace

Call chain_twin(Stream stream, int size, const float* x, float* last_but_one, float* last) {
  return [=] {
    chain<<<blocks(size / 4), block_size, 0, stream>>>(size / 4, reinterpret_cast<const float4*>(x),
                                                       reinterpret_cast<float4*>(last_but_one),
                                                       reinterpret_cast<float4*>(last));
  };
}

Call parts_twin(Stream stream, Issue issue, int parts, int size, const double* x, double* y) {
  const int each = issue == Issue::one_kernel ? parts : 1;
  const Call launch = [=] {
    for (int first = 0; first < parts; first += each)
      shift_parts<<<dim3(blocks(size), each), block_size, 0, stream>>>(first, size, x, y);
  };
  return issue == Issue::graph ? as_graph(stream, launch) : launch;
}

Call halos_twin(Stream stream, Issue issue, const std::vector<Pack>& packs, const Receiver& receive) {
  std::vector<Pack> placed = packs;
  std::vector<int> starts;
  int end = 0, largest = 0;
  for (Pack& each : placed) {
    if (each.place == 0) starts.push_back(end);
    each.place += starts[each.message];
    end = each.place + each.size;
    largest = std::max(largest, each.size);
  }
  const std::shared_ptr<double> messages = pinned(end);
  const std::shared_ptr<Pack> table = allocate<Pack>(placed.size());
  check(cudaMemcpy(table.get(), placed.data(), placed.size() * sizeof(Pack), cudaMemcpyHostToDevice));

  Call launch = [=] {
    if (issue == Issue::one_kernel) {
      pack<<<dim3(blocks(largest), placed.size()), block_size, 0, stream>>>(table.get(), messages.get());
      return;
    }
    for (std::size_t k = 0; k < placed.size(); ++k)
      pack<<<blocks(placed[k].size), block_size, 0, stream>>>(table.get() + k, messages.get());
  };
  if (issue == Issue::graph) launch = as_graph(stream, launch);
  return [=] {
    launch();
    check(cudaStreamSynchronize(stream));
    for (std::size_t k = 0; k < starts.size(); ++k) receive(static_cast<int>(k), messages.get() + starts[k]);
  };
}

Call sum_twin(Stream stream, int size, const double* x, double* seen) {
  const std::shared_ptr<double> result = pinned(1), totals = allocate<double>(2);
  const std::shared_ptr<unsigned> ended = allocate<unsigned>(1);
  check(cudaMemsetAsync(totals.get(), 0, 2 * sizeof(double), stream));
  check(cudaMemsetAsync(ended.get(), 0, sizeof(unsigned), stream));
  return [=] {
    sum<<<blocks(size / 4), block_size, 0, stream>>>(size, x, totals.get(), ended.get());
    check(cudaMemcpyAsync(result.get(), totals.get() + 1, sizeof(double), cudaMemcpyDeviceToHost, stream));
    check(cudaStreamSynchronize(stream));
    *seen = *result;
  };
}

}  // namespace sublet::bench::workloads
