// Decides, from the arguments of one launch, whether it may run and which variant does.
#include <algorithm>
#include <sublet/error.hpp>

#include "plan/footprints.hpp"
#include "plan/parts.hpp"
#include "plan/steps.hpp"
#include "transform/enforce_limits.hpp"

namespace sublet::detail {
namespace {

/// A larger extent is not compiled in.
constexpr std::int64_t small_extent = 128;
/// Leaves room in 32 bits for a constant displacement, and for threads past the end of a loop.
constexpr Wide narrow_limit = Wide{1} << 30;

void throw_if_doomed(const Plan::Parts& parts, Slots slots) {
  for (const Survey::Doom& doom : parts.survey.dooms) {
    const Interval& index = slots[doom.index];
    const Interval& extent = slots[doom.extent];
    if (!slots[doom.reach].is(1) || index.empty()) continue;
    const bool escapes =
        doom.of_check && index.tight && extent.is_point() && (index.low < 0 || index.high >= extent.low);
    // Without a known index the kernel's own report says more.
    if (escapes || (slots[doom.failed].is(1) && index.is_point() && extent.is_point())) {
      throw BoundsError(describe(parts, doom.fault,
                                 static_cast<std::int64_t>(index.low < 0 ? index.low : index.high),
                                 static_cast<std::int64_t>(extent.low)));
    }
  }
}

void choose_index_width(const Plan::Parts& parts, Slots slots, Registers registers, Specialization& result) {
  result.narrow = std::ranges::all_of(parts.survey.accesses, [&](const Survey::Access& access) {
    return parts.size_of(access.parameter, registers) / access.unit <= narrow_limit;
  });
  const Interval fits = Interval::between(-narrow_limit / 2, narrow_limit / 2);
  double most_items = 0;
  for (const Survey::Loop& loop : parts.survey.loops) {
    double items = 1;
    for (const auto& [begin, end, step, counter] : loop.axes) {
      result.narrow =
          result.narrow && slots[begin].within(fits) && slots[end].within(fits) && slots[step].within(fits);
      const Interval& values = slots[counter];
      const Wide count =
          values.empty() ? 0 : (values.high - values.low) / std::max(values.stride, Wide{1}) + 1;
      items *= static_cast<double>(count);
    }
    result.narrow = result.narrow && items <= static_cast<double>(narrow_limit);
    if (loop.is_stage) most_items = std::max(most_items, items);
  }
  result.few_items =
      parts.has_long_items && most_items < 64.0 * static_cast<double>(registers[fixed_register::width]);
}

}  // namespace

void generalize(Specialization& specialization) {
  specialization.extents.clear();
  specialization.few_items = false;
  if (std::ranges::count(specialization.kept_checks, true) != 0) specialization.kept_checks.clear();
}

void Plan::assess(Registers registers, Lists& lists, Assessment& assessment) const {
  for (std::size_t k = 0; k < parts_->inputs.size(); ++k)
    enforce_extent_limit(program(), k, registers.subspan(parts_->inputs[k], program().parameters[k].rank));
  const Survey& survey = parts_->survey;
  StackMemory memory;
  const auto slots = survey.ranges.run(registers, lists, memory);
  throw_if_doomed(*parts_, slots);

  Specialization& result = assessment.specialization;
  result.kept_checks.clear();
  bool can_fault = false;
  for (const auto& [outcome, reach, harmless] : survey.decisions) {
    const bool kept = !slots[reach].is(0) && !slots[outcome].is(harmless) && !slots[outcome].empty();
    result.kept_checks.push_back(kept);
    can_fault = can_fault || (kept && harmless == 0);
  }
  result.extents.clear();
  for (const Register source : survey.extents) {
    const auto extent = static_cast<std::int64_t>(registers[source]);
    result.extents.push_back(extent <= small_extent ? extent : -std::min<std::int64_t>(extent & -extent, 4));
  }
  choose_index_width(*parts_, slots, registers, result);
  find_footprints(*parts_, slots, registers, can_fault, memory, assessment);

  rehearse(*parts_, registers, lists);
}

}  // namespace sublet::detail
