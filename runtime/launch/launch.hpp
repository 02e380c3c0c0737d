// The path from a kernel and its arguments to queued work.
#pragma once

#include <vector>

#include "runtime/data/residents.hpp"
#include "runtime/launch/argument_lists.hpp"
#include "runtime/launch/arguments.hpp"
#include "runtime/launch/call_maker.hpp"
#include "runtime/launch/kernel_state.hpp"
#include "runtime/launch/storage_use.hpp"

namespace sublet::detail {

/// One launch of a kernel. It remembers its last choices, so binding it to like arguments again costs a few
/// comparisons and no allocation.
class Launch {
 public:
  explicit Launch(KernelState& state) : signature_(state.signature()), state_(state) {}

  /// Checks the arguments, which must outlive the calls below, and finds the schedule and the plan.
  void bind(DeviceState& device, const KernelRef& kernel, Arguments arguments,
            Occasion occasion = Occasion::launch);
  /// Checks, compiles, moves data and queues the work.
  void run(ListPolicy policy);

  // The steps of `run`, for graphs and the tuner.

  /// Decides all that can be decided before anything runs. The storages must be locked.
  void assess(ListPolicy policy);
  /// Compiles the variant that was assessed, and finds memory for its arrays. The storages must not be
  /// locked. Returns whether a compiler had to run.
  bool build();
  /// Only compiles and loads it.
  void compile() { deployment_->compile(*variant_); }
  /// Says where a buffer argument's storage starts on the device.
  void locate(const Binding& binding, std::byte* storage);
  /// Must come before the plan is run, which uses the registers up. `assess` does it too.
  void load_registers();
  /// Adds the kernel's calls to a script, under the number `tick`. Its plan must fetch nothing. A test in a
  /// loop or a branch that the device steers is made now, and throws even if it would never be reached.
  void describe(const DeviceState::Lock& lock, ListPolicy policy, Tick tick, Script& script);

  /// Says that an earlier step of the same graph fills this list, so that the graph itself must test it.
  void expect_list(std::size_t parameter) { unready_lists_.push_back(parameter); }
  /// Before each replay of a graph that holds its calls: has the device test the other lists, if they
  /// have changed since the last time. They must have been assessed.
  void retest_lists(const DeviceState::Lock& lock);

  const Signature& kernel() const { return signature_; }
  BoundArguments& arguments() { return arguments_; }
  const BoundArguments& arguments() const { return arguments_; }
  Deployment& deployment() const { return *deployment_; }
  const Schedule& schedule() const { return *schedule_; }
  const Variant& variant() const { return variant_->variant; }
  const Code& code() const { return *variant_->code; }
  const Assessment& assessment() const { return assessment_; }
  /// In bytes of the argument's storage.
  Footprint footprint_of(const Binding& binding) const;
  Registers registers() { return registers_; }

 private:
  class Stages;

  const Schedule& schedule_for(DeviceState& device, const KernelRef& kernel, Arguments arguments,
                               Occasion occasion);
  /// Fills `key_` with all that an assessment depends on. Returns false if some of that cannot be known.
  bool describe_situation(ListPolicy policy);
  bool is_aligned() const;
  /// Throws unless each list that must be tested has its entries in order.
  void check_strides_of_lists() const;
  ArgumentLists lists(ListPolicy policy) const {
    return {signature_, arguments_, policy, deployment_->device(), unready_lists_};
  }
  /// Whether the memory for the device's tests of lists is there, if any is needed.
  bool find_list_table();
  bool has_array_memory() const { return array_bytes_ == 0 || (arrays_ && arrays_->bytes >= array_bytes_); }
  void execute(ListPolicy policy);
  /// Submits the kernel's stages under the number `tick`. `inputs_changed` is as in a `Call`.
  void issue(const DeviceState::Lock& lock, ListPolicy policy, Tick tick, Tick inputs_changed);
  /// Returns false if the host must submit them one by one.
  bool issue_as_graph(const DeviceState::Lock& lock, ListPolicy policy, Tick tick);
  /// Makes current on the device what the launch needs of a binding, and locates it.
  void supply(const Binding& binding, StorageUse& use, Footprint footprint, ListPolicy policy);
  /// Lets the launch into a graph that the application is capturing, or throws.
  void admit_to_capture() const;
  Tick last_change_of_inputs() const;

  const Signature& signature_;
  KernelState& state_;
  BoundArguments arguments_;

  /// Its device and key are always those of the last binding.
  KernelState::Situation situation_;
  /// What the tuner chose for that situation, if it is known.
  const Schedule* chosen_ = nullptr;
  std::uint64_t chosen_generation_ = 0;
  const Schedule* schedule_ = nullptr;
  Deployment* deployment_ = nullptr;

  std::vector<Bits> registers_;
  /// The variant is null unless the assessment holds for `assessed_key_`.
  std::vector<std::uint64_t> key_, assessed_key_;
  Assessment assessment_;
  LoadedVariant* variant_ = nullptr;
  std::size_t array_bytes_ = 0;
  std::shared_ptr<const ArrayMemory> arrays_;
  std::vector<std::size_t> unready_lists_;
  std::span<std::byte> list_table_;
  std::vector<std::uint64_t> retested_key_;

  /// For each binding: its use, and the bytes that the use points to as written.
  std::vector<StorageUse> uses_;
  std::vector<ByteRange> written_;
  /// One for each parameter.
  std::vector<std::span<std::byte>> buffers_;
  CallMaker calls_;
  Script script_{HotGraph::most_nodes};
  /// Whether the latest `issue` got as far as submitting something.
  bool submitted_ = false;
};

/// One of a kernel's idle launches, for the length of a scope.
class LaunchLease {
 public:
  explicit LaunchLease(KernelState& kernel) : state_(kernel), launch_(state_.take_launch()) {}
  ~LaunchLease() {
    launch_->arguments().drop_host_memory();
    state_.keep_launch(std::move(launch_));
  }
  LaunchLease(const LaunchLease&) = delete;
  LaunchLease& operator=(const LaunchLease&) = delete;

  Launch* operator->() const { return launch_.get(); }

 private:
  KernelState& state_;
  std::unique_ptr<Launch> launch_;
};

void launch(DeviceState& device, const KernelRef& kernel, Arguments arguments);

}  // namespace sublet::detail
