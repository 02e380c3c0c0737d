// The baselines of the suite `steps`, in plain CUDA. nvcc reads this header.
#pragma once

#include <vector>

#include "harness/call.hpp"

#ifdef __CUDACC__
#define SUBLET_STEP __host__ __device__
#else
#define SUBLET_STEP
#endif

namespace sublet::bench::workloads {

constexpr int chain_length = 10;

template <class X>
SUBLET_STEP X chain_step(int k, const X& x) {
  return k % 3 == 0 ? X(x * 1.25f) : k % 3 == 1 ? X(x + 0.125f) : X(x * x - 0.5f);
}

/// `to[i] = from[list[i]]`, for `size` entries. They go to this place in one of the messages.
struct Pack {
  const double* from;
  const int* list;
  int size, message, place;
};

/// Is shown each message, once it is on the host.
using Receiver = std::function<void(int message, const double* data)>;

/// Launches by themselves; the same as one graph; or one kernel that was written to do it all.
enum class Issue : std::uint8_t { launches, graph, one_kernel };

#ifdef SUBLET_BENCH_TWINS

/// The last two results of the chain. `size` is a multiple of 4.
Call chain_twin(Stream stream, int size, const float* x, float* last_but_one, float* last);
/// `y = 0.5 * x + k` on each part `k` of `size` elements.
Call parts_twin(Stream stream, Issue issue, int parts, int size, const double* x, double* y);
/// The kernels write straight into pinned memory.
Call halos_twin(Stream stream, Issue issue, const std::vector<Pack>& packs, const Receiver& receive);
/// A launch, a copy to pinned memory, and a wait.
Call sum_twin(Stream stream, int size, const double* x, double* seen);

#else

inline constexpr Absent chain_twin, parts_twin, halos_twin, sum_twin;

#endif

}  // namespace sublet::bench::workloads
