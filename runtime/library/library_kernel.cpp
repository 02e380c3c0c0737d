#include "runtime/library/library_kernel.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sublet/library.hpp>

#include "executable/cpu_levels.hpp"
#include "runtime/gpu/gpu_code.hpp"
#include "runtime/host/shared_object.hpp"
#include "runtime/launch/arguments.hpp"

namespace sublet::detail {
namespace {

std::optional<TargetInfo> describe(const SavedTarget& target) try {
  return describe_target(target.name);
} catch (const CompileError&) {
  return std::nullopt;
}

/// How well code for a target suits the device; 0 if it cannot run there.
int fitness(const TargetInfo& code, const DeviceState& device) {
  const TargetInfo& here = device.target();
  if (code.kind != here.kind || code.family != here.family) return 0;
  if (!here.is_gpu()) {
    const std::span<const CpuLevel> levels = cpu_levels_here();
    return static_cast<int>(levels.end() - std::ranges::find(levels, code.name, &CpuLevel::name));
  }
  if (device.gpu() == nullptr) return 0;  // A simulator runs IR.
  if (code.compute_capability == 0) return code.name == here.name ? 1 : 0;
  return code.compute_capability <= here.compute_capability ? code.compute_capability : 0;
}

bool has_constants(const SavedPlan& plan, const PlanKey& key) {
  return !plan.constants || *plan.constants == key.constants;
}

bool may_change_constants(const Signature& kernel, Arguments arguments, Occasion occasion) {
  if (occasion != Occasion::recording) return false;
  for (std::size_t k = 0; k < std::min(arguments.size(), kernel.parameters.size()); ++k) {
    if (kernel.parameters[k].kind == ParameterKind::constant &&
        arguments[k].kind == Argument::Kind::reference)
      return true;
  }
  return false;
}

/// The plan comes first, since all schedules of one fusion must share it.
const SavedPlan* find_plan(const SavedCode& code, const PlanKey& key, const Schedule& schedule) {
  const auto plan = std::ranges::find_if(code.plans, [&](const SavedPlan& each) {
    return each.fusion == schedule.fusion && has_constants(each, key) &&
           (each.layouts == key.layouts || detail::serves(each.layouts, key.layouts));
  });
  const bool is_scheduled =
      plan != code.plans.end() &&
      std::ranges::find(plan->variants, schedule, &SavedVariant::schedule) != plan->variants.end();
  return is_scheduled ? &*plan : nullptr;
}

}  // namespace

LibraryDefinition::LibraryDefinition(std::shared_ptr<const LibraryFile> library, const SavedKernel& kernel)
    : SavedDefinition{{kernel.signature, true}, std::as_bytes(std::span(kernel.program))},
      file(std::move(library)),
      saved(kernel) {}

LibraryKernel::LibraryKernel(std::shared_ptr<const LibraryFile> library, const SavedKernel& kernel)
    : LibraryDefinition(std::move(library), kernel), KernelState(kernel.signature) {
  for (const SavedTarget& target : file->targets) targets_.push_back(describe(target));
}

LibraryKernel* LibraryKernel::of(const Kernel& kernel) {
  const Definition& definition = *Definition::of(kernel);
  // Only what the `Kernel` sees of it is constant.
  return definition.is_saved ? &const_cast<LibraryKernel&>(static_cast<const LibraryKernel&>(definition))
                             : nullptr;
}

std::optional<std::size_t> LibraryKernel::target_for(const DeviceState& device) const {
  std::optional<std::size_t> best;
  int most = 0;
  for (std::size_t k = 0; k < targets_.size(); ++k) {
    if (const int suits = targets_[k] ? fitness(*targets_[k], device) : 0; suits > most)
      best = k, most = suits;
  }
  return best;
}

KernelRef LibraryKernel::under(const Schedule* fixed, Arguments arguments, Occasion occasion) {
  return {*this, fixed, may_change_constants(*this, arguments, occasion) ? nullptr : tuned_schedule};
}

bool LibraryKernel::serves(const DeviceState& device, const Schedule* fixed, Arguments arguments,
                           Occasion occasion) const {
  const std::optional<std::size_t> target = target_for(device);
  if (!target) return false;
  const bool has_key = std::ranges::count(parameters, ParameterKind::constant, &Parameter::kind) != 0 ||
                       std::ranges::count(arguments, Argument::Kind::strided, &Argument::kind) != 0;
  std::unique_lock lock(bound_mutex_, std::defer_lock);
  if (has_key) {
    lock.lock();
    bound_.bind(*this, arguments);
    bound_.drop_host_memory();
  }
  static const Schedule empty;
  static const PlanKey plain;
  const auto has_plan = [&](const PlanKey& key) {
    return find_plan(saved.code[*target], key, fixed != nullptr ? *fixed : empty) != nullptr;
  };
  // Only a plan for every value serves a key with none.
  if (may_change_constants(*this, arguments, occasion)) return has_plan({.layouts = bound_.key().layouts});
  return has_plan(has_key ? bound_.key() : plain);
}

Schedule LibraryKernel::tuned_schedule(DeviceState& device, KernelState& state, Arguments arguments,
                                       Occasion /*occasion*/) {
  const auto& self = static_cast<const LibraryKernel&>(state);
  const std::optional<std::size_t> target = self.target_for(device);
  if (!target) return {};
  BoundArguments bound;
  bound.bind(self, arguments);
  const SavedCode& code = self.saved.code[*target];
  const SavedWinner* best = nullptr;
  for (const SavedWinner& winner : code.winners) {
    const bool applies = winner.constants == bound.key().constants &&
                         winner.size_class == size_class(arguments) &&
                         find_plan(code, bound.key(), winner.schedule) != nullptr;
    if (applies && (best == nullptr || winner.device == device.backend().properties().identity))
      best = &winner;
  }
  return best != nullptr ? best->schedule : Schedule{};
}

void LibraryKernel::refuse(std::string_view problem, std::string_view remedy) const {
  throw LibraryError(fmt::format("{}{}\n{}, or link Sublet::sublet, which compiles what a library lacks.",
                                 heading("LibraryError", *this), problem, remedy));
}

const SavedPlan& LibraryKernel::plan_for(const DeviceState& device, const PlanKey& key,
                                         const Schedule& schedule) const {
  const std::optional<std::size_t> target = target_for(device);
  if (!target) {
    refuse(fmt::format("its library has no code for {} ({}), only for {}", device.name(),
                       device.backend().properties().description, list_targets(*file)),
           fmt::format("Save it with Target(\"{}\")", device.target().name));
  }
  const SavedCode& code = saved.code[*target];
  if (const SavedPlan* plan = find_plan(code, key, schedule)) return *plan;
  if (find_plan(code, key, saved.schedule.value_or(Schedule{})) != nullptr) {
    refuse(fmt::format("its library has no code for the schedule \"{}\"", to_string(schedule)),
           "Save the kernel with that schedule");
  }
  if (std::ranges::any_of(code.plans, [&](const SavedPlan& plan) { return has_constants(plan, key); }))
    refuse("its library has no code for the strides of these arguments", "Pass dense arguments");
  std::set<std::string> sets;
  for (const SavedPlan& plan : code.plans) {
    if (plan.constants) sets.insert(list_constants(*this, *plan.constants));
  }
  refuse(fmt::format("its library has no code for {}, only for {}", list_constants(*this, key.constants),
                     fmt::join(sets, "; ")),
         "Name these values with LibraryEntry::constants");
}

const Executable& LibraryKernel::executable_of(const SavedPlan& plan) {
  const std::scoped_lock lock(mutex_);
  if (const auto found = executables_.find(&plan); found != executables_.end()) return found->second;
  return executables_[&plan] = deserialize(std::as_bytes(std::span(plan.executable)));
}

std::shared_ptr<const LaunchPlan> LibraryKernel::make_plan(DeviceState& device, const PlanKey& key,
                                                           const Schedule& schedule) {
  return executable_of(plan_for(device, key, schedule)).plan;
}

std::size_t LibraryKernel::variant_for(const DeviceState& device, const SavedPlan& plan,
                                       const Schedule& schedule, const Specialization& specialization) {
  const TargetInfo& here = device.target();
  const bool is_native = targets_[*target_for(device)]->compute_capability == here.compute_capability;
  const std::vector<Variant>& variants = executable_of(plan).variants;
  for (std::size_t k = 0; k < std::min(variants.size(), plan.variants.size()); ++k) {
    if (plan.variants[k].schedule == schedule && (is_native || plan.variants[k].is_portable) &&
        covers(variants[k].specialization, specialization))
      return k;
  }
  refuse(fmt::format("its library has no code that {} can run for these arguments", here.name),
         fmt::format("Save it with Target(\"{}\")", here.name));
}

bool LibraryKernel::generalize(const DeviceState& device, const PlanKey& key, const Schedule& schedule,
                               Specialization& specialization) {
  const SavedPlan& plan = plan_for(device, key, schedule);
  specialization =
      executable_of(plan).variants[variant_for(device, plan, schedule, specialization)].specialization;
  return true;
}

KernelState::Made LibraryKernel::make_variant(DeviceState& device, const PlanKey& key,
                                              const Schedule& schedule,
                                              const Specialization& specialization) {
  const SavedPlan& plan = plan_for(device, key, schedule);
  const std::size_t index = variant_for(device, plan, schedule, specialization);
  const SavedVariant& code = plan.variants[index];
  Variant variant = executable_of(plan).variants[index];
  const auto load = [&](Image image) -> Made {
    variant.image = std::make_shared<const Image>(std::move(image));
    if (Gpu* gpu = device.gpu()) return {variant, std::make_unique<GpuCode>(*gpu, *this, variant)};
    return {variant, load_shared_object(*this, variant)};
  };

  // A cubin serves one generation of cards.
  const int generation = targets_[*target_for(device)]->compute_capability / 10;
  if (code.image && (!code.ptx || generation == device.target().compute_capability / 10)) {
    try {
      return load(to_bytes(file->images[*code.image]));
    } catch (const DeviceError&) {
      // It is from a toolkit that is newer than the driver.
      if (!code.ptx) throw;
    }
  }
  return load(
      assemble_ptx(device.gpu()->context(), *this, to_bytes(file->images[*code.ptx]), LineInfo::drop));
}

}  // namespace sublet::detail
