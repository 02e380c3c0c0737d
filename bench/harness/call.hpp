// What Sublet's side of a workload shares with its peer's side. nvcc reads this header.
#pragma once

#include <cstdint>
#include <functional>

struct CUstream_st;

namespace sublet::bench::workloads {

using Long = std::int64_t;
using Stream = CUstream_st*;

/// Issues one repetition of some work, and need not wait for it. It is empty for a peer that is not there.
using Call = std::function<void()>;

/// Stands for each peer that needs CUDA, in a build without it.
struct Absent {
  template <class... X>
  Call operator()(const X&... /*arguments*/) const {
    return {};
  }
};

}  // namespace sublet::bench::workloads
