#include <algorithm>
#include <numeric>
#include <sublet/detail/probe.hpp>

#include "engine/probe/describe.hpp"
#include "engine/probe/flops.hpp"
#include "engine/probe/listing.hpp"
#include "engine/tune/testbed.hpp"
#include "engine/tune/tune.hpp"
#include "runtime/launch/launch.hpp"
#include "runtime/launch/stage_observer.hpp"
#include "support/floating_environment.hpp"

namespace sublet::detail {
namespace {

using tune::Seconds;

/// What a launch of the version runs for these arguments.
tune::Subject subject_for(DeviceState& device, const Version& version, Arguments given) {
  std::vector arguments(given.begin(), given.end());
  for (const auto& [position, number] : version.constants) {
    if (position < arguments.size() && is_value(arguments[position])) arguments[position] = number;
  }
  const Kernel kernel = CompiledKernel::of(Program::of(version.kernel))
                            .sized()
                            .find(device, untuned(version.kernel), arguments, Occasion::recording)
                            .value_or(version.kernel);
  return {kernel, inspect(device, kernel, arguments)};
}

std::vector<tune::Subject> subjects_for(DeviceState& device, std::span<const Version> versions,
                                        Arguments arguments) {
  std::vector<tune::Subject> subjects;
  for (const Version& version : versions) subjects.push_back(subject_for(device, version, arguments));
  return subjects;
}

/// Of a buffer's elements, without any gaps between them.
std::size_t bytes_of(const Argument& buffer) {
  return std::accumulate(buffer.extents.begin(), buffer.extents.end(), std::size_t{buffer.element.size},
                         std::multiplies());
}

Seconds sum_of(const std::vector<Seconds>& times) { return std::reduce(times.begin(), times.end()); }

}  // namespace

std::vector<Line> lines_of(const Kernel& kernel) {
  std::vector<Line> lines;
  for (const Site& site : Program::of(kernel)->sites) {
    if (site.line != 0) lines.push_back({site.file, site.line});
  }
  return lines;
}

Version version_of(const Device& device, const Kernel& kernel, Arguments arguments) {
  const Program& program = *Program::of(kernel);
  const std::vector<Bits> constants = constants_of(kernel, arguments);
  const Schedule* fixed = Program::schedule_of(kernel);
  const Schedule schedule = fixed != nullptr ? *fixed
                                             : stored_schedule(DeviceState::of(device), untuned(kernel).state,
                                                               arguments, Occasion::launch);
  Version version{kernel.with(schedule), schedule};
  Hasher hasher;
  hasher.add(program.digest).add(to_string(schedule));
  for (std::size_t position = 0; position < program.parameters.size(); ++position) {
    if (program.parameters[position].kind != ParameterKind::constant) continue;
    const Bits bits = constants[version.constants.size()];
    version.constants[position] = {.element = program.parameters[position].element, .bits = bits};
    hasher.add(bits);
  }
  version.digest = hasher.finish().hex();
  version.lines = lines_of(kernel);
  return version;
}

struct Bench::State {
  /// Gives the rig a version's constants.
  const Kernel& select(std::size_t version) {
    for (std::size_t position = 0; position < given.size(); ++position) {
      const auto& constants = versions[version].constants;
      if (is_value(given[position]))
        rig.set_number(position, constants.contains(position) ? constants.at(position) : given[position]);
    }
    return subjects[version].kernel;
  }

  /// Runs a launch one stage at a time, and returns the time of each.
  std::vector<Seconds> watch(Launch& launch, const Plan& plan, FlopCounter* flops) {
    std::vector<Seconds> times(plan.stages.size());
    const auto visit = [&](std::size_t stage, Registers registers, FunctionRef<void()> submit) {
      if (flops != nullptr) flops->add(plan.stages[stage], registers);
      times[stage] += device.backend().time(submit);
    };
    upload_buffers(device, rig.arguments());
    const StageObserver observer(visit);
    launch.run(ListPolicy::rely);
    device.sync();
    return times;
  }

  DeviceState& device;
  std::vector<Version> versions;
  Arguments given;
  std::vector<tune::Subject> subjects = subjects_for(device, versions, given);
  tune::Rig rig{device, subjects, given};
};

bool Bench::accepts(const Device& device, const Version& version, Arguments arguments) {
  try {
    subject_for(DeviceState::of(device), version, arguments);
    return true;
  } catch (const DeviceError&) {
    throw;
  } catch (const Error&) {
    return false;
  }
}

Bench::Bench(const Device& device, std::span<const Version> versions, Arguments arguments) {
  // An earlier launch's fault must not be blamed on these kernels.
  device.sync();
  state_.reset(new State{DeviceState::of(device), {versions.begin(), versions.end()}, arguments});
}

Bench::~Bench() = default;

Profile Bench::profile(std::size_t version) {
  State& state = *state_;
  const Kernel& kernel = state.select(version);
  const Inspection& inspection = state.subjects[version].inspection;
  const Schedule& schedule = state.versions[version].schedule;
  const Plan& plan = *inspection.plan;
  const TargetInfo& target = state.device.target();

  const TrialScope trial;
  Launch launch(untuned(kernel).state);
  launch.bind(state.device, untuned(kernel), state.rig.arguments());
  const auto watch = [&](FlopCounter* flops) {
    if (dependence(version) != Dependence::none) restore();
    return state.watch(launch, plan, flops);
  };
  FlopCounter flops;
  std::vector<Seconds> times = watch(&flops);
  Profile result{.time = sum_of(times), .flops = flops.total(), .resources = launch.code().resources()};
  const DefaultFloatingEnvironment environment;
  describe_variant({plan, target, inspection.specialization}, schedule, result);

  // The first launch finds the caches cold, and any one may be interrupted.
  constexpr Seconds budget{0.05};
  const double rounds = result.stages.size() > 1 ? std::min(budget / result.time, 4.0) : 0;
  for (int round = 1; round <= rounds; ++round) {
    std::ranges::transform(times, watch(nullptr), times.begin(),
                           [](Seconds a, Seconds b) { return std::min(a, b); });
  }
  const Seconds all = std::max(sum_of(times), Seconds(1e-12));
  for (std::size_t k = 0; k < result.stages.size(); ++k) result.stages[k].share = times[k] / all;

  for (std::size_t position = 0; position < state.given.size(); ++position) {
    const Parameter& parameter = plan.program.parameters[position];
    const Footprint& footprint = inspection.footprints[position];
    const auto bytes = [&](ByteRange range) {
      return range.empty() ? 0 : std::min(size_of(range), bytes_of(state.rig.arguments()[position]));
    };
    result.bytes += (footprint.reads ? bytes(footprint.needed) : 0) + bytes(footprint.written);
    if (parameter.kind == ParameterKind::mut)
      result.outputs.push_back({position, parameter.name, bytes(footprint.written)});
  }
  if (!target.is_interpreter()) {
    result.list = [subject = state.subjects[version], schedule, &target] {
      const DefaultFloatingEnvironment later;
      return list_with_lines({*subject.inspection.plan, target, subject.inspection.specialization}, schedule);
    };
  }
  return result;
}

Seconds Bench::sample(std::size_t version, Seconds expected) {
  return state_->rig.sample(state_->select(version), expected);
}

void Bench::restore() { state_->rig.restore(); }

Seconds Bench::launch(std::size_t version) {
  const Kernel& kernel = state_->select(version);
  return time_trials(state_->device, kernel, state_->rig.arguments(), 1);
}

const Argument& Bench::copy(std::size_t position) const { return state_->rig.arguments()[position]; }

std::vector<Member> Bench::members(std::size_t position) const {
  return tune::written_members(state_->subjects, position);
}

Bench::Dependence Bench::dependence(std::size_t version) const {
  const auto& [kernel, inspection] = state_->subjects[version];
  for (std::size_t position = 0; position < state_->given.size(); ++position) {
    if (inspection.footprints[position].reads &&
        tune::written_parameter(state_->subjects, position) != nullptr)
      return tune::has_while_loop(*Program::of(kernel)) ? Dependence::iterates : Dependence::reads;
  }
  return Dependence::none;
}

void launch_and_wait(const Device& device, const Kernel& kernel, Arguments arguments) {
  DeviceState& state = DeviceState::of(device);
  launch(state, for_arguments(state, tuned(kernel), arguments), arguments);
  device.sync();
}

}  // namespace sublet::detail
