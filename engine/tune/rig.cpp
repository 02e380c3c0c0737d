#include "engine/tune/rig.hpp"

#include <algorithm>
#include <cmath>

namespace sublet::detail::tune {

bool has_while_loop(const Program& program) { return program.function.has(Opcode::repeat); }

const Parameter* written_parameter(std::span<const Subject> subjects, std::size_t position) {
  for (const Subject& subject : subjects) {
    const Parameter& parameter = Program::of(subject.kernel)->parameters[position];
    if (parameter.kind == ParameterKind::mut) return &parameter;
  }
  return nullptr;
}

Rig::Rig(DeviceState& device, std::span<const Subject> subjects, Arguments arguments)
    : device_(device), arguments_(arguments.begin(), arguments.end()) {
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Argument& original = arguments[position];
    if (written_parameter(subjects, position) != nullptr) {
      arguments_[position] = outputs_.emplace_back(device, original).argument();
    } else if (is_passing(original)) {
      // Its upload at each launch would swamp the times. A buffer that is only read needs no copy.
      arguments_[position] = inputs_.emplace_back(device, original).argument();
    }
    for (const auto& [kernel, inspection] : subjects) {
      if (!overlap(inspection.footprints[position].needed, inspection.footprints[position].written)) continue;
      feeds_back_ = true;
      // A solver that has converged would have nothing left to do.
      if (has_while_loop(*Program::of(kernel))) repeatable_ = false;
    }
  }
}

void Rig::restore() {
  for (ScratchCopy& output : outputs_) output.restore();
}

Seconds Rig::run(const Kernel& kernel) {
  // Also what is only written, or a candidate that wrote nothing would pass with its forerunner's result.
  restore();
  return time_trials(device_, kernel, arguments_, 1);
}

Seconds Rig::sample(const Kernel& kernel, Seconds expected) {
  constexpr double most_launches = 500;
  const double launches =
      repeatable_ ? std::min(std::ceil(batch_time / std::max(expected, Seconds(1e-9))), most_launches) : 1;
  if (feeds_back_) restore();
  try {
    return time_trials(device_, kernel, arguments_, static_cast<int>(launches)) / launches;
  } catch (const BoundsError&) {
    // A kernel may rightly fail on its own output, as one that appends to a list does.
    repeatable_ = false;
    return run(kernel);
  }
}

}  // namespace sublet::detail::tune
