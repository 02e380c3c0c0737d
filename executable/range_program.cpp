#include "executable/range_program.hpp"

namespace sublet::detail {
namespace {

using Kind = RangeInstruction::Kind;

Interval list_values(const RangeInstruction& load, const Interval& enabled, Lists& lists) {
  const Interval all = Interval::all(load.operation.type);
  const auto extremes = lists.extremes(load.immediate);
  if (!extremes) return all;
  const Interval values = Interval::between(extremes->lowest, extremes->highest);
  if (!values.within(all)) return all;
  return enabled.is(1) ? values : hull(values, Interval::point(0));
}

Interval check_outcome(const Interval& index, const Interval& extent) {
  if (extent.empty() || index.empty() || (index.low >= 0 && index.high < extent.low))
    return Interval::point(1);
  const bool fails = extent.low >= 0 && (index.high < 0 || index.low >= extent.high);
  return fails ? Interval::point(0) : Interval::between(0, 1);
}

Interval execute(const RangeInstruction& step, Slots slots, Registers registers, Lists& lists) {
  const auto [first, second, third] = step.operands;
  const Interval &a = slots[first], &b = slots[second], &c = slots[third];
  switch (step.kind) {
    case Kind::constant: return Interval::of(step.operation.type, step.immediate);
    case Kind::input: return Interval::of(step.operation.type, registers[step.immediate]);
    case Kind::unknown: return Interval::all(step.operation.type);
    case Kind::list: return list_values(step, a, lists);
    case Kind::compute: return apply(step.operation, a, b, c, step.relation);
    case Kind::counter: return counter_values(a, b, c);
    case Kind::check: return check_outcome(a, b);
    case Kind::at_most: return b.empty() ? b : clip(a, a.low, b.high - step.immediate);
    case Kind::at_least: return b.empty() ? b : clip(a, b.low + step.immediate, a.high);
    case Kind::runs: return a.empty() ? Interval::point(0) : Interval::between(a.tight ? 1 : 0, 1);
  }
  return {};
}

}  // namespace

std::pmr::vector<Interval> RangeProgram::run(Registers registers, Lists& lists, StackMemory& memory) const {
  std::pmr::vector<Interval> slots(instructions.size(), memory.resource());
  for (std::size_t k = 0; k < slots.size(); ++k) slots[k] = execute(instructions[k], slots, registers, lists);
  return slots;
}

}  // namespace sublet::detail
