// From the launches of a recording to the steps of a replay. It takes about linear time.
#pragma once

#include <list>

#include "runtime/graph/graph_step.hpp"

namespace sublet::detail {

struct Replay {
  /// The launches that stand for several, or for one with fewer stores.
  std::list<RecordedLaunch> fused;
  std::vector<GraphStep> steps;
};

/// Drops the launches that do not matter, fuses neighbours, and on a GPU runs small ones side by side. No two
/// of their storages may alias.
Replay optimize(DeviceState& device, std::span<RecordedLaunch* const> launches);

/// A line for each step, and one for the launches that are in none.
std::string explain(const Replay& replay, const std::list<RecordedLaunch>& launches);

}  // namespace sublet::detail
