#include "runtime/graph/optimize.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "runtime/graph/combiner.hpp"
#include "runtime/graph/hazards.hpp"

namespace sublet::detail {
namespace {

using Launches = Combiner::Launches;

bool may_combine(const RecordedLaunch* launch) {
  return !launch->can_throw() && !launch->launch().variant().prints;
}

class Optimizer {
 public:
  Optimizer(DeviceState& device, Combiner& combiner) : device_(device), combiner_(combiner) {}

  Replay run(Launches launches) {
    const std::vector<RecordedLaunch*> fused = fuse_neighbours(launches);
    const std::vector<std::vector<RecordedLaunch*>> groups = group_independent(fused);
    // In a shorter graph the host is the limit, and compiling a launch a second time would gain nothing.
    constexpr std::size_t long_graph = 8;
    for (const std::vector<RecordedLaunch*>& group : groups) join(group, groups.size() >= long_graph);
    return std::move(replay_);
  }

 private:
  std::vector<RecordedLaunch*> fuse_neighbours(Launches launches) {
    std::vector<RecordedLaunch*> result;
    while (!launches.empty()) {
      Launches run = launches.first(std::ranges::find_if_not(launches, may_combine) - launches.begin());
      launches = launches.subspan(run.size());
      while (!run.empty()) {
        RecordedLaunch* const first = result.emplace_back(fuse_first(run));
        run = run.subspan(std::max<std::size_t>(first->parts.size(), 1));
      }
      if (launches.empty()) break;
      result.push_back(launches.front());
      launches = launches.subspan(1);
    }
    return result;
  }

  RecordedLaunch* fuse_first(Launches launches) {
    const std::optional<Combiner::Combined> fused = combiner_.fuse(launches);
    if (!fused) return launches.front();
    try {
      RecordedLaunch& launch =
          replay_.fused.emplace_back(device_, KernelRef{*fused->kernel}, fused->arguments);
      // A reference that had no say in its own launch may have one in this, and would then refuse replays.
      if (launch.can_throw()) {
        replay_.fused.pop_back();
        return launches.front();
      }
      launch.parts.assign(launches.begin(), launches.begin() + static_cast<std::ptrdiff_t>(fused->count));
      return &launch;
    } catch (const Error&) {
      return launches.front();  // The launches themselves have been accepted, and so must the recording be.
    }
  }

  /// Whether it is one call, which leaves much of a GPU idle.
  bool is_joinable(RecordedLaunch& launch) {
    const TargetInfo& target = device_.target();
    if (!target.is_gpu() || !may_combine(&launch) || launch.launch().variant().entries.size() != 1)
      return false;
    calls_.clear();
    launch.launch().describe(device_.lock(), ListPolicy::test_only, DeviceState::some_replay, calls_);
    if (calls_.nodes().size() != 1) return false;
    const Script::Node& call = calls_.nodes().front();
    return call.blocks * call.layout->threads <= std::int64_t{target.cores} * target.resident_threads &&
           combiner_.can_join(launch);
  }

  /// A launch that can be joined moves up to the first such group that it may be in. All others keep their
  /// order, and with it what they find in the cache.
  std::vector<std::vector<RecordedLaunch*>> group_independent(Launches launches) {
    std::vector<std::vector<RecordedLaunch*>> groups;
    // Groups count from 1, as in `Hazards`.
    std::vector<std::size_t> open;
    std::size_t last_heard = 0, last_barrier = 0;
    Hazards hazards;
    for (RecordedLaunch* launch : launches) {
      std::size_t group = groups.size() + 1;
      if (is_joinable(*launch)) {
        // Within a group, faults keep their order.
        const std::size_t earliest = std::max(
            {hazards.last_conflict(*launch) + 1, last_barrier + 1, launch->is_heard() ? last_heard : 0});
        const auto found = std::ranges::lower_bound(open, earliest);
        group = found != open.end() ? *found : open.emplace_back(group);
      }
      if (group > groups.size()) groups.emplace_back();
      groups[group - 1].push_back(launch);
      hazards.note(*launch, group);
      if (launch->is_heard()) last_heard = group;
      if (launch->plan().waits) last_barrier = group;
    }
    return groups;
  }

  void join(Launches group, bool even_alone) {
    while (!group.empty()) {
      const bool gains = group.size() > 1 ||
                         (even_alone && is_joinable(*group.front()) && combiner_.is_brief(*group.front()));
      const std::optional<Combiner::Combined> joined = gains ? combiner_.join(group) : std::nullopt;
      const GraphStep& step = joined ? replay_.steps.emplace_back(group.first(joined->count), joined->kernel)
                                     : replay_.steps.emplace_back(*group.front());
      group = group.subspan(step.launches().size());
    }
  }

  DeviceState& device_;
  Combiner& combiner_;
  Replay replay_;
  Script calls_;
};

std::string name_of(const RecordedLaunch& launch) {
  return fmt::format("{} \"{}\"", launch.number, launch.launch().kernel().name);
}

std::string account_of(const RecordedLaunch& launch) {
  if (launch.parts.empty())
    return name_of(launch) + (launch.plan().waits ? ", whose control flow depends on the device's data" : "");
  std::vector<std::string> names, unwritten;
  for (const RecordedLaunch* part : launch.parts) {
    names.push_back(name_of(*part));
    for (const Binding& binding : part->bindings()) {
      const ByteRange written = part->footprint_of(binding).written;
      const bool is_kept = std::ranges::any_of(launch.bindings(), [&](const Binding& own) {
        return own.storage == binding.storage && overlap(launch.footprint_of(own).written, written);
      });
      if (!written.empty() && !is_kept) {
        unwritten.push_back(fmt::format(
            "\"{}\" of {}", part->launch().kernel().parameters[binding.parameter].name, part->number));
      }
    }
  }
  return fmt::format("{}{}{}{}", fmt::join(names, " + "), names.size() > 1 ? ", fused" : "",
                     unwritten.empty() ? "" : ", without the stores to ", fmt::join(unwritten, ", "));
}

}  // namespace

Replay optimize(DeviceState& device, Launches launches) {
  const std::vector<RecordedLaunch*> kept = drop_dead_launches(launches);
  for (const RecordedLaunch* launch : kept) {
    if (const std::shared_ptr<Combiner> combiner = launch->kernel().state.make_combiner(device))
      return Optimizer(device, *combiner).run(kept);
  }
  Replay replay;
  for (RecordedLaunch* launch : kept) replay.steps.emplace_back(*launch);
  return replay;
}

std::string explain(const Replay& replay, const std::list<RecordedLaunch>& launches) {
  std::string text;
  std::set<const RecordedLaunch*> running;
  for (std::size_t k = 0; k < replay.steps.size(); ++k) {
    std::vector<std::string> accounts;
    for (const RecordedLaunch* launch : replay.steps[k].launches()) {
      accounts.push_back(account_of(*launch));
      running.insert(launch);
      running.insert(launch->parts.begin(), launch->parts.end());
    }
    text += fmt::format("  step {}: {}{}\n", k + 1, accounts.size() > 1 ? "side by side\n    " : "",
                        fmt::join(accounts, "\n    "));
  }
  std::vector<std::string> dropped;
  for (const RecordedLaunch& launch : launches) {
    if (!running.contains(&launch)) dropped.push_back(name_of(launch));
  }
  if (!dropped.empty())
    text += fmt::format("  dropped, since nothing reads what they write: {}\n", fmt::join(dropped, ", "));
  return text;
}

}  // namespace sublet::detail
