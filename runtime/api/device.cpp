// The public calls on a device that concern launches, graphs and buffers.
#include "runtime/api/resolve.hpp"
#include "runtime/data/parts.hpp"
#include "runtime/data/residents.hpp"
#include "runtime/graph/recording.hpp"
#include "support/floating_environment.hpp"

namespace sublet {

void detail::launch_or_record(DeviceState& device, const Kernel& kernel, Arguments arguments) {
  refuse_forked_child();
  const DefaultFloatingEnvironment environment;
  if (Recording* recording = Recording::in_progress(device)) {
    recording->add(resolve(device, kernel, arguments, Occasion::recording), arguments);
  } else {
    launch(device, resolve(device, kernel, arguments, Occasion::launch), arguments);
  }
}

void Device::launch_list(const Kernel& kernel, detail::Arguments arguments) const {
  detail::launch_or_record(*state_, kernel, arguments);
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
