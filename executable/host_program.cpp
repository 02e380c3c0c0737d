// Runs the host's program of a plan.
#include "executable/host_program.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>

#include "executable/list_tests.hpp"

namespace sublet::detail {
namespace {

void test_list(const LaunchPlan& plan, const LaunchTest& test, const Interval& offsets, Registers registers,
               Lists& lists) {
  if (is_made_in_kernel(plan, test)) return;
  const Interval used = clip(offsets, 0, Wide{entries_of(plan, test, registers)} - 1);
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

void run_tests(const LaunchPlan& plan, const StageTests& stage, Registers registers, Lists& lists) {
  StackMemory memory;
  const auto slots = stage.ranges.run(registers, lists, memory);
  for (const LaunchTest& test : stage.tests) {
    const auto values_of = [&](std::size_t first, std::size_t count) {
      Interval all;
      for (const auto& [values, reach] : std::span(test.probes).subspan(first, count)) {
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
      test_list(plan, test, values_of(0, test.probes.size()), registers, lists);
    }
  }
}

/// With no executor, this is the rehearsal.
void run_steps(const LaunchPlan& plan, Registers registers, Lists& lists, Executor* executor) {
  bool rehearsed = executor != nullptr;
  for (std::size_t next = 0; next < plan.steps.size();) {
    const auto& [kind, index, instruction, only_checks] = plan.steps[next++];
    if (only_checks && rehearsed) continue;
    const auto operand = [&](std::size_t k) {
      return static_cast<std::int64_t>(registers[instruction.operands[k]]);
    };
    switch (kind) {
      case Step::Kind::compute: execute(instruction, registers); break;
      case Step::Kind::launch:
        if (executor != nullptr) executor->launch(index);
        break;
      case Step::Kind::test:
        if (!rehearsed) run_tests(plan, plan.tests[index], registers, lists);
        break;
      case Step::Kind::fetch:
        if (executor == nullptr) return;
        registers[instruction.result] = wrap(instruction.operation.type, executor->fetch(index));
        rehearsed = false;
        break;
      case Step::Kind::fail_if:
        if (operand(0) != 0) throw BoundsError(describe(plan, index, operand(1), operand(2)));
        break;
      case Step::Kind::jump: next = index; break;
      case Step::Kind::jump_unless: next = operand(0) != 0 ? next : index; break;
    }
  }
}

}  // namespace

void rehearse(const LaunchPlan& plan, Registers registers, Lists& lists) {
  run_steps(plan, registers, lists, nullptr);
}

void LaunchPlan::run(Registers registers, Lists& contents, Executor& executor) const {
  run_steps(*this, registers, contents, &executor);
}

}  // namespace sublet::detail
