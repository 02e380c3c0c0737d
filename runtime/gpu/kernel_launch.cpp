#include "runtime/gpu/kernel_launch.hpp"

namespace sublet::detail {

GraphBuilder::GraphBuilder(const GpuContext& gpu) : api_(gpu) { api_->graph_create(&graph_, 0); }

GraphBuilder::~GraphBuilder() { api_->graph_destroy.attempt(graph_); }

void GraphBuilder::append(const KernelLaunch& launch) {
  const std::array<unsigned, 3> grid{launch.blocks, 1, 1}, block{launch.threads, 1, 1};
  const bool overlaps = launch.overlaps && last_ != nullptr && api_->graph_add_edges;
  const std::size_t predecessors = last_ != nullptr && !overlaps ? 1 : 0;
  const driver::GraphNode* const after = predecessors != 0 ? &last_ : nullptr;
  driver::GraphNode node = nullptr;
  if (api_.vendor() == Vendor::nvidia) {
    const driver::cuda::KernelNode kernel{launch.function, grid, block, launch.dynamic_shared_bytes,
                                          launch.parameters};
    api_->graph_add_cuda_kernel(&node, graph_, after, predecessors, &kernel);
  } else {
    const driver::hip::KernelNode kernel{block, nullptr,           launch.function,
                                         grid,  launch.parameters, launch.dynamic_shared_bytes};
    api_->graph_add_hip_kernel(&node, graph_, after, predecessors, &kernel);
  }
  if (overlaps) api_->graph_add_edges(graph_, &last_, &node, &driver::cuda::overlap_edge, 1);
  last_ = node;
}

driver::GraphExec GraphBuilder::instantiate() const {
  driver::GraphExec executable = nullptr;
  api_->graph_instantiate(&executable, graph_, 0);
  return executable;
}

}  // namespace sublet::detail
