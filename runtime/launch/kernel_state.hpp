// What the runtime keeps with a kernel: its plans, their variants on each device, and chosen schedules.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <tuple>
#include <vector>

#include "runtime/device/device_state.hpp"
#include "runtime/launch/hot_graph.hpp"
#include "runtime/launch/list_verdicts.hpp"
#include "support/once_map.hpp"

namespace sublet::detail {

class Combiner;
class KernelState;
class Launch;

/// A variant on a device.
struct LoadedVariant {
  LoadedVariant(Specialization specialized, const Schedule& scheduled)
      : specialization(std::move(specialized)), schedule(scheduled) {}

  const Specialization specialization;
  const Schedule& schedule;

  /// Held while it compiles, so that threads which want it at once compile it once.
  std::mutex building;
  /// The rest is constant once this is set, but for the graph.
  std::atomic<bool> ready = false;
  Variant variant;
  std::unique_ptr<Code> code;
  std::optional<Loan> workspace;
  HotGraph hot;
};

/// The memory of a plan's arrays. It lasts while a launch or a graph has its address.
struct ArrayMemory {
  Loan loan;
  std::size_t bytes = 0;
};

/// A plan on one device.
class Deployment {
 public:
  Deployment(KernelState& kernel, DeviceState& device, PlanKey key, const Schedule& schedule);
  /// Waits for its launches, and turns their faults and output into text while the plan is still alive.
  ~Deployment();

  const LaunchPlan& plan() const { return *plan_; }
  /// With the plan's own layouts, which may be more general than those that were asked for.
  const PlanKey& key() const { return key_; }
  DeviceState& device() const { return device_; }
  /// Valid once a variant is ready.
  std::span<std::byte> scratch() const { return scratch_; }
  ListVerdicts& verdicts() { return verdicts_; }

  /// At least so many bytes. No storage may be locked.
  std::shared_ptr<const ArrayMemory> array_memory(std::size_t bytes);
  /// For memory that one of the application's graphs uses.
  void keep(const DeviceState::Lock& /*lock*/, std::shared_ptr<const ArrayMemory> memory) {
    kept_.insert(std::move(memory));
  }

  /// The schedule must come from `KernelState`. The specialization may be generalized in place.
  LoadedVariant& variant_for(Specialization& specialization, const Schedule& schedule);
  /// No storage may be locked. Returns whether a compiler had to run.
  bool build(LoadedVariant& loaded);
  /// The slow part of that: it compiles and loads the code, but evicts nothing and touches no stream.
  bool compile(LoadedVariant& loaded);

  void note_launch(const DeviceState::Lock& /*lock*/, Tick tick) { last_launch_ = tick; }

 private:
  KernelState& kernel_;
  DeviceState& device_;
  const std::shared_ptr<const LaunchPlan> plan_;
  const PlanKey key_;
  std::mutex mutex_;
  std::list<LoadedVariant> variants_;
  std::mutex scratch_mutex_;
  std::optional<Loan> scratch_loan_;
  std::span<std::byte> scratch_;
  ListVerdicts verdicts_;
  std::shared_ptr<const ArrayMemory> arrays_;
  std::set<std::shared_ptr<const ArrayMemory>> kept_;
  Tick last_launch_ = 0;
};

/// A kernel as the runtime sees it. A subclass says where its plans and variants come from. All that it hands
/// out lives as long as the kernel.
class KernelState {
 public:
  explicit KernelState(const Signature& signature);
  virtual ~KernelState();

  const Signature& signature() const { return signature_; }
  /// Keeps the kernel alive.
  virtual std::shared_ptr<KernelState> share() = 0;
  /// For a kernel in one of the application's graphs, whose end Sublet cannot see.
  void keep_for_good();

  /// The plan may have any layouts that serve the key's. Schedules with the same `fusion` have equal plans.
  virtual std::shared_ptr<const LaunchPlan> make_plan(DeviceState& device, const PlanKey& key,
                                                      const Schedule& schedule) = 0;
  /// If the kernel has only some variants, gives the specialization of the one that serves, and returns true.
  virtual bool generalize(const DeviceState& /*device*/, const PlanKey& /*key*/, const Schedule& /*schedule*/,
                          Specialization& /*specialization*/) {
    return false;
  }
  struct Made {
    Variant variant;
    std::unique_ptr<Code> code;
    /// Why it had to be compiled, in words; nothing if it was found, or has no image.
    std::optional<std::string> miss{};
  };
  /// This key has the layouts of the plan.
  virtual Made make_variant(DeviceState& device, const PlanKey& key, const Schedule& schedule,
                            const Specialization& specialization) = 0;

  /// What makes one kernel of several, for one recording. Null where there is no compiler.
  virtual std::shared_ptr<Combiner> make_combiner(DeviceState& /*device*/) { return nullptr; }

  /// Equal schedules give the same object.
  const Schedule& intern(const Schedule& schedule);

  /// What a tuned schedule is chosen for.
  struct Situation {
    const DeviceState* device = nullptr;
    std::uint64_t size_class = 0;
    PlanKey key;

    auto operator<=>(const Situation&) const = default;
  };
  /// Changes whenever the choices are forgotten.
  std::uint64_t generation() const { return generation_.load(std::memory_order_relaxed); }
  const Schedule* choice(const Situation& situation);
  const Schedule& choose(const Situation& situation, const Schedule& schedule);
  void forget_choices();

  Deployment& deployment(DeviceState& device, const PlanKey& key, const Schedule& schedule);

  /// Launches are kept between calls for their warm vectors and their memo, one for each thread at work.
  std::unique_ptr<Launch> take_launch();
  void keep_launch(std::unique_ptr<Launch> launch) noexcept;

 private:
  const Signature& signature_;
  std::mutex mutex_;
  std::list<Schedule> schedules_;
  std::map<Situation, const Schedule*> choices_;
  std::atomic<std::uint64_t> generation_ = 0;
  OnceMap<std::tuple<const DeviceState*, Fusion, PlanKey>, Deployment> deployments_;
  std::array<std::atomic<Launch*>, 16> idle_launches_{};
};

/// A launch that is being recorded or prepared must run nothing, so it cannot tune.
enum class Occasion : std::uint8_t { launch, recording };

/// A kernel, and where the schedule for a launch of it comes from.
struct KernelRef {
  KernelState& state;
  const Schedule* fixed = nullptr;
  /// With no fixed schedule, this is asked, or else the schedule is the empty one. It is called with no lock
  /// held and with checked arguments, for each `Situation` that is new. Several threads may call it at once.
  Schedule (*choose)(DeviceState&, KernelState&, Arguments, Occasion) = nullptr;
};

}  // namespace sublet::detail
