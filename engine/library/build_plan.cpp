#include "engine/library/build_plan.hpp"

#include <algorithm>

#include "engine/kernel/compiled_kernel.hpp"
#include "jit/codegen/ptx_assembly.hpp"
#include "jit/codegen/ptxas.hpp"
#include "jit/llvm/linker.hpp"
#include "jit/schedule/schedule_plan.hpp"

namespace sublet::detail {
namespace {

using Family = TargetInfo::Family;

/// The target, without what later cards may lack: its own matrix instructions, and its large shared memory.
TargetInfo common_part(TargetInfo target) {
  const TargetInfo desktop = describe_target("sm_86");
  target.matrix_units = std::min(target.matrix_units, desktop.matrix_units);
  target.shared_bytes = std::min(target.shared_bytes, desktop.shared_bytes);
  target.block_shared_bytes = std::min(target.block_shared_bytes, desktop.block_shared_bytes);
  return target;
}

class PlanBuilder {
 public:
  PlanBuilder(const Plan& plan, const TargetInfo& target) : plan_(plan), target_(target) {}

  void add(const Schedule& schedule, std::span<const Specialization> wanted) {
    TargetInfo target = target_;
    if (schedule.compiler == Compiler::vendor) target.compiler = Compiler::vendor;
    std::vector<Module> modules;
    std::vector<Digest> digests;
    for (const Specialization& known : wanted)
      digests.push_back(hash(modules.emplace_back(schedule_plan({plan_, target, known}, schedule))));

    for (std::size_t k = 0; k < wanted.size(); ++k) {
      // The first variant that covers a launch is taken, so only the very next can stand in for this one.
      if (k + 1 < wanted.size() && digests[k + 1] == digests[k] && covers(wanted[k + 1], wanted[k])) continue;
      const bool portable = target.family == Family::nvidia && is_portable(modules[k]);
      compile(modules[k], target, wanted[k], {.schedule = schedule, .is_portable = portable});
      if (target.family == Family::nvidia && !portable)
        add_portable(schedule, common_part(target), wanted[k]);
    }
  }

  BuiltPlan finish() && {
    const Executable executable{std::make_shared<const LaunchPlan>(plan_), std::move(variants_)};
    built_.saved.executable = as_text(serialize(executable));
    return std::move(built_);
  }

 private:
  bool is_portable(const Module& module) const {
    const std::size_t limit = common_part(target_).block_shared_bytes;
    return !jit::needs_sm_90a(module) && std::ranges::all_of(module.entries, [&](const Entry& entry) {
      return entry.shared_bytes <= limit;
    });
  }

  void add_portable(const Schedule& schedule, const TargetInfo& target, const Specialization& known) {
    // A schedule that was made for this card may not fit the others.
    for (const Schedule& tried : {schedule, Schedule{.fusion = schedule.fusion}}) {
      try {
        return compile(schedule_plan({plan_, target, known}, tried), target, known,
                       {.schedule = schedule, .is_portable = true}, Forms::ptx);
      } catch (const BuildError&) {
        continue;
      }
    }
  }

  enum class Forms : std::uint8_t { all, ptx };
  void compile(const Module& module, const TargetInfo& target, const Specialization& known,
               SavedVariant saved, Forms forms = Forms::all) {
    const TargetInfo route = jit::route_for(target);
    jit::Output output = jit::compile_module(
        module, route, route.compiler == Compiler::vendor ? jit::Listings::all : jit::Listings::none);
    BuiltPlan::Images& images = built_.images.emplace_back();
    if (target.family == Family::nvidia) images.ptx = to_bytes(output.assembly + '\0');
    if (target.family == Family::host) {
      images.image = jit::link_shared_object(output.image, target);
    } else if (forms == Forms::all) {
      images.image = output.is_ptx ? jit::run_ptxas(output.assembly,
                                                    target.name + (jit::needs_sm_90a(module) ? "a" : ""))
                                   : std::move(output.image);
    }
    variants_.push_back(layout_of(module, known));
    variants_.back().awaits_predecessor = jit::awaits_predecessor(route);
    built_.saved.variants.push_back(std::move(saved));
  }

  const Plan& plan_;
  const TargetInfo& target_;
  std::vector<Variant> variants_;
  BuiltPlan built_{};
};

}  // namespace

BuiltPlan build_plan(const Plan& plan, const TargetInfo& target, std::span<const Schedule> schedules,
                     std::span<const Specialization> wanted) {
  PlanBuilder builder(plan, target);
  builder.add(schedules.front(), wanted);
  for (const Schedule& winner : schedules.subspan(1)) {
    try {
      builder.add(winner, wanted);
    } catch (const BuildError&) {
      continue;
    }
  }
  return std::move(builder).finish();
}

}  // namespace sublet::detail
