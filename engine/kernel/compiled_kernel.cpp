#include "engine/kernel/compiled_kernel.hpp"

#include "engine/check/backend.hpp"
#include "engine/kernel/cpu.hpp"
#include "jit/cache/executables.hpp"
#include "jit/schedule/schedule_plan.hpp"
#include "runtime/gpu/gpu_code.hpp"
#include "runtime/process/timeline.hpp"

namespace sublet::detail {
namespace {

/// A process makes at most about this many for one schedule, but each process may make others.
constexpr std::size_t most_stored_variants = 32;

TargetInfo target_for(const DeviceState& device, const Schedule& schedule) {
  TargetInfo target = device.target();
  if (schedule.compiler == Compiler::vendor) target.compiler = Compiler::vendor;
  return target;
}

const IrBackend* ir_backend_of(const DeviceState& device) {
  return dynamic_cast<const IrBackend*>(&device.backend());
}

Variant layout_of(const Module& module, const Specialization& specialization) {
  return {specialization,
          {module.entries.begin(), module.entries.end()},
          module.register_count,
          module.workspace_bytes,
          module.prints};
}

}  // namespace

CompiledKernel& CompiledKernel::of(const std::shared_ptr<const Program>& program) {
  std::call_once(program->attached, [&] { program->attachment = std::make_unique<CompiledKernel>(program); });
  return static_cast<CompiledKernel&>(*program->attachment);
}

CompiledKernel::CompiledKernel(const std::shared_ptr<const Program>& program)
    : KernelState(*program), program_(*program), owner_(program), exact_(jit::exact_digest(*program)) {}

std::shared_ptr<const Plan> CompiledKernel::plan(std::span<const Bits> constants, Fusion fusion,
                                                 TargetInfo::Kind kind) {
  const std::scoped_lock lock(mutex_);
  std::shared_ptr<const Plan>& plan = plans_[{fusion, kind, {constants.begin(), constants.end()}}];
  if (!plan) {
    const TimelineSpan span("plan", program_.name, "host");
    plan = std::make_shared<const Plan>(program_, constants, fusion, kind);
  }
  return plan;
}

std::shared_ptr<const LaunchPlan> CompiledKernel::make_plan(DeviceState& device,
                                                            std::span<const Bits> constants,
                                                            const Schedule& schedule) {
  if (ir_backend_of(device) == nullptr) {
    const jit::CachedExecutable cached(program_, exact_, constants, schedule, target_for(device, schedule));
    if (const std::optional<Executable> executable = cached.load()) return executable->plan;
  }
  return plan(constants, schedule.fusion, device.target().kind);
}

KernelState::Made CompiledKernel::make_variant(DeviceState& device, std::span<const Bits> constants,
                                               const Schedule& schedule,
                                               const Specialization& specialization) {
  const TargetInfo target = target_for(device, schedule);
  if (const IrBackend* backend = ir_backend_of(device)) {
    Module module =
        schedule_plan({*plan(constants, schedule.fusion, target.kind), target, specialization}, schedule);
    return {layout_of(module, specialization), backend->load(program_, std::move(module))};
  }

  const jit::CachedExecutable cached(program_, exact_, constants, schedule, target);
  std::vector<Variant> stored = cached.load().value_or(Executable{}).variants;
  if (const auto found = std::ranges::find(stored, specialization, &Variant::specialization);
      found != stored.end()) {
    found->image = jit::find_cached(found->image_key);
    if (found->image) return {*found, load(device, *found)};
    stored.erase(found);
  }

  const std::shared_ptr<const Plan> planned = plan(constants, schedule.fusion, target.kind);
  const Module module = schedule_plan({*planned, target, specialization}, schedule);
  const jit::Compiled compiled = jit::compile_cached(module, target, [&](const Image& ptx) {
    return assemble_ptx(device.gpu()->context(), program_, ptx,
                        jit::wants_lines(target.family) ? LineInfo::keep : LineInfo::drop);
  });
  Variant variant = layout_of(module, specialization);
  variant.awaits_predecessor = jit::awaits_predecessor(target);
  variant.image_key = compiled.key;
  variant.image = compiled.image;

  if (stored.size() == most_stored_variants) stored.erase(stored.begin());
  stored.push_back(variant);
  cached.store({planned, std::move(stored)});
  return {variant, load(device, variant), compiled.miss};
}

std::unique_ptr<Code> CompiledKernel::load(DeviceState& device, const Variant& variant) const {
  if (Gpu* gpu = device.gpu()) return std::make_unique<GpuCode>(*gpu, program_, variant);
  return load_on_cpu(variant);
}

std::shared_ptr<const Plan> plan_of(const DeviceState& device, const Kernel& kernel,
                                    std::span<const Bits> constants) {
  const Schedule* fixed = Program::schedule_of(kernel);
  return CompiledKernel::of(Program::of(kernel))
      .plan(constants, fixed != nullptr ? fixed->fusion : Schedule{}.fusion, device.target().kind);
}

}  // namespace sublet::detail
