// From a traced kernel to its plan.
#include "jit/plan/plan.hpp"

#include <ranges>
#include <set>

#include "analysis/validate.hpp"
#include "executable/list_tests.hpp"
#include "ir/addresses.hpp"
#include "ir/pass_log.hpp"
#include "ir/verifier.hpp"
#include "jit/lower/bind_constants.hpp"
#include "jit/lower/compute_once.hpp"
#include "jit/lower/contract_arrays.hpp"
#include "jit/lower/enforce_limits.hpp"
#include "jit/lower/fill_scratch.hpp"
#include "jit/lower/fuse.hpp"
#include "jit/lower/fuse_scans.hpp"
#include "jit/lower/lower_views.hpp"
#include "jit/lower/prove_checks.hpp"
#include "jit/plan/launch_queries.hpp"
#include "jit/plan/list_stages.hpp"
#include "jit/plan/split_stages.hpp"
#include "jit/plan/steer_on_device.hpp"

namespace sublet::detail {
namespace {

/// Finds the arguments that an assessment reads.
void find_deciding(Plan& plan, Register inputs_end) {
  std::set<Register> registers{fixed_register::width};
  std::set<std::size_t> lists;
  const auto note = [&](std::size_t source) {
    if (source >= fixed_register::count && source < inputs_end)
      registers.insert(static_cast<Register>(source));
  };
  const auto note_all = [&](const RangeProgram& ranges) {
    for (const RangeInstruction& step : ranges.instructions) {
      if (step.kind == RangeInstruction::Kind::input) note(step.immediate);
      if (step.kind == RangeInstruction::Kind::list) lists.insert(step.immediate);
    }
  };

  for (std::size_t k = 0; k < plan.inputs.size(); ++k) {
    for (std::size_t axis = 0; axis < plan.program.parameters[k].rank; ++axis) note(plan.inputs[k] + axis);
  }
  for (const ArgumentLayout& layout : plan.layouts) {
    for (Register own = 0; own < layout.registers(); ++own) note(plan.inputs[layout.parameter] + own);
  }
  for (const Step& step : plan.steps) {
    for (const Register source : step.instruction.operands) note(source);
  }
  for (const Instruction& instruction : plan.array_counts) {
    for (const Register source : instruction.operands) note(source);
  }
  for (const ScratchArray& array : plan.arrays) note(array.count);
  for (const Register source : plan.queries.extents) note(source);
  for (const Register source : plan.queries.sizes) note(source);
  note_all(plan.queries.ranges);
  for (const StageTests& stage : plan.tests) {
    note_all(stage.ranges);
    for (const LaunchTest& test : stage.tests) {
      if (test.kind != LaunchTest::Kind::apart && !is_made_in_kernel(plan, test))
        lists.insert(test.parameter);
    }
  }
  plan.deciding.assign(registers.begin(), registers.end());
  plan.lists.assign(lists.begin(), lists.end());
}

/// In a plan that waits, a check after the wait may need what was computed before it, so no step is marked.
void mark_checking_steps(Plan& plan) {
  if (plan.waits) return;
  std::vector<bool> needed(plan.register_count);
  for (const Stage& stage : plan.stages) {
    for (const ir::Op& op : stage.function.ops) {
      if (op.code == Opcode::argument) needed[op.immediate] = true;
    }
  }
  // The device's test of a list finds its range as the launch runs.
  for (const StageTests& stage : plan.tests) {
    for (const RangeInstruction& step : stage.ranges.instructions) {
      if (step.kind == RangeInstruction::Kind::input) needed[step.immediate] = true;
    }
  }
  for (Step& step : plan.steps)
    step.only_checks = step.kind == Step::Kind::compute || step.kind == Step::Kind::fail_if;
  // A loop's later steps feed its earlier ones, so one sweep may not do.
  for (std::vector<bool> before; before != needed;) {
    before = needed;
    for (Step& step : std::views::reverse(plan.steps)) {
      if (step.kind == Step::Kind::compute && needed[step.instruction.result]) step.only_checks = false;
      if (step.only_checks) continue;
      for (const Register source : step.instruction.operands) needed[source] = true;
    }
  }
}

}  // namespace

Plan::Plan(const Program& kernel, std::span<const Bits> constants, Fusion fusion, TargetInfo::Kind kind,
           const Layouts& strided)
    : LaunchPlan{.signature = kernel, .sites = kernel.sites, .layouts = strided}, program(kernel) {
  Register next = fixed_register::count;
  for (const Parameter& parameter : program.parameters) {
    const ArgumentLayout* layout = find_layout(layouts, inputs.size());
    inputs.push_back(next);
    next += layout != nullptr ? layout->registers() : static_cast<Register>(parameter.registers());
  }
  register_count = next;

  const ir::PassLog log(program, "plan");
  ir::Function function = bind_constants(program, constants, kind);
  log.after("bind_constants", ir::Level::traced, function);
  function = fill_scratch(program, std::move(function));
  log.after("fill_scratch", ir::Level::traced, function);
  Borrows borrows = validate(program, function);
  if (std::optional<ir::Function> fused = fuse_loops(program, function, borrows)) {
    can_fuse = true;
    if (fusion == Fusion::fused) {
      function = std::move(*fused);
      log.after("fuse_loops", ir::Level::traced, function);
      borrows = validate(program, function);
    }
  }

  Lowered lowered = lower_views(program, function, borrows, layouts);
  const auto after = [&](std::string_view pass) { log.after(pass, ir::Level::nest, lowered.function); };
  after("lower_views");
  enforce_item_limit(lowered);
  after("enforce_item_limit");
  compute_once(program, lowered);
  after("compute_once");
  prove_checks(program, lowered);
  after("prove_checks");
  if (const ScanJoins joins = find_scan_joins(program, lowered); !joins.empty()) {
    can_fuse = true;
    if (fusion == Fusion::fused) fuse_scans(joins, lowered);
    after("fuse_scans");
  }
  contract_arrays(program, lowered);
  after("contract_arrays");
  ir::verify(lowered.function, ir::Level::nest);
  ir::verify_evidence(lowered.function);
  faults = std::move(lowered.faults);
  prints = std::move(lowered.prints);

  const Symbols symbols(program, lowered.function);
  if (std::optional<Lowered> steered = steer_on_device(program, symbols, lowered.tests)) {
    log.after("steer_on_device", ir::Level::nest, steered->function);
    split_stages(Symbols(program, steered->function), std::move(steered->tests), *this, Steering::device);
  } else {
    split_stages(symbols, std::move(lowered.tests), *this);
  }
  add_list_stages(*this);
  if (lowered.function.has(Opcode::address)) {
    const ir::Function flat = ir::flatten_addresses(lowered.function);
    queries = make_queries(*this, Symbols(program, flat), lowered.decisions);
  } else {
    queries = make_queries(*this, symbols, lowered.decisions);
  }
  find_deciding(*this, next);
  mark_checking_steps(*this);
}

}  // namespace sublet::detail
