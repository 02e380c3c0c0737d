#include "engine/probe/listing.hpp"

#include "engine/kernel/compiled_kernel.hpp"
#include "engine/tune/trials.hpp"
#include "jit/codegen/backend.hpp"
#include "jit/codegen/line_scope.hpp"
#include "jit/schedule/schedule_plan.hpp"
#include "jit/vendor/source.hpp"

namespace sublet::detail {

using Family = TargetInfo::Family;

Profile::Code list_with_lines(const Setting& setting, const Schedule& schedule) {
  const Family family = setting.target.family;
  const Module module = schedule_plan(setting, schedule);
  const jit::LineScope lines;
  const bool by_vendor =
      schedule.compiler == Compiler::vendor || jit::route_for(setting.target).compiler == Compiler::vendor;
  if (by_vendor && family != Family::host)
    return {family == Family::nvidia ? "CUDA C++" : "HIP C++", jit::emit_source(module, family)};
  return {family == Family::nvidia ? "PTX" : setting.target.name + " assembly",
          jit::compile_module(module, setting.target, jit::Listings::all).assembly};
}

std::string listing(const Device& device, const Kernel& kernel, Arguments arguments, Listing form,
                    const std::optional<Target>& target) {
  if (form == Listing::ir) return kernel.ir();
  DeviceState& state = DeviceState::of(device);
  TargetInfo architecture = target ? describe_target(target->name(), target->compiler()) : state.target();
  // What was tuned for this device says nothing about another.
  const Kernel scheduled = target ? kernel : version_of(device, kernel, arguments).kernel;
  const Schedule* fixed = Program::schedule_of(scheduled);
  const Schedule schedule = fixed != nullptr ? *fixed : Schedule{};

  const Inspection inspection = inspect(state, scheduled, arguments);
  const Module module = schedule_plan({*inspection.plan, architecture, inspection.specialization}, schedule);
  if (form == Listing::source) {
    if (architecture.family != Family::host) return jit::emit_source(module, architecture.family);
    throw CompileError(
        "CompileError: source is emitted only for GPUs\nName a target such as sm_90 or gfx942.");
  }
  if (schedule.compiler == Compiler::vendor) architecture.compiler = Compiler::vendor;
  if (form == Listing::llvm) architecture.compiler = Compiler::llvm;
  const jit::Output output = jit::compile_module(module, architecture, jit::Listings::all);
  return form == Listing::llvm ? output.llvm_ir : output.assembly;
}

}  // namespace sublet::detail
