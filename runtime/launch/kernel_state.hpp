// What the runtime keeps with a kernel: its plans, their variants on each device, and chosen schedules.
#pragma once

#include <array>
#include <atomic>
#include <list>
#include <map>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "runtime/backend.hpp"
#include "runtime/device_state.hpp"

namespace sublet::detail {

class Launch;

/// A plan, compiled for one specialization and schedule.
struct Variant {
  Variant(Specialization specialized, const Schedule& scheduled)
      : specialization(std::move(specialized)), schedule(scheduled) {}

  const Specialization specialization;
  const Schedule& schedule;

  /// Held while it compiles, so that threads which want it at once compile it once.
  std::mutex building;
  /// The rest is constant once this is set.
  std::atomic<bool> ready = false;
  Module module;
  std::unique_ptr<Code> code;
};

/// A plan on one device.
class Deployment {
 public:
  Deployment(const Plan& plan, DeviceState& device) : plan_(plan), device_(device) {}
  /// Waits for its launches, and turns their faults and output into text while the plan is still alive.
  ~Deployment();

  const Plan& plan() const { return plan_; }
  DeviceState& device() const { return device_; }
  /// Valid once a variant is ready.
  std::span<std::byte> scratch() const { return scratch_; }

  /// The schedule must come from `KernelState`. The specialization may be generalized in place.
  Variant& variant_for(Specialization& specialization, const Schedule& schedule);
  /// No storage may be locked. Returns whether a compiler had to run.
  bool build(Variant& variant);

  void note_launch(const DeviceState::Lock& /*lock*/, Tick tick) { last_launch_ = tick; }

 private:
  const Plan& plan_;
  DeviceState& device_;
  std::mutex mutex_;
  std::list<Variant> variants_;
  std::mutex scratch_mutex_;
  std::optional<Loan> scratch_loan_;
  std::span<std::byte> scratch_;
  Tick last_launch_ = 0;
};

/// All that it hands out lives as long as the kernel.
class KernelState final : public Attachment {
 public:
  static KernelState& of(const Program& program);

  /// For a kernel in one of the application's graphs, whose end Sublet cannot see.
  static void keep_for_good(const Kernel& kernel);

  explicit KernelState(const Program& program) : program_(program) {}
  ~KernelState() override;

  /// Equal schedules give the same object.
  const Schedule& intern(const Schedule& schedule);

  /// What a tuned schedule is chosen for.
  struct Situation {
    const DeviceState* device = nullptr;
    std::uint64_t size_class = 0;
    std::vector<ir::Bits> constants;

    auto operator<=>(const Situation&) const = default;
  };
  /// Changes whenever the choices are forgotten.
  std::uint64_t generation() const { return generation_.load(std::memory_order_relaxed); }
  const Schedule* choice(const Situation& situation);
  const Schedule& choose(const Situation& situation, const Schedule& schedule);
  void forget_choices();

  Deployment& deployment(DeviceState& device, const std::vector<ir::Bits>& constants, Fusion fusion);

  /// Launches are kept between calls for their warm vectors and their memo, one for each thread at work.
  std::unique_ptr<Launch> take_launch();
  void keep_launch(std::unique_ptr<Launch> launch) noexcept;

 private:
  struct Planned {
    Planned(const Program& program, std::span<const ir::Bits> constants, Fusion fusion)
        : plan(program, constants, fusion) {}

    Plan plan;
    std::list<Deployment> deployments;
  };

  const Program& program_;
  std::mutex mutex_;
  std::list<Schedule> schedules_;
  std::map<Situation, const Schedule*> choices_;
  std::atomic<std::uint64_t> generation_ = 0;
  /// For each `Fusion`, by the values of the constants.
  std::array<std::map<std::vector<ir::Bits>, Planned>, 2> plans_;
  std::array<std::atomic<Launch*>, 16> idle_launches_{};
};

}  // namespace sublet::detail
