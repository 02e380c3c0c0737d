#include "executable/list_tests.hpp"

#include <algorithm>
#include <bit>

namespace sublet::detail {
namespace {

/// A power of two, which the entries fill to two thirds at most.
std::size_t table_size_for(std::size_t entries) { return std::bit_ceil(entries + entries / 2 + 1); }

bool is_of_list(const LaunchTest& test) { return test.kind != LaunchTest::Kind::apart; }

/// Whether some item is sure to use each entry from the first of `used` to the last.
bool uses_all(const LaunchTest& test, Slots slots, const Interval& used) {
  // A row of `segments` takes two neighbouring offsets.
  const Wide spare = test.kind == LaunchTest::Kind::distinct ? 0 : used.stride;
  return std::ranges::any_of(test.probes, [&](const LaunchTest::Probe& probe) {
    const Interval& own = slots[probe.values];
    return slots[probe.reach].is(1) && own.dense && (own.is_point() || own.stride == used.stride) &&
           own.low <= used.low && own.high + spare >= used.high;
  });
}

}  // namespace

bool is_made_in_kernel(const LaunchPlan& plan, const LaunchTest& test) {
  const std::vector<Parameter>& parameters = plan.signature.parameters;
  return is_of_list(test) &&
         (test.parameter >= parameters.size() || parameters[test.parameter].kind != ParameterKind::in);
}

bool makes_lists(const LaunchPlan& plan) {
  return std::ranges::any_of(plan.tests, [&](const StageTests& stage) {
    return std::ranges::any_of(stage.tests,
                               [&](const LaunchTest& test) { return is_made_in_kernel(plan, test); });
  });
}

std::size_t entries_of(const LaunchPlan& plan, const LaunchTest& test, Registers registers) {
  if (test.parameter >= plan.signature.parameters.size())
    return size_of(plan.place_of_array(test.on_device.array, registers)) / size_of(test.type);
  return plan.bytes_of(test.parameter, registers) / size_of(test.type);
}

void place_list_tests(const LaunchPlan& plan, Registers registers, Lists& lists, Assessment& assessment) {
  bool on_device = false;
  std::size_t longest = 0, bytes = sizeof(Bits);
  for (const StageTests& stage : plan.tests) {
    for (const LaunchTest& test : stage.tests) {
      if (!is_of_list(test)) continue;
      on_device = on_device || is_made_in_kernel(plan, test) || lists.needs_device(test.parameter);
      const std::size_t size = table_size_for(entries_of(plan, test, registers));
      longest = std::max(longest, size);
      if (test.kind == LaunchTest::Kind::distinct)
        bytes = std::max(bytes, size * size_of(table_type(test.type)));
    }
  }
  assessment.specialization.tests_lists = on_device;
  assessment.list_table_bytes = on_device ? bytes : 0;
  if (on_device && longest > narrow_bound) assessment.specialization.narrow = false;
}

std::optional<ListQuestion> question_of(const LaunchPlan& plan, const LaunchTest& test, Slots slots,
                                        Registers registers) {
  Interval used;
  for (const auto& [values, reach] : test.probes) {
    if (!slots[reach].is(0)) used = hull(used, slots[values]);
  }
  used = clip(used, 0, Wide{entries_of(plan, test, registers)} - 1);
  if (used.empty()) return std::nullopt;

  const auto size = [](Wide value) { return static_cast<std::size_t>(value); };
  ListQuestion question{
      test.kind,
      {test.parameter, test.type, size(used.low), size(used.high), size(std::max<Wide>(used.stride, 1))}};
  const std::optional<Slot>& extent = test.on_device.extent;
  if (test.kind == LaunchTest::Kind::sums) {
    question.lowest = 0;
  } else if (used.is_point()) {
    return std::nullopt;
  } else if (extent && slots[*extent].is_point() && uses_all(test, slots, used)) {
    question.lowest = 0;
    question.highest = static_cast<std::int64_t>(std::max<Wide>(slots[*extent].low, 0)) -
                       (test.kind == LaunchTest::Kind::distinct ? 1 : 0);
  }
  return question;
}

void pose(const ListQuestion& question, const LaunchTest& test, Registers registers) {
  using enum LaunchTest::OnDevice::Input;
  const Registers own = registers.subspan(test.on_device.registers, inputs);
  own[first] = question.range.first;
  own[stride] = question.range.stride;
  own[count] = (question.range.last - question.range.first) / question.range.stride + 1;
  own[lowest] = static_cast<Bits>(question.lowest);
  own[highest] = static_cast<Bits>(question.highest);
  own[table_size] = table_size_for(own[count]);
}

}  // namespace sublet::detail
