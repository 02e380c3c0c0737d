// Runs the host's program of a plan.
#include "plan/steps.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>

namespace sublet::detail {
namespace {

Wide signed_value(Registers registers, Register source) {
  return static_cast<std::int64_t>(registers[source]);
}

Wide span_of(const AxisRegisters& axis, Registers registers) {
  const Wide span = signed_value(registers, axis.end) - signed_value(registers, axis.begin);
  return std::max(signed_value(registers, axis.step) < 0 ? -span : span, Wide{0});
}

void test_list(const Plan::Parts& parts, const LaunchTest& test, const Interval& offsets, Registers registers,
               Lists& lists) {
  const Interval used =
      clip(offsets, 0, Wide{parts.size_of(test.parameter, registers) / ir::size_of(test.type)} - 1);
  if (used.empty() || used.is_point()) return;
  const ListRange range{test.parameter, test.type, static_cast<std::size_t>(used.low),
                        static_cast<std::size_t>(used.high), static_cast<std::size_t>(used.stride)};
  if (test.kind == LaunchTest::Kind::distinct) {
    if (const auto twice = lists.duplicate(range)) {
      throw BorrowError(
          fmt::format("{}, which holds the duplicate {} at positions {} and {}\n"
                      "Remove the duplicates, or use atomic_add.",
                      test.message, twice->value, twice->first, twice->second));
    }
  } else if (const auto fall = lists.descent(range)) {
    throw BorrowError(fmt::format("{}, which falls to {} at position {}\nGive offsets that ascend.",
                                  test.message, fall->value, fall->second));
  }
}

void run_tests(const Plan::Parts& parts, const StageTests& stage, Registers registers, Lists& lists) {
  StackMemory memory;
  const auto slots = stage.ranges.run(registers, lists, memory);
  for (std::size_t k = 0; k < stage.tests.size(); ++k) {
    const LaunchTest& test = stage.tests[k];
    const auto values_of = [&](std::size_t first, std::size_t count) {
      Interval all;
      for (const auto& [values, reach] : std::span(stage.slots[k]).subspan(first, count)) {
        if (!slots[reach].is(0)) all = hull(all, slots[values]);
      }
      return all;
    };
    if (test.kind == LaunchTest::Kind::apart) {
      const auto [writes, others] = test.sides;
      bool apart = false;
      for (std::size_t p = 0; p < test.probes.size(); p += writes + others)
        apart = apart || disjoint(values_of(p, writes), values_of(p + writes, others));
      if (!apart) throw BorrowError(test.message);
    } else {
      test_list(parts, test, values_of(0, test.probes.size()), registers, lists);
    }
  }
}

/// With no executor, this is the rehearsal.
void run_steps(const Plan::Parts& parts, Registers registers, Lists& lists, Executor* executor) {
  bool rehearsed = executor != nullptr;
  for (std::size_t next = 0; next < parts.steps.size();) {
    const auto& [kind, index, instruction] = parts.steps[next++];
    const auto operand = [&](std::size_t k) {
      return static_cast<std::int64_t>(registers[instruction.operands[k]]);
    };
    switch (kind) {
      case Step::Kind::compute: execute(instruction, registers); break;
      case Step::Kind::launch:
        if (executor != nullptr) executor->launch(index);
        break;
      case Step::Kind::test:
        if (!rehearsed) run_tests(parts, parts.tests[index], registers, lists);
        break;
      case Step::Kind::fetch:
        if (executor == nullptr) return;
        registers[instruction.result] = ir::wrap(instruction.operation.type, executor->fetch(index));
        rehearsed = false;
        break;
      case Step::Kind::fail_if:
        if (operand(0) != 0) throw BoundsError(describe(parts, index, operand(1), operand(2)));
        break;
      case Step::Kind::jump: next = index; break;
      case Step::Kind::jump_unless: next = operand(0) != 0 ? next : index; break;
    }
  }
}

}  // namespace

std::uint64_t trip_count(const AxisRegisters& axis, Registers registers) {
  const Wide step = signed_value(registers, axis.step);
  const Wide length = std::max(step < 0 ? -step : step, Wide{1});
  return static_cast<std::uint64_t>((span_of(axis, registers) + length - 1) / length);
}

void rehearse(const Plan::Parts& parts, Registers registers, Lists& lists) {
  run_steps(parts, registers, lists, nullptr);
}

void Plan::run(Registers registers, Lists& lists, Executor& executor) const {
  run_steps(*parts_, registers, lists, &executor);
}

}  // namespace sublet::detail
