// One run of a GPU function: queued in a stream, or added to a graph.
#pragma once

#include "runtime/gpu/tensor_parameters.hpp"

namespace sublet::detail {

struct KernelLaunch {
  driver::Function function = nullptr;
  unsigned blocks = 1, threads = 1;
  unsigned dynamic_shared_bytes = 0;
  /// The driver copies their values at once.
  std::uint64_t** parameters = nullptr;
  /// Whether it may start as soon as the blocks of the kernel before it have left.
  bool overlaps = false;
  /// Owns the `parameters` of a function that takes tensor maps.
  std::shared_ptr<TensorParameters> tensors{};
};

inline void queue_kernel(const OnGpu& api, const KernelLaunch& launch, driver::Stream stream) {
  const auto& [function, blocks, threads, shared_bytes, parameters, overlaps, tensors] = launch;
  if (overlaps) {
    const driver::cuda::LaunchConfig config{{blocks, 1, 1}, {threads, 1, 1},        shared_bytes,
                                            stream,         &driver::cuda::overlap, 1};
    api->launch_configured(&config, function, parameters, nullptr);
  } else {
    api->launch(function, blocks, 1, 1, threads, 1, 1, shared_bytes, stream, parameters, nullptr);
  }
}

}  // namespace sublet::detail
