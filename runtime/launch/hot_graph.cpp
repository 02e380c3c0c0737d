#include "runtime/launch/hot_graph.hpp"

#include <algorithm>
#include <sublet/error.hpp>

#include "executable/host_program.hpp"

namespace sublet::detail {
namespace {

/// With fewer, launching the graph and updating it cost the host as much as the kernels would.
constexpr std::size_t fewest_kernels = 4;
/// A kernel with more blocks outlasts its launch, and gains more from taking turns in direction.
constexpr std::int64_t most_blocks = 4096;

bool has(const LaunchPlan& plan, Step::Kind kind) {
  return std::ranges::find(plan.steps, kind, &Step::kind) != plan.steps.end();
}

bool saves_launches(const Script& script) {
  return script.nodes().size() >= fewest_kernels &&
         std::ranges::max(script.nodes(), {}, &Script::Node::blocks).blocks <= most_blocks;
}

}  // namespace

void HotGraph::consider(const LaunchPlan& plan, const Variant& variant, const Backend& backend) {
  const Backend::Graphs graphs = backend.properties().graphs;
  // Each of the host's waits empties the log, which a long loop would overflow.
  if (!graphs.update_in_flight || variant.prints || (plan.waits && (!graphs.steer || fetches(plan)))) return;
  // Which lists need a test is decided anew before each stage.
  if (variant.specialization.tests_lists) return;
  // A graph costs as much as some fifteen waits, so a loop gets one at once.
  if (has(plan, Step::Kind::repeat_while)) {
    next_try_ = 0;
  } else if (plan.waits || variant.entries.size() >= fewest_kernels || has(plan, Step::Kind::jump)) {
    next_try_ = warm_launches;
  }
}

bool HotGraph::launch(DeviceState& device, const DeviceState::Lock& lock, const Script& script, Tick tick) {
  const bool is_steered = script.is_steered();
  if (!is_steered && !saves_launches(script)) return false;
  try {
    if (!graph_ || !graph_->update(script)) {
      // One launch of another shape may be an exception.
      if (graph_ && !is_steered && !std::exchange(is_outdated_, true)) return false;
      if (graph_) device.backend().synchronize();
      graph_.reset();
      graph_ = device.backend().make_graph(script);
    }
    is_outdated_ = false;
    device.launch_graph(lock, *graph_, tick);
  } catch (const DeviceError&) {
    return false;  // The GPU is full, or the stream is being captured. The kernels will meet anything worse.
  }
  return true;
}

void HotGraph::back_off() {
  next_try_ = launches_ + patience_;
  patience_ *= 2;
}

}  // namespace sublet::detail
