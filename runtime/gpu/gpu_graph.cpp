#include "runtime/gpu/gpu_graph.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "runtime/gpu/gpu_code.hpp"

namespace sublet::detail {
namespace {

using Kind = Script::Node::Kind;

/// The driver supplies `cudaGraphSetConditional`.
constexpr std::string_view test_ptx = R"(
.extern .func cudaGraphSetConditional(.param .b64 condition, .param .b32 value);
.visible .entry sublet_test_flag(.param .u64 condition, .param .u64 flag, .param .u64 claimed) {
  .reg .pred holds;
  .reg .b32 value;
  .reg .b64 handle, address, faulted;
  AWAIT_PREDECESSOR
  ld.param.u64 handle, [condition];
  ld.param.u64 address, [flag];
  ld.global.u8 value, [address];
  ld.param.u64 address, [claimed];
  ld.global.u64 faulted, [address];
  setp.eq.u64 holds, faulted, 0;
  selp.b32 value, value, 0, holds;
  {
    .param .b64 first;
    .param .b32 second;
    st.param.b64 [first], handle;
    st.param.b32 [second], value;
    call.uni cudaGraphSetConditional, (first, second);
  }
  ret;
}
)";

driver::cuda::KernelNode cuda_node(const KernelLaunch& launch) {
  return {launch.function,
          {launch.blocks, 1, 1},
          {launch.threads, 1, 1},
          launch.dynamic_shared_bytes,
          launch.parameters};
}

driver::hip::KernelNode hip_node(const KernelLaunch& launch) {
  return {{launch.threads, 1, 1}, nullptr,           launch.function,
          {launch.blocks, 1, 1},  launch.parameters, launch.dynamic_shared_bytes};
}

void set_kernel(const OnGpu& api, driver::GraphExec graph, driver::GraphNode node,
                const KernelLaunch& launch) {
  if (api.vendor() == Vendor::nvidia) {
    const driver::cuda::KernelNode kernel = cuda_node(launch);
    api->graph_set_cuda_kernel(graph, node, &kernel);
  } else {
    const driver::hip::KernelNode kernel = hip_node(launch);
    api->graph_set_hip_kernel(graph, node, &kernel);
  }
}

}  // namespace

GpuGraph::GpuGraph(Gpu& gpu, const Script& script)
    : gpu_(gpu), script_(script), handles_(script.nodes().size()) {
  const OnGpu api(gpu_.context());
  api->graph_create(&graph_, 0);
  try {
    Chain chain{graph_};
    add_range(api, chain, 0, handles_.size());
    api->graph_instantiate(&executable_, graph_, 0);
  } catch (...) {
    destroy();
    throw;
  }
}

void GpuGraph::destroy() noexcept {
  if (executable_ != nullptr) quietly([&] { OnGpu(gpu_.context())->graph_exec_destroy(executable_); });
  quietly([&] { OnGpu(gpu_.context())->graph_destroy(graph_); });
}

void GpuGraph::add_range(const OnGpu& api, Chain& chain, std::size_t begin, std::size_t end) {
  for (std::size_t k = begin; k < end; ++k) {
    const Script::Node& node = script_.nodes()[k];
    if (node.kind != Kind::kernel) {
      const std::size_t opening = std::exchange(k, script_.end_of(k));
      add_body(api, chain, opening, k);
      continue;
    }
    // A kernel that starts early may load its inputs at once. All but the kernel before it have ended by
    // then.
    KernelLaunch launch = launch_of(script_, node);
    launch.overlaps =
        launch.overlaps && chain.last_call != nullptr && !reads_what_is_written(node, *chain.last_call);
    handles_[k].push_back(add_kernel(api, chain, launch));
    chain.last_call = &node;
  }
}

void GpuGraph::add_body(const OnGpu& api, Chain& chain, std::size_t opening, std::size_t end) {
  const Script::Node& node = script_.nodes()[opening];
  driver::cuda::ConditionalNode conditional{.kind = node.kind == Kind::run_if
                                                        ? driver::cuda::ConditionalNode::run_if
                                                        : driver::cuda::ConditionalNode::run_while,
                                            .context = gpu_.context().handle};
  api->graph_create_condition(&conditional.condition, chain.graph, conditional.context, 0, 0);
  add_test(api, chain, conditional.condition, node.flag);
  driver::GraphNode added = nullptr;
  api->graph_add_conditional(&added, chain.graph, &chain.last, nullptr, 1, &conditional);
  chain = {chain.graph, added};

  Chain body{conditional.bodies[0]};
  for (std::size_t rounds = rounds_per_test(opening, end); rounds > 0; --rounds)
    add_range(api, body, opening + 1, end);
  // An empty body gets the test too, since a driver may refuse a graph of no nodes.
  if (node.kind != Kind::run_if || body.last == nullptr)
    add_test(api, body, conditional.condition, node.flag);
}

// On an H200 a turn of a conditional node takes 4.4 µs, and a small kernel that does nothing about 0.8.
std::size_t GpuGraph::rounds_per_test(std::size_t opening, std::size_t end) const {
  constexpr std::size_t most_rounds = 8, most_kernels = 48;
  constexpr std::int64_t most_blocks = 4096;
  const auto body = script_.nodes().subspan(opening + 1, end - opening - 1);
  const auto is_small = [](const Script::Node& node) { return node.blocks <= most_blocks; };
  if (script_.nodes()[opening].kind != Kind::repeat_guarded || body.empty() ||
      !std::ranges::all_of(body, is_small))
    return 1;
  return std::clamp<std::size_t>(most_kernels / body.size(), 1, most_rounds);
}

void GpuGraph::add_test(const OnGpu& api, Chain& chain, driver::cuda::Condition condition,
                        const std::byte* flag) {
  std::array<std::uint64_t, 3> slots{
      condition, reinterpret_cast<std::uintptr_t>(flag),
      reinterpret_cast<std::uintptr_t>(gpu_.mailbox().log + offsetof(Log, claimed))};
  std::array parameters{slots.data(), slots.data() + 1, slots.data() + 2};
  add_kernel(api, chain,
             {.function = gpu_.builtins().function(api, "sublet_test_flag", test_ptx),
              .parameters = parameters.data(),
              .overlaps = gpu_.builtins().can_overlap()});
  chain.last_call = nullptr;
}

driver::GraphNode GpuGraph::add_kernel(const OnGpu& api, Chain& chain, const KernelLaunch& launch) {
  const bool overlaps = launch.overlaps && chain.ends_in_kernel && api->graph_add_edges;
  const std::size_t predecessors = chain.last != nullptr && !overlaps ? 1 : 0;
  const driver::GraphNode* const after = predecessors != 0 ? &chain.last : nullptr;
  driver::GraphNode node = nullptr;
  if (api.vendor() == Vendor::nvidia) {
    const driver::cuda::KernelNode kernel = cuda_node(launch);
    api->graph_add_cuda_kernel(&node, chain.graph, after, predecessors, &kernel);
  } else {
    const driver::hip::KernelNode kernel = hip_node(launch);
    api->graph_add_hip_kernel(&node, chain.graph, after, predecessors, &kernel);
  }
  if (overlaps) api->graph_add_edges(chain.graph, &chain.last, &node, &driver::cuda::overlap_edge, 1);
  chain.ends_in_kernel = true;
  return chain.last = node;
}

KernelLaunch GpuGraph::launch_of(const Script& script, const Script::Node& node) {
  const auto slots = script.slots(node);
  slots_.assign(slots.begin(), slots.end());
  slot_addresses_.clear();
  for (std::uint64_t& slot : slots_) slot_addresses_.push_back(&slot);
  return static_cast<const GpuCode&>(*node.code)
      .launch_for({node.entry, node.blocks, script.memories(node), slots_, slot_addresses_});
}

bool GpuGraph::reads_what_is_written(const Script::Node& node, const Script::Node& before) const {
  const auto addresses = [&](const Script::Node& of, std::size_t k) {
    const auto first = static_cast<std::size_t>(script_.slots(of)[k]);
    return ByteRange{first, first + script_.memories(of)[k].size()};
  };
  for (std::size_t read = 0; read < node.layout->memories.size(); ++read) {
    if (!node.layout->memories[read].is_input) continue;
    for (std::size_t written = 0; written < before.layout->memories.size(); ++written) {
      if (before.layout->memories[written].written &&
          overlap(addresses(node, read), addresses(before, written)))
        return true;
    }
  }
  return false;
}

// The edges stay right: a launch never writes its own inputs, and a recording keeps its buffers.
bool GpuGraph::update(const Script& script) {
  if (is_torn_ || !script.has_shape_of(script_)) return false;
  std::optional<OnGpu> api;
  for (std::size_t k = 0; k < handles_.size(); ++k) {
    const Script::Node &now = script.nodes()[k], &before = script_.nodes()[k];
    if (now.kind != Kind::kernel ||
        (now.blocks == before.blocks && std::ranges::equal(script.slots(now), script_.slots(before))))
      continue;
    if (!api) {
      api.emplace(gpu_.context());
      if ((*api).vendor() == Vendor::amd && !(*api)->graph_set_hip_kernel) return false;
      if (!gpu_.properties().graphs.update_in_flight) gpu_.synchronize();
      is_torn_ = true;
    }
    const KernelLaunch launch = launch_of(script, now);
    for (const driver::GraphNode handle : handles_[k]) set_kernel(*api, executable_, handle, launch);
  }
  if (api) script_ = script;
  is_torn_ = false;
  return true;
}

void GpuGraph::launch() {
  const OnGpu api(gpu_.context(), OnGpu::Calls::launches);
  gpu_.compute().submit(api, [&](driver::Stream stream) { api->graph_launch(executable_, stream); });
}

}  // namespace sublet::detail
