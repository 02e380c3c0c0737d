#include "runtime/launch/launch.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "executable/host_program.hpp"
#include "runtime/gpu/gpu.hpp"
#include "runtime/gpu/thread_stacks.hpp"
#include "runtime/launch/list_tester.hpp"
#include "runtime/launch/stage_observer.hpp"
#include "runtime/process/timeline.hpp"

namespace sublet::detail {

/// What the plan drives: it turns each entry of a stage into a call, which it makes or adds to a script.
class Launch::Stages final : public Executor, CaptureCheck {
 public:
  Stages(Launch& launch, const DeviceState::Lock& lock, ListPolicy policy, ListTester::Mode mode, Tick tick,
         Tick inputs_changed, Script* script = nullptr)
      : launch_(launch),
        device_(launch.deployment_->device()),
        lock_(lock),
        tick_(tick),
        inputs_changed_(inputs_changed),
        script_(script),
        sweeps_(script != nullptr ? script->sweeps : device_.sweeps(lock)),
        lists_(launch.lists(policy)),
        mode_(mode) {
    if (launch.assessment_.specialization.tests_lists) {
      tester_.emplace(launch.deployment_->plan(), launch.deployment_->verdicts(), launch.arguments_,
                      launch.unready_lists_, mode);
    }
  }

  void run() {
    std::vector<Bits>& registers = launch_.registers_;
    if (registers.size() < launch_.variant().register_count)
      registers.resize(launch_.variant().register_count);
    registers[fixed_register::launch] = tick_;
    launch_.deployment_->plan().run(registers, lists_, *this);
  }

  void launch(std::size_t stage) override {
    if (tester_)
      tester_->before(stage, launch_.registers_, lists_, [&](std::size_t test) { launch_entries(test); });
    if (mode_ != ListTester::Mode::before_replay)
      StageObserver::pass(stage, launch_.registers_, [&] { launch_entries(stage); });
  }

  Bits fetch(std::size_t offset) override {
    const Bits bits = device_.backend().await_word(launch_.deployment_->scratch().data() + offset);
    settle();
    device_.throw_deferred(lock_);
    return bits;
  }

  void steer(const Step& step, FunctionRef<void()> body) override {
    using Kind = Script::Node::Kind;
    const std::size_t flag = step.instruction.constant;
    const bool repeats = step.kind == Step::Kind::repeat_while;
    has_steered_ = true;
    if (script_ == nullptr) {
      while (wrap(Type::boolean, fetch(flag)) != 0) {
        body();
        if (!repeats) break;
      }
      return;
    }
    const bool is_guarded = guards_its_stages(launch_.deployment_->plan(), step);
    script_->open(is_guarded ? Kind::repeat_guarded
                  : repeats  ? Kind::repeat_while
                             : Kind::run_if,
                  launch_.deployment_->scratch().data() + flag);
    body();
    script_->close();
  }

  bool has_steered() const { return has_steered_; }

  void settle() {
    if (TrialScope::active() && launch_.variant().prints) {
      device_.settle_unheard(lock_);
    } else {
      device_.settle(lock_);
    }
  }

 private:
  void launch_entries(std::size_t stage) {
    const std::vector<EntryLayout>& entries = launch_.variant().entries;
    for (auto entry = std::ranges::lower_bound(entries, stage, {}, &EntryLayout::stage);
         entry != entries.end() && entry->stage == stage; ++entry) {
      const Call call = call_of(*entry, static_cast<std::size_t>(entry - entries.begin()));
      script_ != nullptr ? script_->add(launch_.code(), *entry, call) : submit(call);
      sweeps_.note(*entry, call.blocks);
    }
  }

  void admit() const override {
    launch_.admit_to_capture();
    if (launch_.arrays_) launch_.deployment_->keep(lock_, launch_.arrays_);
  }

  std::span<std::byte> resolve(const Memory& memory) const {
    switch (memory.source) {
      case Memory::Source::parameter: return launch_.buffers_[memory.index];
      case Memory::Source::scratch: return launch_.deployment_->scratch().subspan(memory.index);
      case Memory::Source::workspace:
        return {launch_.variant_->workspace->data(), launch_.variant().workspace_bytes};
      case Memory::Source::list_table: return launch_.list_table_;
      case Memory::Source::verdicts: return launch_.deployment_->verdicts().words();
      case Memory::Source::array: {
        const ByteRange place = launch_.deployment_->plan().place_of_array(memory.index, launch_.registers_);
        return {place.empty() ? nullptr : launch_.arrays_->loan.data() + place.begin, size_of(place)};
      }
      case Memory::Source::log: return {device_.backend().mailbox().log, sizeof(Log)};
      case Memory::Source::fault_record: break;
    }
    return {device_.backend().mailbox().record, sizeof(FaultRecord)};
  }

  Call call_of(const EntryLayout& entry, std::size_t index) const {
    const Registers registers = launch_.registers_;
    registers[fixed_register::resident] = launch_.code().resident_blocks(index);
    registers[fixed_register::direction] = static_cast<Bits>(sweeps_.direction());
    Call call =
        launch_.calls_.make(entry, index, registers, [&](const Memory& memory) { return resolve(memory); });
    call.inputs_changed = inputs_changed_;
    call.capture = this;
    return call;
  }

  void submit(const Call& call) {
    if (launch_.variant().prints) device_.expect_output(lock_);
    try {
      launch_.variant_->code->launch(call);
    } catch (const BorrowError&) {
      // The interpreter has seen a race. It surfaces where a fault would, and after one that came first.
      settle();
      device_.defer(lock_, std::current_exception(), tick_);
    }
    launch_.submitted_ = true;
  }

  Launch& launch_;
  DeviceState& device_;
  const DeviceState::Lock& lock_;
  Tick tick_, inputs_changed_;
  Script* script_;
  Sweeps& sweeps_;
  ArgumentLists lists_;
  ListTester::Mode mode_;
  std::optional<ListTester> tester_;
  bool has_steered_ = false;
};

void Launch::bind(DeviceState& device, const KernelRef& kernel, Arguments arguments, Occasion occasion) {
  arguments_.bind(signature_, arguments);
  if (situation_.device != &device || situation_.key != arguments_.key()) {
    situation_.device = &device;
    situation_.key = arguments_.key();
    chosen_ = nullptr;
    deployment_ = nullptr;
  }
  const Schedule& schedule = schedule_for(device, kernel, arguments, occasion);
  if (deployment_ == nullptr || &schedule != schedule_) {
    variant_ = nullptr;
    arrays_.reset();
    deployment_ = &state_.deployment(device, situation_.key, schedule);
    schedule_ = &schedule;
    registers_.resize(std::max(registers_.size(), deployment_->plan().register_count));
    buffers_.resize(arguments.size());
    uses_.resize(arguments_.bindings().size());
    written_.resize(uses_.size());
  }
}

const Schedule& Launch::schedule_for(DeviceState& device, const KernelRef& kernel, Arguments arguments,
                                     Occasion occasion) {
  const auto interned = [&](const Schedule& schedule) -> const Schedule& {
    return schedule_ != nullptr && *schedule_ == schedule ? *schedule_ : state_.intern(schedule);
  };
  if (kernel.fixed != nullptr) return interned(*kernel.fixed);
  if (kernel.choose == nullptr) return interned(Schedule{});

  const std::uint64_t size = size_class(arguments), generation = state_.generation();
  if (chosen_ != nullptr && situation_.size_class == size && chosen_generation_ == generation)
    return *chosen_;
  situation_.size_class = size;
  chosen_generation_ = generation;
  chosen_ = state_.choice(situation_);
  if (chosen_ == nullptr)
    chosen_ = &state_.choose(situation_, kernel.choose(device, state_, arguments, occasion));
  return *chosen_;
}

void Launch::load_registers() {
  const LaunchPlan& plan = deployment_->plan();
  registers_[fixed_register::width] = deployment_->device().backend().properties().width;
  registers_[fixed_register::plan] = reinterpret_cast<std::uintptr_t>(&plan);
  plan.load(arguments_.inputs(), registers_);
}

bool Launch::is_aligned() const {
  constexpr std::size_t vector_bytes = 16;
  return std::ranges::all_of(arguments_.bindings(), [&](const Binding& binding) {
    const std::size_t start = binding.storage->misalignment(deployment_->device()) + binding.range.begin;
    return start % vector_bytes == 0 || signature_.parameters[binding.parameter].rank == 0;
  });
}

void Launch::check_strides_of_lists() const {
  for (const StageTests& stage : deployment_->plan().tests) {
    for (const LaunchTest& test : stage.tests) {
      if (test.kind == LaunchTest::Kind::apart || test.parameter >= signature_.parameters.size()) continue;
      const Lattice* lattice = arguments_.binding_of(test.parameter).lattice;
      if (lattice == nullptr || is_even(*lattice)) continue;
      throw ArgumentError(fmt::format(
          "{}parameter \"{}\" is a list that places writes, so its entries must lie in order and in "
          "equal steps\nPass a dense copy, or one axis with a positive stride.",
          heading("ArgumentError", signature_), signature_.parameters[test.parameter].name));
    }
  }
}

bool Launch::describe_situation(ListPolicy policy) {
  const LaunchPlan& plan = deployment_->plan();
  key_.clear();
  key_.push_back(is_aligned() ? 1 : 0);
  key_.push_back(static_cast<std::uint64_t>(policy));
  for (const Register deciding : plan.deciding) key_.push_back(registers_[deciding]);
  bool repeatable = true;
  for (const std::size_t parameter : plan.lists) {
    const Binding& binding = arguments_.binding_of(parameter);
    const auto version = binding.storage->version();
    repeatable = repeatable && version;
    if (version)
      key_.insert(key_.end(), {version->first, version->second, binding.range.begin, binding.range.end});
  }
  return repeatable;
}

void Launch::assess(ListPolicy policy) {
  load_registers();
  if (!arguments_.key().layouts.empty()) check_strides_of_lists();
  const bool repeatable = describe_situation(policy);
  if (repeatable && variant_ != nullptr && key_ == assessed_key_) return;

  variant_ = nullptr;
  ArgumentLists lists = this->lists(policy);
  deployment_->plan().assess(registers_, lists, assessment_);
  assessment_.specialization.aligned = is_aligned();
  array_bytes_ = deployment_->plan().array_bytes(registers_);
  assessed_key_ = key_;
  variant_ = &deployment_->variant_for(assessment_.specialization, *schedule_);
}

bool Launch::build() {
  if (!has_array_memory()) {
    arrays_.reset();
    arrays_ = deployment_->array_memory(array_bytes_);
  }
  if (!find_list_table()) {
    deployment_->verdicts().reserve(deployment_->plan(), deployment_->device(), assessment_.list_table_bytes);
    find_list_table();
  }
  return deployment_->build(*variant_);
}

bool Launch::find_list_table() {
  if (!assessment_.specialization.tests_lists) return true;
  list_table_ = deployment_->verdicts().table(assessment_.list_table_bytes);
  return !list_table_.empty();
}

Footprint Launch::footprint_of(const Binding& binding) const {
  const Footprint& footprint = assessment_.footprints[binding.parameter];
  return {binding.locate(footprint.needed), binding.locate(footprint.written), footprint.reads};
}

void Launch::locate(const Binding& binding, std::byte* storage) {
  buffers_[binding.parameter] = {storage + binding.range.begin, size_of(binding.range)};
}

void Launch::run(ListPolicy policy) {
  const auto attempt = [&] {
    const StorageLocks locks(arguments_.storages());
    arguments_.check_loans(signature_);
    assess(policy);
    if (!variant_->ready || !find_list_table() || !has_array_memory()) return false;
    execute(policy);
    return true;
  };
  // Compiling holds no lock, so the lists may change meanwhile, and the launch is assessed again.
  while (!despite_contention(attempt)) build();
}

void Launch::execute(ListPolicy policy) {
  DeviceState& device = deployment_->device();
  const TimelineSpan span("launch", signature_.name, device.name());
  const auto bindings = arguments_.bindings();
  for (std::size_t k = 0; k < bindings.size(); ++k) uses_[k] = {bindings[k].storage, bindings[k].access};
  place(uses_, device, arguments_.storages());
  if (const std::size_t stack = code().stack_bytes();
      stack != 0 && !device.gpu()->context().stacks().hold(stack))
    Residents::of(device).grow_stacks(signature_, stack, arguments_.storages());
  for (std::size_t k = 0; k < bindings.size(); ++k) {
    StorageUse& use = uses_[k];
    const Footprint footprint = footprint_of(bindings[k]);
    use.touched = hull(footprint.needed, footprint.written);
    use.written = {&(written_[k] = footprint.written), 1};
    if (use.storage->is_ready(*use.replica, footprint.needed)) {
      locate(bindings[k], use.replica->data);
    } else {
      supply(bindings[k], use, footprint, policy);
    }
    if (bindings[k].must_spare_gaps(device)) {
      use.runs = std::make_shared<const RangeSet>(
          RangeSet::of(runs_of(*bindings[k].lattice, bindings[k].range.begin, footprint.written)));
    }
  }

  DeviceState::Lock lock = device.lock();
  const auto finish = [&] {
    const Tick tick = device.backend().advance();
    deployment_->note_launch(lock, tick);
    return tick;
  };
  try {
    issue(lock, policy, device.backend().now() + 1, last_change_of_inputs());
  } catch (...) {
    const Tick tick = finish();
    lock.unlock();
    if (submitted_) note_effects(uses_, tick, Progress::partial);
    throw;
  }
  const Tick tick = finish();
  device.count_launches(lock, 1);
  lock.unlock();
  note_effects(uses_, tick, Progress::complete);
}

void Launch::supply(const Binding& binding, StorageUse& use, Footprint footprint, ListPolicy policy) {
  Storage& storage = *binding.storage;
  const auto [needed, written, reads] = footprint;
  const std::optional<Scatter>& scatter = assessment_.scatters[binding.parameter];
  if (scatter && storage.may_scatter(*use.replica, written)) {
    Runs runs = lists(policy).runs(binding, written, *scatter);
    if (runs && storage.choose_scatter(*use.replica, written, runs)) use.runs = std::move(runs);
  }
  const Reason reason{reads ? "a launch reads it" : "a launch may write only part of it", signature_.name,
                      signature_.parameters[binding.parameter].name};
  locate(binding, storage.acquire(*use.replica, use.runs ? ByteRange{} : needed, written, reason));
}

void Launch::admit_to_capture() const {
  const auto refuse = [&](std::string_view reason) {
    throw DeviceError(
        fmt::format("{}the application is capturing the stream, and {}\nLaunch it outside the capture, or "
                    "use Device::record. Only launches on memory from Buffer::wrap can be captured.",
                    heading("DeviceError", signature_), reason));
  };
  for (const Binding& binding : arguments_.bindings()) {
    if (!binding.storage->is_wrapped_on(deployment_->device())) {
      refuse(fmt::format("Sublet would not know when a replay uses the buffer for parameter \"{}\"",
                         signature_.parameters[binding.parameter].name));
    }
  }
  if (deployment_->plan().waits) refuse("this launch waits for a value from the device");
  if (variant().prints) refuse("Sublet would not know when a replay prints");
  state_.keep_for_good();
}

Tick Launch::last_change_of_inputs() const {
  const auto bindings = arguments_.bindings();
  Tick latest = 0;
  for (std::size_t k = 0; k < bindings.size(); ++k) {
    if (bindings[k].access != Access::read) continue;
    if (bindings[k].storage->kind() == Storage::Kind::wrapped) return unknown_tick;
    latest = std::max(latest, uses_[k].replica->last_change);
  }
  return latest;
}

void Launch::describe(const DeviceState::Lock& lock, ListPolicy policy, Tick tick, Script& script) {
  load_registers();
  retested_key_.clear();
  Stages(*this, lock, policy, ListTester::Mode::recording, tick, unknown_tick, &script).run();
}

bool Launch::issue_as_graph(const DeviceState::Lock& lock, ListPolicy policy, Tick tick) {
  HotGraph& graph = variant_->hot;
  // Making a graph would spoil a trial's time.
  if (TrialScope::active() || !graph.is_due()) return false;
  bool is_described = true;
  try {
    script_.clear();
    // A launch that throws its own fault needs no number, and without one its graph seldom needs an update.
    describe(lock, policy, deployment_->plan().waits ? DeviceState::some_replay : tick, script_);
  } catch (const std::exception&) {
    is_described = false;  // It is too long, or fails a test that the host may never reach.
  }
  submitted_ = is_described && graph.launch(deployment_->device(), lock, script_, tick);
  if (submitted_) return true;
  graph.back_off();
  load_registers();
  return false;
}

void Launch::issue(const DeviceState::Lock& lock, ListPolicy policy, Tick tick, Tick inputs_changed) {
  DeviceState& device = deployment_->device();
  submitted_ = false;

  // A trial's output is dropped, so it must not mix with that of other launches.
  const bool unheard = variant().prints && TrialScope::active();
  if (unheard) device.settle(lock);

  Stages stages(*this, lock, policy, ListTester::Mode::launch, tick, inputs_changed);
  const bool settles = unheard || device.gpu() == nullptr;
  const bool is_graph = issue_as_graph(lock, policy, tick);
  try {
    if (!is_graph) stages.run();
  } catch (...) {
    if (settles) stages.settle();
    throw;
  }
  // Whoever steers it, a launch whose control flow depends on the device's data throws its own fault.
  const bool is_steered = is_graph ? deployment_->plan().waits : stages.has_steered();
  if (settles || is_steered) stages.settle();
  if (is_steered) device.throw_deferred(lock);
}

void Launch::retest_lists(const DeviceState::Lock& lock) {
  if (!assessment_.specialization.tests_lists || retested_key_ == key_) return;
  load_registers();
  Stages(*this, lock, ListPolicy::test_only, ListTester::Mode::before_replay, DeviceState::some_replay,
         unknown_tick)
      .run();
  retested_key_ = key_;
}

void launch(DeviceState& device, const KernelRef& kernel, Arguments arguments) {
  const LaunchLease lease(kernel.state);
  lease->bind(device, kernel, arguments);
  lease->run(ListPolicy::rely);
  if (lease->arguments().borrows_host_memory()) {
    lease->arguments().return_host_memory();
    device.sync();
  }
}

}  // namespace sublet::detail
