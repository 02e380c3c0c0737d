// Decides, from the arguments of one launch, which variant runs and what it touches.
#include <algorithm>
#include <sublet/error.hpp>
#include <utility>

#include "plan/parts.hpp"
#include "plan/steps.hpp"

namespace sublet::detail {
namespace {

using Slots = std::span<const Interval>;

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

ByteRange join(ByteRange a, ByteRange b) {
  if (a.empty() || b.empty()) return a.empty() ? b : a;
  return {std::min(a.begin, b.begin), std::max(a.end, b.end)};
}

bool covers(ByteRange outer, ByteRange inner) {
  return inner.empty() || (outer.begin <= inner.begin && inner.end <= outer.end);
}

/// A range that is all within `a` or `b`: both if they touch, else the longer.
ByteRange merge(ByteRange a, ByteRange b) {
  if (a.begin <= b.end && b.begin <= a.end) return join(a, b);
  return a.end - a.begin >= b.end - b.begin ? a : b;
}

void find_footprints(const Plan::Parts& parts, Slots slots, Registers registers, bool can_fault,
                     StackMemory& memory, std::vector<Footprint>& footprints) {
  // What earlier code is certain to have overwritten; and what it will have, once this statement ends.
  std::pmr::vector<std::pair<ByteRange, ByteRange>> overwritten(parts.program.parameters.size(),
                                                                memory.resource());
  footprints.assign(overwritten.size(), {});

  std::size_t statement = 0;
  for (const Survey::Access& access : parts.survey.accesses) {
    if (std::exchange(statement, access.statement) != access.statement) {
      for (auto& [now, soon] : overwritten) now = soon;
    }
    const Wide units = parts.size_of(access.parameter, registers) / access.unit;
    const Interval offsets = clip(slots[access.offset], 0, units - 1);
    if (offsets.empty() || slots[access.reach].is(0) || slots[access.enabled].is(0)) continue;
    const ByteRange bytes{static_cast<std::size_t>(offsets.low) * access.unit,
                          static_cast<std::size_t>(offsets.high + 1) * access.unit};

    auto& [now, soon] = overwritten[access.parameter];
    Footprint& footprint = footprints[access.parameter];
    if (access.code != Opcode::store && !covers(now, bytes)) footprint.needed = join(footprint.needed, bytes);
    if (access.code != Opcode::load) footprint.written = join(footprint.written, bytes);

    // A fault ends loops early, and so does an error in a plan that waits.
    const bool certain = access.code == Opcode::store && slots[access.reach].is(1) &&
                         slots[access.enabled].is(1) && offsets.dense && offsets.stride <= 1 &&
                         !parts.waits && !(can_fault && access.in_serial_loop);
    if (certain) soon = merge(soon, bytes);
    if (certain && !access.in_serial_loop) now = merge(now, bytes);
  }
  for (std::size_t k = 0; k < footprints.size(); ++k) {
    Footprint& footprint = footprints[k];
    if (!covers(overwritten[k].second, footprint.written))
      footprint.needed = join(footprint.needed, footprint.written);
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
  find_footprints(*parts_, slots, registers, can_fault, memory, assessment.footprints);

  rehearse(*parts_, registers, lists);
}

}  // namespace sublet::detail
