// Joins the compiler to the runtime: a kernel whose executables come from the cache, or else are made when a
// launch first needs them.
#pragma once

#include "engine/kernel/sized_kernels.hpp"
#include "jit/plan/plan.hpp"
#include "jit/schedule/module.hpp"
#include "runtime/launch/kernel_state.hpp"

namespace sublet::detail {

class CompiledKernel final : public KernelState, public Attachment {
 public:
  static CompiledKernel& of(const std::shared_ptr<const Program>& program);
  explicit CompiledKernel(const std::shared_ptr<const Program>& program);

  const Program& program() const { return program_; }
  SizedKernels& sized() { return sized_; }
  /// With no fixed schedule.
  Kernel kernel() const { return Program::as_kernel(owner_.lock()); }
  /// Plans the kernel, even if the cache has spared the runtime that.
  std::shared_ptr<const Plan> plan(const PlanKey& key, Fusion fusion, TargetInfo::Kind kind);
  /// Schedules it, likewise.
  Module module_for(const DeviceState& device, const PlanKey& key, const Schedule& schedule,
                    const Specialization& specialization);

  std::shared_ptr<KernelState> share() override { return {owner_.lock(), this}; }
  std::shared_ptr<const LaunchPlan> make_plan(DeviceState& device, const PlanKey& key,
                                              const Schedule& schedule) override;
  Made make_variant(DeviceState& device, const PlanKey& key, const Schedule& schedule,
                    const Specialization& specialization) override;
  std::shared_ptr<Combiner> make_combiner(DeviceState& device) override;

 private:
  const Program& program_;
  /// The program owns this object.
  std::weak_ptr<const Program> owner_;
  Digest exact_;
  SizedKernels sized_;
  OnceMap<std::tuple<Fusion, TargetInfo::Kind, PlanKey>, std::shared_ptr<const Plan>> plans_;
};

/// All of the variant but its code.
Variant layout_of(const Module& module, const Specialization& specialization);

/// Compiles a module, unless its image is in the cache, and loads it. The program must outlive the code.
KernelState::Made compile_variant(DeviceState& device, const Program& program, Module module,
                                  const TargetInfo& target, const Specialization& specialization);

/// The plan that `untuned(kernel)` runs by.
std::shared_ptr<const Plan> plan_of(const DeviceState& device, const Kernel& kernel, const PlanKey& key);

/// What a launch of a compiled kernel runs: one of its `SizedKernels`, or else itself. It lives as long.
KernelRef for_arguments(DeviceState& device, const KernelRef& kernel, Arguments arguments,
                        Occasion occasion = Occasion::launch);

/// A kernel under its fixed schedule, or else the empty one.
inline KernelRef untuned(const Kernel& kernel) {
  return {CompiledKernel::of(Program::of(kernel)), Program::schedule_of(kernel)};
}

}  // namespace sublet::detail
