// A kernel of many stages, or with a loop that the device steers, launched as a graph without being recorded.
#pragma once

#include <limits>

#include "runtime/backend/script.hpp"
#include "runtime/device/device_state.hpp"

namespace sublet::detail {

/// It belongs to one variant, and the device's lock guards it. Whatever keeps it from running a launch leaves
/// that launch to the host, with the same results.
class HotGraph {
 public:
  /// A longer script would take too much memory, for a graph that nobody asked for.
  static constexpr std::size_t most_nodes = 4096;

  /// Until this is called, it is never due.
  void consider(const LaunchPlan& plan, const Variant& variant, const Backend& backend);
  /// Counts a launch, and tells whether to write its script.
  bool is_due() { return launches_++ >= next_try_; }
  /// Returns whether the script has been queued.
  bool launch(DeviceState& device, const DeviceState::Lock& lock, const Script& script, Tick tick);
  /// Waits twice as long as the last time, so that a kernel which never suits pays next to nothing.
  void back_off();

 private:
  static constexpr std::uint64_t warm_launches = 16;

  std::uint64_t launches_ = 0, next_try_ = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t patience_ = warm_launches;
  std::unique_ptr<DeviceGraph> graph_;
  bool is_outdated_ = false;
};

}  // namespace sublet::detail
