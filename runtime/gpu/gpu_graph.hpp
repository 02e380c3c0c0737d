// A script as the driver's graph. It is built node by node: capturing a stream would do the same, but fails
// or crashes if any other thread of the application synchronizes the context meanwhile.
#pragma once

#include "runtime/backend/script.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/gpu/kernel_launch.hpp"

namespace sublet::detail {

class GpuGraph final : public DeviceGraph {
 public:
  GpuGraph(Gpu& gpu, const Script& script);
  ~GpuGraph() override { destroy(); }
  GpuGraph(const GpuGraph&) = delete;
  GpuGraph& operator=(const GpuGraph&) = delete;

  bool update(const Script& script) override;
  void launch() override;

 private:
  /// The nodes so far of the whole graph, or of a conditional node's body.
  struct Chain {
    driver::Graph graph = nullptr;
    driver::GraphNode last = nullptr;
    bool ends_in_kernel = false;
    /// That kernel, if it is the script's.
    const Script::Node* last_call = nullptr;
  };

  void add_range(const OnGpu& api, Chain& chain, std::size_t begin, std::size_t end);
  void add_body(const OnGpu& api, Chain& chain, std::size_t opening, std::size_t end);
  /// Adds the kernel that passes a flag on to a conditional node.
  void add_test(const OnGpu& api, Chain& chain, driver::cuda::Condition condition, const std::byte* flag);
  static driver::GraphNode add_kernel(const OnGpu& api, Chain& chain, const KernelLaunch& launch);
  /// Its parameters last until the next call.
  KernelLaunch launch_of(const Script& script, const Script::Node& node);
  bool reads_what_is_written(const Script::Node& node, const Script::Node& before) const;
  std::size_t rounds_per_test(std::size_t opening, std::size_t end) const;
  void destroy() noexcept;

  Gpu& gpu_;
  /// What the executable graph runs.
  Script script_;
  /// The driver's nodes for each of the script's. They name those of the executable graph too.
  std::vector<std::vector<driver::GraphNode>> handles_;
  driver::Graph graph_ = nullptr;
  driver::GraphExec executable_ = nullptr;
  /// An update has failed half-way.
  bool is_torn_ = false;
  std::vector<std::uint64_t> slots_;
  std::vector<std::uint64_t*> slot_addresses_;
};

}  // namespace sublet::detail
