#include "engine/tune/testbed.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "engine/tune/nudge.hpp"

namespace sublet::detail::tune {
namespace {

/// Rounding errors mostly cancel as their terms do, so they get only this share of what a nudge of all terms
/// in one direction does.
constexpr double share_of_nudge = 0.05;

bool has_while_loop(const Program& program) {
  return std::ranges::any_of(program.function.ops,
                             [](const ir::Op& op) { return op.code == Opcode::repeat; });
}

}  // namespace

Testbed::Testbed(DeviceState& device, std::span<const Subject> subjects, Arguments arguments,
                 const Kernel& reference)
    : device_(device),
      reference_(reference),
      arguments_(arguments.begin(), arguments.end()),
      comparison_(device) {
  std::vector<Argument> reference_arguments = arguments_;
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Argument& original = arguments[position];
    const Parameter* written = nullptr;
    std::set<Member> members;
    for (const auto& [kernel, inspection] : subjects) {
      const Program& program = *Program::of(kernel);
      if (program.parameters[position].kind != ParameterKind::mut) continue;
      if (written == nullptr) written = &program.parameters[position];
      for (const Member member : members_of(program, position)) members.insert(member);
      if (overlap(inspection.footprints[position].needed, inspection.footprints[position].written)) {
        feeds_back_ = true;
        // A solver that has converged would have nothing left to do.
        if (has_while_loop(program)) repeatable_ = false;
      }
    }

    if (written != nullptr) {
      outputs_.push_back(
          {written->name, {members.begin(), members.end()}, {device, original}, {device, original}});
      arguments_[position] = outputs_.back().actual.argument();
      reference_arguments[position] = outputs_.back().expected.argument();
    } else if (is_passing(original)) {
      // Its upload at each launch would swamp the times. A buffer that is only read needs no copy.
      arguments_[position] = reference_arguments[position] =
          inputs_.emplace_back(device, original).argument();
    }
  }
  time_trials(device, reference, reference_arguments, 1);
}

bool Testbed::prepare(const Kernel& kernel) const { return precompile(device_, kernel, arguments_); }

void Testbed::restore() {
  for (Output& output : outputs_) output.actual.restore();
}

Seconds Testbed::run(const Kernel& kernel) {
  // Also what is only written, or a candidate that wrote nothing would pass with its forerunner's result.
  restore();
  return time_trials(device_, kernel, arguments_, 1);
}

std::vector<Gap> Testbed::gaps() {
  std::vector<Gap> result;
  for (const auto& [name, members, actual, expected] : outputs_) {
    for (const Member member : members)
      result.push_back(comparison_.gap(actual.argument(), expected.argument(), member));
  }
  return result;
}

const std::vector<Gap>& Testbed::sensitivity() {
  if (!sensitivity_.empty()) return sensitivity_;
  try {
    run(with_nudged_terms(reference_));
    sensitivity_ = gaps();
  } catch (const Error&) {
    // Nudged values may fail a `require`, or make a bad subscript. Nothing more is then allowed for.
    for (const Output& output : outputs_) sensitivity_.resize(sensitivity_.size() + output.members.size());
  }
  return sensitivity_;
}

std::optional<std::string> Testbed::difference() {
  const std::vector<Gap> found = gaps();
  std::size_t next = 0;
  for (const Output& output : outputs_) {
    for (const Member member : output.members) {
      const std::size_t k = next++;
      const Gap& gap = found[k];
      const double excess = gap.difference - tolerance_of(member.type) * gap.magnitude;
      if (excess <= 0) continue;
      if (!is_floating(member.type)) return fmt::format("\"{}\" differs", output.name);
      if (std::isfinite(excess) && excess <= share_of_nudge * sensitivity()[k].finite_difference) continue;
      return fmt::format("\"{}\" differs by {:.3g} among values up to {:.3g}", output.name, gap.difference,
                         gap.magnitude);
    }
  }
  return std::nullopt;
}

Seconds Testbed::sample(const Kernel& kernel, Seconds expected) {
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
