// One run of a GPU function: queued in a stream, or added to a graph.
#pragma once

#include "runtime/gpu/context.hpp"

namespace sublet::detail {

struct KernelLaunch {
  driver::Function function = nullptr;
  unsigned blocks = 1, threads = 1;
  unsigned dynamic_shared_bytes = 0;
  /// The driver copies their values at once.
  std::uint64_t** parameters = nullptr;
  /// Whether it may start as soon as the blocks of the kernel before it have left.
  bool overlaps = false;
};

inline void queue_kernel(const OnGpu& api, const KernelLaunch& launch, driver::Stream stream) {
  const auto [function, blocks, threads, shared_bytes, parameters, overlaps] = launch;
  if (overlaps) {
    const driver::cuda::LaunchConfig config{{blocks, 1, 1}, {threads, 1, 1},        shared_bytes,
                                            stream,         &driver::cuda::overlap, 1};
    api->launch_configured(&config, function, parameters, nullptr);
  } else {
    api->launch(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, parameters, nullptr);
  }
}

/// Makes a chain of kernels into the driver's graph, node by node. Capturing a stream would do the same, but
/// fails or crashes if any other thread of the application synchronizes the context meanwhile.
class GraphBuilder {
 public:
  explicit GraphBuilder(const GpuContext& gpu);
  ~GraphBuilder();
  GraphBuilder(const GraphBuilder&) = delete;
  GraphBuilder& operator=(const GraphBuilder&) = delete;

  void append(const KernelLaunch& launch);
  /// The caller owns the result.
  driver::GraphExec instantiate() const;

 private:
  const OnGpu api_;
  driver::Graph graph_ = nullptr;
  driver::GraphNode last_ = nullptr;
};

}  // namespace sublet::detail
