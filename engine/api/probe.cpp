#include <fmt/format.h>

#include <algorithm>
#include <sublet/detail/probe.hpp>

#include "engine/tune/candidate.hpp"
#include "engine/tune/tune.hpp"
#include "jit/codegen/backend.hpp"
#include "jit/schedule/schedule_plan.hpp"
#include "jit/vendor/source.hpp"
#include "runtime/launch/launch.hpp"

namespace sublet::detail {
namespace {

using Family = TargetInfo::Family;

/// The kernel, with the schedule that a launch would give it.
Kernel as_launched(DeviceState& device, const Kernel& kernel, Arguments arguments) {
  if (Program::schedule_of(kernel) != nullptr) return kernel;
  return kernel.with(stored_schedule(device, untuned(kernel).state, arguments, Occasion::launch));
}

void assess(const LaunchLease& launch, DeviceState& device, const Kernel& kernel, Arguments arguments) {
  launch->bind(device, untuned(kernel), arguments);
  const StorageLocks locks(launch->arguments().storages());
  launch->assess(ListPolicy::rely);
}

std::vector<std::string> checks_left(const Plan& plan, const Specialization& specialization) {
  std::vector<std::string> checks;
  for (const Stage& stage : plan.stages) {
    ir::walk(stage.function, stage.function.body, [&](ir::Value, const ir::Op& op) {
      if (op.code != Opcode::report) return;
      const Report report = Report::of(op);
      if (!specialization.kept_checks.empty() && !specialization.kept_checks[report.decision]) return;
      const Fault& fault = plan.faults[report.fault];
      const Site& site = plan.program.sites[fault.site];
      std::string check =
          fmt::format("{}  {}", place_of(site), fault.subject.empty() ? site.text : fault.subject);
      if (std::ranges::count(checks, check) == 0) checks.push_back(std::move(check));
    });
  }
  return checks;
}

/// Someone is waiting for the answer, so a slow kernel gets fewer samples.
tune::Candidate take_samples(tune::Testbed& testbed, const Kernel& kernel) {
  constexpr std::size_t fewest = 3, most = 15;
  constexpr tune::Seconds budget{0.1}, too_slow_to_repeat{0.3};

  const tune::Seconds first = testbed.run(kernel);
  if (first > too_slow_to_repeat) return {.trial = {}, .samples = {first}};
  std::vector<tune::Seconds> samples;
  const auto deadline = std::chrono::steady_clock::now() + budget;
  while (samples.size() < (std::chrono::steady_clock::now() < deadline ? most : fewest)) {
    samples.push_back(testbed.sample(kernel, samples.empty() ? first : samples.back()));
  }
  return {.trial = {}, .samples = std::move(samples)};
}

}  // namespace

Profile profile(const Device& device, const Kernel& kernel, Arguments arguments) {
  DeviceState& state = DeviceState::of(device);
  // An earlier launch's fault must not be blamed on this kernel.
  device.sync();
  const Kernel scheduled = as_launched(state, kernel, arguments);
  const tune::Subject subject{scheduled, inspect(state, scheduled, arguments)};
  tune::Testbed testbed(state, {&subject, 1}, arguments, scheduled);
  const tune::Candidate timed = take_samples(testbed, scheduled);

  const LaunchLease launch(untuned(scheduled).state);
  assess(launch, state, scheduled, arguments);
  launch->build();
  Profile result{.time = timed.time(),
                 .noise = timed.noise(),
                 .schedule = *Program::schedule_of(scheduled),
                 .resources = launch->code().resources(),
                 .checks = checks_left(*plan_of(state, scheduled, launch->arguments().key()),
                                       launch->assessment().specialization)};
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Parameter& parameter = launch->kernel().parameters[position];
    const Footprint& footprint = subject.inspection.footprints[position];
    for (const ByteRange range : {footprint.needed, footprint.written}) {
      if (!range.empty()) result.bytes += range.end - range.begin;
    }
    if (parameter.kind == ParameterKind::mut) result.outputs.push_back({position, parameter.name});
  }
  return result;
}

void launch_and_wait(const Device& device, const Kernel& kernel, Arguments arguments) {
  launch(DeviceState::of(device), tuned(kernel), arguments);
  device.sync();
}

std::string listing(const Device& device, const Kernel& kernel, Arguments arguments, Listing form,
                    const std::optional<Target>& target) {
  if (form == Listing::ir) return kernel.ir();
  DeviceState& state = DeviceState::of(device);
  TargetInfo architecture = target ? describe_target(target->name(), target->compiler()) : state.target();
  // What was tuned for this device says nothing about another.
  const Kernel scheduled = target ? kernel : as_launched(state, kernel, arguments);
  const Schedule* fixed = Program::schedule_of(scheduled);
  const Schedule schedule = fixed != nullptr ? *fixed : Schedule{};

  const LaunchLease launch(untuned(scheduled).state);
  assess(launch, state, scheduled, arguments);
  const Module module = schedule_plan({*plan_of(state, scheduled, launch->arguments().key()), architecture,
                                       launch->assessment().specialization},
                                      schedule);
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
