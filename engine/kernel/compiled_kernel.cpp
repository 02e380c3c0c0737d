#include "engine/kernel/compiled_kernel.hpp"

#include "engine/check/backend.hpp"
#include "engine/kernel/cpu.hpp"
#include "engine/kernel/kernel_combiner.hpp"
#include "jit/cache/executables.hpp"
#include "jit/codegen/foreign.hpp"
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

std::unique_ptr<Code> load(DeviceState& device, const Program& program, const Variant& variant) {
  if (Gpu* gpu = device.gpu()) return std::make_unique<GpuCode>(*gpu, program, variant);
  return load_on_cpu(variant, program.foreign);
}

}  // namespace

Variant layout_of(const Module& module, const Specialization& specialization) {
  return {specialization,
          {module.entries.begin(), module.entries.end()},
          module.register_count,
          module.workspace_bytes,
          module.prints};
}

KernelState::Made compile_variant(DeviceState& device, const Program& program, Module module,
                                  const TargetInfo& target, const Specialization& specialization) {
  Variant variant = layout_of(module, specialization);
  if (const IrBackend* backend = ir_backend_of(device)) {
    jit::require_host_functions(program.foreign, jit::HostDevice::interpreter);
    return {variant, backend->load(program, std::move(module))};
  }

  const jit::Compiled compiled = jit::compile_cached(module, target, [&](const Image& ptx) {
    return assemble_ptx(device.gpu()->context(), program, ptx,
                        jit::wants_lines(target.family) ? LineInfo::keep : LineInfo::drop);
  });
  variant.awaits_predecessor = jit::awaits_predecessor(target);
  variant.image_key = compiled.key;
  variant.image = compiled.image;
  return {variant, load(device, program, variant), compiled.miss};
}

CompiledKernel& CompiledKernel::of(const std::shared_ptr<const Program>& program) {
  std::call_once(program->attached, [&] { program->attachment = std::make_unique<CompiledKernel>(program); });
  return static_cast<CompiledKernel&>(*program->attachment);
}

CompiledKernel::CompiledKernel(const std::shared_ptr<const Program>& program)
    : KernelState(*program),
      program_(*program),
      owner_(program),
      exact_(jit::exact_digest(*program)),
      sized_(*program) {}

std::shared_ptr<const Plan> CompiledKernel::plan(const PlanKey& key, Fusion fusion, TargetInfo::Kind kind) {
  return plans_.get(std::tie(fusion, kind, key), [&](auto& plan) {
    const TimelineSpan span("plan", program_.name, "host");
    plan = std::make_shared<const Plan>(program_, key.constants, fusion, kind, key.layouts);
  });
}

std::shared_ptr<const LaunchPlan> CompiledKernel::make_plan(DeviceState& device, const PlanKey& key,
                                                            const Schedule& schedule) {
  if (ir_backend_of(device) == nullptr) {
    const jit::CachedExecutable cached(program_, exact_, key, schedule, target_for(device, schedule));
    if (const std::optional<Executable> executable = cached.load()) return executable->plan;
  }
  return plan(key, schedule.fusion, device.target().kind);
}

Module CompiledKernel::module_for(const DeviceState& device, const PlanKey& key, const Schedule& schedule,
                                  const Specialization& specialization) {
  const TargetInfo target = target_for(device, schedule);
  return schedule_plan({*plan(key, schedule.fusion, target.kind), target, specialization}, schedule);
}

KernelState::Made CompiledKernel::make_variant(DeviceState& device, const PlanKey& key,
                                               const Schedule& schedule,
                                               const Specialization& specialization) {
  const TargetInfo target = target_for(device, schedule);
  const auto compile = [&] {
    return compile_variant(device, program_, module_for(device, key, schedule, specialization), target,
                           specialization);
  };
  if (ir_backend_of(device) != nullptr) return compile();

  const jit::CachedExecutable cached(program_, exact_, key, schedule, target);
  std::vector<Variant> stored = cached.load().value_or(Executable{}).variants;
  if (const auto found = std::ranges::find(stored, specialization, &Variant::specialization);
      found != stored.end()) {
    found->image = jit::find_cached(found->image_key);
    if (found->image) return {*found, load(device, program_, *found)};
    stored.erase(found);
  }

  Made made = compile();
  if (stored.size() == most_stored_variants) stored.erase(stored.begin());
  stored.push_back(made.variant);
  cached.store({plan(key, schedule.fusion, target.kind), std::move(stored)});
  return made;
}

std::shared_ptr<Combiner> CompiledKernel::make_combiner(DeviceState& device) {
  return make_kernel_combiner(device);
}

KernelRef for_arguments(DeviceState& device, const KernelRef& kernel, Arguments arguments,
                        Occasion occasion) {
  const std::optional<Kernel> sized =
      static_cast<CompiledKernel&>(kernel.state).sized().find(device, kernel, arguments, occasion);
  return sized ? untuned(*sized) : kernel;
}

std::shared_ptr<const Plan> plan_of(const DeviceState& device, const Kernel& kernel, const PlanKey& key) {
  const Schedule* fixed = Program::schedule_of(kernel);
  return CompiledKernel::of(Program::of(kernel))
      .plan(key, fixed != nullptr ? fixed->fusion : Schedule{}.fusion, device.target().kind);
}

}  // namespace sublet::detail
