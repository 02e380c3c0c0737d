// The public calls on a device that concern launches, graphs and buffers.
#include "runtime/api/resolve.hpp"
#include "runtime/data/parts.hpp"
#include "runtime/data/residents.hpp"
#include "runtime/graph/recording.hpp"
#include "support/floating_environment.hpp"

namespace sublet {

void Device::launch_list(const Kernel& kernel, detail::Arguments arguments) const {
  using detail::Occasion;
  detail::refuse_forked_child();
  const detail::DefaultFloatingEnvironment environment;
  if (detail::Recording* recording = detail::Recording::in_progress(*state_)) {
    recording->add(detail::resolve(*state_, kernel, arguments, Occasion::recording), arguments);
  } else {
    detail::launch(*state_, detail::resolve(*state_, kernel, arguments, Occasion::launch), arguments);
  }
}

void Device::launch(const Graph& graph) const {
  const detail::DefaultFloatingEnvironment environment;
  detail::refuse_forked_child();
  if (!graph.recording_) throw ArgumentError("ArgumentError: the graph has been moved from");
  if (detail::Recording* recording = detail::Recording::in_progress(*state_)) {
    recording->add(*graph.recording_);
  } else {
    graph.recording_->replay(*state_);
  }
}

Graph Device::record_body(detail::FunctionRef<void()> body) const { return record_body({}, body); }

Graph Device::record_body(const Graph::Options& options, detail::FunctionRef<void()> body) const {
  detail::refuse_forked_child();
  return Graph(std::make_shared<detail::Recording>(*state_, options, body));
}

std::string Graph::explain() const {
  if (!recording_) throw ArgumentError("ArgumentError: the graph has been moved from");
  return recording_->explain();
}

void Device::prefetch_part(const detail::Part& part) const {
  detail::refuse_forked_child();
  detail::prefetch(part, *state_);
}

void Device::set_memory_budget(std::size_t bytes) const {
  detail::refuse_forked_child();
  if (state_->gpu() != nullptr) detail::Residents::of(*state_).set_budget(bytes);
}

}  // namespace sublet
