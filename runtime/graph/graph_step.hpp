#pragma once

#include "runtime/graph/recorded_launch.hpp"

namespace sublet::detail {

/// What a replay runs at one time: a launch, or several side by side.
class GraphStep {
 public:
  explicit GraphStep(RecordedLaunch& launch) : launches_{&launch} {}
  /// The kernel is what `Combiner::join` has made of the launches. This compiles it.
  GraphStep(std::span<RecordedLaunch* const> launches, std::shared_ptr<KernelState> joined);

  std::span<RecordedLaunch* const> launches() const { return launches_; }
  /// What its threads need of `ThreadStacks`.
  std::size_t stack_bytes() const;

  /// Adds its calls to a script. It works them out again only if a launch `has_changed`.
  void describe(const DeviceState::Lock& lock, Script& script);

 private:
  void describe_joined();

  std::vector<RecordedLaunch*> launches_;
  std::shared_ptr<KernelState> joined_kernel_;
  const LoadedVariant* joined_ = nullptr;
  Script calls_;
};

}  // namespace sublet::detail
