// Joins the compiler to the runtime: a kernel whose executables come from the cache, or else are made when a
// launch first needs them.
#pragma once

#include "jit/plan/plan.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace sublet::detail {

class CompiledKernel final : public KernelState, public Attachment {
 public:
  static CompiledKernel& of(const std::shared_ptr<const Program>& program);
  explicit CompiledKernel(const std::shared_ptr<const Program>& program);

  /// With no fixed schedule.
  Kernel kernel() const { return Program::as_kernel(owner_.lock()); }
  /// Plans the kernel, even if the cache has spared the runtime that.
  std::shared_ptr<const Plan> plan(std::span<const Bits> constants, Fusion fusion, TargetInfo::Kind kind);

  std::shared_ptr<KernelState> share() override { return {owner_.lock(), this}; }
  std::shared_ptr<const LaunchPlan> make_plan(DeviceState& device, std::span<const Bits> constants,
                                              const Schedule& schedule) override;
  Made make_variant(DeviceState& device, std::span<const Bits> constants, const Schedule& schedule,
                    const Specialization& specialization) override;

 private:
  std::unique_ptr<Code> load(DeviceState& device, const Variant& variant) const;

  const Program& program_;
  /// The program owns this object.
  std::weak_ptr<const Program> owner_;
  Digest exact_;
  std::mutex mutex_;
  std::map<std::tuple<Fusion, TargetInfo::Kind, std::vector<Bits>>, std::shared_ptr<const Plan>> plans_;
};

/// The plan that `untuned(kernel)` runs by.
std::shared_ptr<const Plan> plan_of(const DeviceState& device, const Kernel& kernel,
                                    std::span<const Bits> constants);

/// A kernel under its fixed schedule, or else the empty one.
inline KernelRef untuned(const Kernel& kernel) {
  return {CompiledKernel::of(Program::of(kernel)), Program::schedule_of(kernel)};
}

}  // namespace sublet::detail
