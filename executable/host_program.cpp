// Runs the host's program of a plan.
#include "executable/host_program.hpp"

#include <fmt/format.h>

#include <algorithm>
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

bool is_steered(const Step& step) {
  return step.kind == Step::Kind::run_if || step.kind == Step::Kind::repeat_while;
}

std::span<const Step> body_of(const LaunchPlan& plan, const Step& steered) {
  return {&steered + 1, plan.steps.data() + steered.index};
}

class Interpreter {
 public:
  /// With no executor, this is the rehearsal.
  Interpreter(const LaunchPlan& plan, Registers registers, Lists& lists, Executor* executor)
      : plan_(plan), registers_(registers), lists_(lists), executor_(executor) {}

  void run(std::size_t next, std::size_t end) {
    while (next < end) {
      const Step& step = plan_.steps[next++];
      const auto& [kind, index, instruction, only_checks] = step;
      if (only_checks && rehearsed_) continue;
      const auto operand = [&](std::size_t k) {
        return static_cast<std::int64_t>(registers_[step.instruction.operands[k]]);
      };
      switch (kind) {
        case Step::Kind::compute: execute(instruction, registers_); break;
        case Step::Kind::launch:
          if (executor_ != nullptr) executor_->launch(index);
          break;
        case Step::Kind::test:
          if (!rehearsed_) run_tests(plan_, plan_.tests[index], registers_, lists_);
          break;
        case Step::Kind::fetch:
          if (executor_ == nullptr) return;
          registers_[instruction.result] = wrap(instruction.operation.type, executor_->fetch(index));
          rehearsed_ = false;
          break;
        case Step::Kind::fail_if:
          if (operand(0) != 0) throw BoundsError(describe(plan_, index, operand(1), operand(2)));
          break;
        case Step::Kind::jump: next = index; break;
        case Step::Kind::jump_unless: next = operand(0) != 0 ? next : index; break;
        case Step::Kind::run_if:
        case Step::Kind::repeat_while:
          if (executor_ == nullptr) return;
          rehearsed_ = false;
          executor_->steer(step, [&] { run(next, step.index); });
          next = index;
          break;
      }
    }
  }

 private:
  const LaunchPlan& plan_;
  Registers registers_;
  Lists& lists_;
  Executor* executor_;
  bool rehearsed_ = executor_ != nullptr;
};

}  // namespace

void rehearse(const LaunchPlan& plan, Registers registers, Lists& lists) {
  Interpreter(plan, registers, lists, nullptr).run(0, plan.steps.size());
}

void LaunchPlan::run(Registers registers, Lists& contents, Executor& executor) const {
  Interpreter(*this, registers, contents, &executor).run(0, steps.size());
}

bool fetches(const LaunchPlan& plan) {
  return plan.waits && std::ranges::find(plan.steps, Step::Kind::fetch, &Step::kind) != plan.steps.end();
}

bool guards_its_stages(const LaunchPlan& plan, const Step& loop) {
  return loop.kind == Step::Kind::repeat_while && std::ranges::none_of(body_of(plan, loop), is_steered);
}

std::optional<std::size_t> guard_of(const LaunchPlan& plan, std::size_t stage) {
  const auto launches = [&](const Step& step) {
    return step.kind == Step::Kind::launch && step.index == stage;
  };
  if (!plan.waits) return std::nullopt;
  for (const Step& step : plan.steps) {
    if (guards_its_stages(plan, step) && std::ranges::any_of(body_of(plan, step), launches))
      return step.instruction.constant;
  }
  return std::nullopt;
}

}  // namespace sublet::detail
