// Accounts of a kernel in words: its borrows and checks, and then how its loops are laid out.
#include "jit/plan/explain.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sublet/device.hpp>

#include "engine/kernel/compiled_kernel.hpp"
#include "engine/tune/trials.hpp"
#include "engine/tune/tune.hpp"
#include "jit/schedule/schedule_plan.hpp"
#include "runtime/device/device_state.hpp"
#include "support/floating_environment.hpp"

namespace sublet {
namespace {

using namespace detail;

/// Large and aligned arguments, which pass every check.
Specialization likely_launch(const Plan& plan, const TargetInfo& target) {
  Specialization known{
      .kept_checks = std::vector(plan.queries.decisions.size(), false),
      .extents = std::vector<std::int64_t>(plan.queries.extents.size(), -widest_multiple(plan.signature)),
      .sizes = {},
      .narrow = true,
      .aligned = true};
  const Specialization no_sizes = known;
  for (const Register source : plan.queries.sizes)
    known.sizes.push_back(size_bound(Setting{plan, target, no_sizes}.typical(source)));
  return known;
}

}  // namespace

std::string Kernel::explain() const {
  const DefaultFloatingEnvironment environment;
  const Program& program = *Program::of(*this);
  std::string text = detail::explain(program);
  if (std::ranges::count(program.parameters, ParameterKind::constant, &Parameter::kind) != 0)
    return text + "its layout depends on its Const parameters: ask Device::explain\n";
  const Schedule schedule = schedule_ ? *schedule_ : Schedule{};
  for (const auto& [name, words] : {std::pair{"sm_90", "a GPU"}, {"cpu", "the CPU"}}) {
    const TargetInfo target = describe_target(name);
    const Plan plan(program, {}, schedule.fusion, target.kind);
    const std::string layouts = describe_layouts({plan, target, likely_launch(plan, target)}, schedule);
    if (!layouts.empty()) text += fmt::format("layout on {}, for large arguments\n{}", words, layouts);
  }
  return text;
}

std::string Device::explain_list(const Kernel& kernel, detail::Arguments arguments) const {
  const DefaultFloatingEnvironment environment;
  const Schedule* fixed = Program::schedule_of(kernel);
  const Schedule schedule =
      fixed != nullptr ? *fixed : recorded_schedule(*state_, kernel, arguments).value_or(Schedule{});
  const Kernel scheduled = kernel.with(schedule);
  const std::optional<Kernel> sized = CompiledKernel::of(Program::of(kernel))
                                          .sized()
                                          .find(*state_, untuned(scheduled), arguments, Occasion::recording);
  const Inspection inspection = inspect(*state_, sized.value_or(scheduled), arguments);
  std::string text = detail::explain(*Program::of(kernel));
  for (const ArgumentLayout& layout : inspection.plan->layouts) {
    text += fmt::format("parameter \"{}\" is {}\n",
                        inspection.plan->signature.parameters[layout.parameter].name, describe(layout));
  }
  if (state_->target().is_interpreter()) return text + "the interpreter runs each loop as it is written\n";
  return text + fmt::format("layout on {}\n{}", name(),
                            describe_layouts({*inspection.plan, state_->target(), inspection.specialization},
                                             schedule));
}

}  // namespace sublet
