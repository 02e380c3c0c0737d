#include "runtime/launch/recording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "runtime/gpu/gpu.hpp"
#include "runtime/gpu/kernel_launch.hpp"
#include "runtime/gpu/thread_stacks.hpp"
#include "runtime/process/timeline.hpp"

namespace sublet::detail {

Recording::Step::Step(const KernelRef& launched, Arguments given)
    : owner(launched.state.share()),
      kernel{*owner, launched.fixed != nullptr ? &owner->intern(*launched.fixed) : nullptr, launched.choose},
      arguments(given.begin(), given.end()),
      parts(given.size()),
      extents(given.size()),
      structs(given.size()),
      launch(*owner) {
  for (std::size_t k = 0; k < arguments.size(); ++k) {
    Argument& argument = arguments[k];
    structs[k].assign(argument.host.begin(), argument.host.end());
    argument.host = structs[k];
    if (argument.kind != Argument::Kind::buffer) continue;
    parts[k] = *argument.part;
    extents[k].assign(argument.extents.begin(), argument.extents.end());
    argument.part = &parts[k];
    argument.extents = extents[k];
  }
}

Recording::Recording(DeviceState& device, FunctionRef<void()> body)
    : device_(device), outer_(std::exchange(innermost_, this)) {
  try {
    body();
  } catch (...) {
    innermost_ = outer_;
    throw;
  }
  innermost_ = outer_;
  for (const auto& [storage, use] : uses_) {
    storages_.push_back(storage);
    effects_.push_back({storage, use.access, use.touched, use.written});
  }
}

Recording::~Recording() {
  quietly([&] {
    device_.retire(last_replay_);
    discard_graph();
  });
}

void Recording::add(const KernelRef& kernel, Arguments arguments) {
  const Signature& signature = kernel.state.signature();
  if (std::ranges::find(arguments, Argument::Kind::host_memory, &Argument::kind) != arguments.end()) {
    throw ArgumentError(heading("ArgumentError", signature) +
                        "a vector or a span cannot be recorded in a graph, since its launch waits\n"
                        "Pass a Buffer, or resident(vector).");
  }
  // Apart from the others until it is known to be good.
  std::list<Step> added;
  Step& step = added.emplace_back(kernel, arguments);
  Launch& launch = step.launch;
  launch.bind(device_, step.kernel, step.arguments, Occasion::recording);
  if (launch.deployment().plan().waits) {
    throw BuildError(heading("BuildError", signature) +
                     "it cannot be recorded in a graph, since its launch waits for a value from the device\n"
                     "Launch it directly, or run the loop a fixed number of times.");
  }
  for (const std::size_t parameter : launch.deployment().plan().lists) {
    const Binding& list = launch.arguments().binding_of(parameter);
    const auto use = uses_.find(list.storage);
    if (use != uses_.end() && use->second.written.meets(list.range)) launch.expect_list(parameter);
  }
  {
    const StorageLocks locks(launch.arguments().storages());
    launch.assess(ListPolicy::defer);
  }
  launch.build();
  note_uses(step);
  steps_.splice(steps_.end(), added);
}

void Recording::add(const Recording& other) {
  for (const Step& step : other.steps_) add(step.kernel, step.arguments);
}

void Recording::note_uses(Step& step) {
  Launch& launch = step.launch;
  prints_ |= launch.variant().prints;
  stack_bytes_ = std::max(stack_bytes_, launch.code().stack_bytes());
  step.checks_lists = !launch.unchecked_lists().empty();
  for (const Binding& binding : launch.arguments().bindings()) {
    const auto [needed, written, reads] = launch.footprint_of(binding);
    Use& use = uses_[binding.storage];
    for (const ByteRange range : use.written.gaps(needed)) use.needed.add(range);
    use.written.add(written);
    use.touched = hull(use.touched, hull(needed, written));
    if (binding.access != Access::read) use.access = binding.access;
  }
}

void Recording::replay(const DeviceState& device) {
  if (&device != &device_) {
    throw ArgumentError(
        fmt::format("ArgumentError: the graph was recorded on another device ({})\n"
                    "Record one for each device or stream.",
                    device_.name()));
  }
  if (steps_.empty()) return;
  const std::scoped_lock lock(mutex_);
  const TimelineSpan span("launch", "graph", device_.name());
  if (device_.gpu() != nullptr && despite_contention([&] { return replay_whole(); })) return;
  {
    // As on a GPU, a replay that is refused runs nothing.
    const StorageLocks locks(storages_);
    check_steps();
  }
  for (Step& step : steps_) step.launch.run(ListPolicy::test_only);
}

void Recording::check_steps() {
  const bool on_loan = std::ranges::any_of(storages_, [](Storage* storage) {
    return storage->handed_back() ||
           storage->loans().conflict({0, storage->size()}, Access::write) != nullptr;
  });
  for (Step& step : steps_) {
    if (on_loan) step.launch.arguments().check_loans(step.launch.kernel());
    if (step.checks_lists) step.launch.assess(ListPolicy::test_only);
  }
}

bool Recording::replay_whole() {
  const StorageLocks locks(storages_);
  check_steps();
  Gpu& gpu = *device_.gpu();
  try {
    place(effects_, device_, storages_);
    if (ThreadStacks& stacks = gpu.context().stacks(); !stacks.hold(stack_bytes_))
      Residents::of(device_).with_room(storages_, [&] { stacks.grow(stack_bytes_); });
  } catch (const DeviceError&) {
    return false;  // if the trouble is not room, the steps will meet it too
  }
  bool moved = false;
  auto effect = effects_.begin();
  for (auto& [storage, use] : uses_) {
    Replica& replica = *(effect++)->replica;
    const Reason reason{"a graph reads it, or may write only part of it"};
    for (const ByteRange range : use.needed) storage->fetch(replica, range, reason);
    moved |= storage->acquire(replica, {}, {}, reason) != use.address;
  }
  if (moved && graph_ != nullptr) {
    device_.retire(last_replay_);
    discard_graph();
  }
  if (graph_ == nullptr) Residents::of(device_).with_room(storages_, [&] { build_graph(); });

  DeviceState::Lock lock = device_.lock();
  for (Step& step : steps_) step.launch.retest_lists(lock);
  device_.expect_replay(lock);
  if (prints_) device_.expect_output(lock);
  {
    const OnGpu api(gpu.context(), OnGpu::Calls::launches);
    gpu.compute().submit(api, [&](driver::Stream stream) { api->graph_launch(graph_, stream); });
  }
  last_replay_ = gpu.advance();
  device_.count_launches(lock, steps_.size());
  lock.unlock();

  note_effects(effects_, last_replay_, Progress::complete);
  return true;
}

void Recording::build_graph() {
  const DeviceState::Lock lock = device_.lock();
  for (const StorageUse& effect : effects_) uses_.at(effect.storage).address = effect.replica->data;
  GraphBuilder builder(device_.gpu()->context());
  for (Step& step : steps_) {
    // Work before the graph has ended by the time it starts, so only its own steps can change an input.
    Tick inputs_changed = 0;
    for (const Binding& binding : step.launch.arguments().bindings()) {
      const Use& use = uses_.at(binding.storage);
      step.launch.locate(binding, use.address);
      const bool changes = use.access != Access::read || binding.storage->kind() == Storage::Kind::wrapped;
      if (binding.access == Access::read && changes) inputs_changed = unknown_tick;
    }
    step.launch.load_registers();
    step.launch.issue(lock, ListPolicy::test_only, DeviceState::some_replay, inputs_changed, &builder);
  }
  graph_ = builder.instantiate();
}

void Recording::discard_graph() {
  if (graph_ == nullptr) return;
  OnGpu(device_.gpu()->context())->graph_exec_destroy(std::exchange(graph_, nullptr));
}

}  // namespace sublet::detail
