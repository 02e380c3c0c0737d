#include "runtime/graph/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "executable/host_program.hpp"
#include "runtime/data/small_transfers.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/gpu/thread_stacks.hpp"
#include "runtime/graph/hazards.hpp"
#include "runtime/process/timeline.hpp"
#include "support/floating_environment.hpp"

namespace sublet::detail {

Recording::Recording(DeviceState& device, const Graph::Options& options, FunctionRef<void()> body)
    : device_(device), outer_(std::exchange(innermost_, this)) {
  try {
    body();
  } catch (...) {
    innermost_ = outer_;
    throw;
  }
  innermost_ = outer_;
  const DefaultFloatingEnvironment environment;
  finish(options);
}

Recording::~Recording() {
  quietly([&] { device_.retire(last_replay_); });
}

void Recording::add(const KernelRef& kernel, Arguments arguments) {
  if (std::ranges::any_of(arguments, is_passing)) {
    throw ArgumentError(heading("ArgumentError", kernel.state.signature()) +
                        "a vector or a span cannot be recorded in a graph, since its launch waits\n"
                        "Pass a Buffer, or resident(vector).");
  }
  RecordedLaunch& added = launches_.emplace_back(device_, kernel, arguments, written_);
  added.number = launches_.size();
  for (const Binding& binding : added.bindings())
    written_[binding.storage].add(added.footprint_of(binding).written);
}

void Recording::add(Recording& other) {
  const std::scoped_lock lock(other.mutex_);
  for (const RecordedLaunch& launch : other.launches_) add(launch.kernel(), launch.arguments());
}

void Recording::finish(const Graph::Options& options) {
  written_ = {};
  std::vector<RecordedLaunch*> all;
  for (RecordedLaunch& launch : launches_) {
    all.push_back(&launch);
    for (const Binding& binding : launch.bindings()) storages_.push_back(binding.storage);
  }
  std::ranges::sort(storages_);
  storages_.erase(std::ranges::unique(storages_).begin(), storages_.end());
  summarize();

  // The interpreter is the oracle, and runs all as it was written.
  if (options.optimize && obstacle_.empty() && !device_.target().is_interpreter() && !any_alias(storages_)) {
    const TimelineSpan span("compile", "graph", device_.name());
    replay_ = optimize(device_, all);
  } else {
    for (RecordedLaunch* launch : all) replay_.steps.emplace_back(*launch);
  }
  for (const GraphStep& step : replay_.steps) stack_bytes_ = std::max(stack_bytes_, step.stack_bytes());
  for (RecordedLaunch& launch : replay_.fused) all.push_back(&launch);
  for (RecordedLaunch* launch : all) {
    if (launch->has_references()) with_references_.push_back(launch);
  }
}

std::size_t Recording::position_of(const Storage* storage) const {
  return static_cast<std::size_t>(std::ranges::lower_bound(storages_, storage) - storages_.begin());
}

void Recording::summarize() {
  uses_.resize(storages_.size());
  effects_.assign(storages_.size(), {});
  for (Use& use : uses_) use = {.needed = {}, .written = {}, .address = use.address};
  obstacle_ = {};
  with_lists_.clear();
  for (RecordedLaunch& recorded : launches_) {
    if (recorded.tests_lists()) with_lists_.push_back(&recorded);
    const Launch& launch = recorded.launch();
    prints_ |= launch.variant().prints;
    stack_bytes_ = std::max(stack_bytes_, launch.code().stack_bytes());
    if (obstacle_.empty() && device_.backend().properties().graphs.exist) obstacle_ = obstacle_for(recorded);
    for (const Binding& binding : recorded.bindings()) {
      const auto [needed, written, reads] = launch.footprint_of(binding);
      Use& use = uses_[position_of(binding.storage)];
      for (const ByteRange range : use.written.gaps(needed)) use.needed.add(range);
      use.written.add(written);
      StorageUse& effect = effects_[position_of(binding.storage)];
      effect.touched = hull(effect.touched, hull(needed, written));
      if (binding.access != Access::read) effect.access = binding.access;
    }
  }
  for (std::size_t k = 0; k < storages_.size(); ++k) {
    effects_[k].storage = storages_[k];
    effects_[k].written = uses_[k].written;
  }
  // Each has its own copy here, and what a graph writes in one would reach the other only after the graph.
  const auto writes_copy = [&](const StorageUse& effect) {
    return effect.access != Access::read && effect.storage->is_copied_back_from(device_);
  };
  if (obstacle_.empty() && device_.backend().properties().graphs.exist &&
      std::ranges::any_of(effects_, writes_copy) && any_alias(storages_))
    obstacle_ = "two of its buffers wrap the same memory, and it writes wrapped memory on another device";
  is_summarized_ = true;
}

std::string_view Recording::obstacle_for(const RecordedLaunch& launch) const {
  const auto spares_gaps = [&](const Binding& binding) { return binding.must_spare_gaps(device_); };
  if (std::ranges::any_of(launch.bindings(), spares_gaps))
    return "a kernel writes wrapped memory that has gaps, and lies on another device";
  if (launch.plan().waits) {
    if (fetches(launch.plan())) return "the host needs a value from the device, such as a loop's extent";
    if (!device_.backend().properties().graphs.steer) return "this driver's graphs have no loops or branches";
    if (launch.tests_lists() || launch.launch().variant().prints)
      return "a kernel whose control flow depends on the device's data prints, or tests an index list";
  }
  return {};
}

void Recording::replay(const DeviceState& device) {
  if (&device != &device_) {
    throw ArgumentError(
        fmt::format("ArgumentError: the graph was recorded on another device ({})\n"
                    "Record one for each device or stream.",
                    device_.name()));
  }
  if (launches_.empty()) return;
  const std::scoped_lock lock(mutex_);
  const TimelineSpan span("launch", "graph", device_.name());
  read_references();
  const bool has_graph = device_.backend().properties().graphs.exist && obstacle_.empty() && !driver_refuses_;
  if (!has_graph || !despite_contention([&] { return replay_graph(); })) replay_launches();
}

void Recording::read_references() {
  for (RecordedLaunch* launch : with_references_) {
    if (!launch->refresh()) continue;
    is_graph_current_ = false;
    if (!launch->is_settled()) is_summarized_ = false;
  }
  if (!is_summarized_) summarize();
}

void Recording::check_launches() {
  const bool on_loan = std::ranges::any_of(storages_, [](Storage* storage) {
    return storage->handed_back() ||
           storage->loans().conflict({0, storage->size()}, Access::write) != nullptr;
  });
  if (on_loan) {
    for (const RecordedLaunch& each : launches_)
      each.launch().arguments().check_loans(each.launch().kernel());
  }
  for (RecordedLaunch* each : with_lists_) each->launch().assess(ListPolicy::test_only);
}

void Recording::replay_launches() {
  {
    // As with a graph, a replay that is refused runs nothing.
    const StorageLocks locks(storages_);
    check_launches();
  }
  // A device with graphs may be short of room, and a fused launch needs that of all its parts.
  if (device_.backend().properties().graphs.exist) {
    are_launches_located_ = false;  // Each finds its own buffers, which may later return to `uses_`.
    for (RecordedLaunch& each : launches_) each.launch().run(ListPolicy::test_only);
    return;
  }
  for (const GraphStep& step : replay_.steps) step.launches().front()->launch().run(ListPolicy::test_only);
  device_.count_launches(device_.lock(), launches_.size() - replay_.steps.size());
}

bool Recording::replay_graph() {
  const StorageLocks locks(storages_);
  check_launches();
  try {
    place(effects_, device_, storages_);
    if (Gpu* gpu = device_.gpu(); gpu != nullptr && !gpu->context().stacks().hold(stack_bytes_))
      Residents::of(device_).with_room(storages_, [&] { gpu->context().stacks().grow(stack_bytes_); });
  } catch (const DeviceError&) {
    return false;  // if the trouble is not room, the launches will meet it too
  }
  supply();
  if (!std::exchange(are_launches_located_, true) || !graph_) {
    is_graph_current_ = false;
    for (const GraphStep& step : replay_.steps) {
      for (RecordedLaunch* launch : step.launches()) launch->has_changed = true;
    }
  }
  if (!is_graph_current_ && !update_graph()) return false;

  DeviceState::Lock lock = device_.lock();
  for (RecordedLaunch* each : with_lists_) each->launch().retest_lists(lock);
  device_.expect_replay(lock);
  if (prints_) device_.expect_output(lock);
  device_.launch_graph(lock, *graph_, device_.backend().now() + 1);
  last_replay_ = device_.backend().advance();
  device_.count_launches(lock, launches_.size());
  if (device_.gpu() == nullptr) device_.settle(lock);
  lock.unlock();

  note_effects(effects_, last_replay_, Progress::complete);
  return true;
}

void Recording::supply() {
  const Reason reason{"a graph reads it, or may write only part of it"};
  const auto for_each_missing = [&](const auto& visit) {
    for (std::size_t k = 0; k < storages_.size(); ++k) {
      for (const ByteRange range : uses_[k].needed) {
        if (!storages_[k]->is_ready(*effects_[k].replica, range)) visit(*effects_[k].replica, range);
      }
    }
  };
  SmallTransfers small;
  bool any_missing = false;
  for_each_missing([&](Replica& replica, ByteRange range) {
    any_missing = true;
    small.want(replica, range);
  });
  if (any_missing) {
    small.upload(reason);
    for_each_missing(
        [&](Replica& replica, ByteRange range) { replica.storage.fetch(replica, range, reason); });
  }

  for (std::size_t k = 0; k < storages_.size(); ++k) {
    const StorageUse& effect = effects_[k];
    std::byte* const address = effect.storage->acquire(
        *effect.replica, {}, effect.access != Access::read ? effect.touched : ByteRange{}, reason);
    if (std::exchange(uses_[k].address, address) != address) are_launches_located_ = false;
  }
}

bool Recording::update_graph() {
  try {
    const DeviceState::Lock lock = device_.lock();
    script_.clear();
    for (GraphStep& step : replay_.steps) {
      for (RecordedLaunch* launch : step.launches()) {
        if (!launch->has_changed) continue;
        for (const Binding& binding : launch->bindings())
          launch->launch().locate(binding, uses_[position_of(binding.storage)].address);
      }
      step.describe(lock, script_);
    }
  } catch (const Error&) {
    return false;  // A test has failed in a loop or a branch, and only the host can tell if it is reached.
  }
  if (!graph_ || !graph_->update(script_)) {
    device_.retire(last_replay_);
    graph_.reset();
    const auto make = [&] { graph_ = device_.backend().make_graph(script_); };
    try {
      device_.gpu() != nullptr ? Residents::of(device_).with_room(storages_, make) : make();
    } catch (const NotSupported&) {
      driver_refuses_ = true;
      return false;
    }
  }
  return is_graph_current_ = true;
}

std::string Recording::explain() {
  const std::scoped_lock lock(mutex_);
  const auto count = [](std::size_t number, std::string_view one, std::string_view many) {
    return fmt::format("{} {}", number, number == 1 ? one : many);
  };
  const std::string heading =
      fmt::format("graph of {} on {}", count(launches_.size(), "launch", "launches"), device_.name());
  if (!obstacle_.empty() || driver_refuses_) {
    return fmt::format("{}, which the host makes one by one, since {}\n", heading,
                       driver_refuses_ ? "the driver refuses their graph" : obstacle_);
  }
  return fmt::format("{}, replayed as {}\n{}", heading, count(replay_.steps.size(), "step", "steps"),
                     detail::explain(replay_, launches_));
}

}  // namespace sublet::detail
