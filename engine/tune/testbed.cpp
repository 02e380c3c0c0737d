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

}  // namespace

std::vector<Member> written_members(std::span<const Subject> subjects, std::size_t position) {
  std::set<Member> members;
  for (const Subject& subject : subjects) {
    const Program& program = *Program::of(subject.kernel);
    if (program.parameters[position].kind != ParameterKind::mut) continue;
    for (const Member member : members_of(program, position)) members.insert(member);
  }
  return {members.begin(), members.end()};
}

Testbed::Testbed(DeviceState& device, std::span<const Subject> subjects, Arguments arguments,
                 const Kernel& reference)
    : Rig(device, subjects, arguments), device_(device), reference_(reference), comparison_(device) {
  std::vector reference_arguments(Rig::arguments().begin(), Rig::arguments().end());
  for (std::size_t position = 0; position < arguments.size(); ++position) {
    const Parameter* written = written_parameter(subjects, position);
    if (written == nullptr) continue;
    outputs_.push_back(
        {written->name, written_members(subjects, position), position, {device, arguments[position]}});
    reference_arguments[position] = outputs_.back().expected.argument();
  }
  time_trials(device, reference, reference_arguments, 1);
}

bool Testbed::prepare(const Kernel& kernel) const { return precompile(device_, kernel, arguments()); }

std::vector<Gap> Testbed::gaps() {
  std::vector<Gap> result;
  for (const auto& [name, members, position, expected] : outputs_) {
    for (const Member member : members)
      result.push_back(comparison_.gap(arguments()[position], expected.argument(), member));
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

}  // namespace sublet::detail::tune
