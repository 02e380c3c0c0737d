// From a traced kernel to its plan.
#include "plan/plan.hpp"

#include <set>

#include "analysis/survey.hpp"
#include "analysis/validate.hpp"
#include "ir/addresses.hpp"
#include "ir/pass_log.hpp"
#include "ir/verifier.hpp"
#include "plan/parts.hpp"
#include "transform/bind_constants.hpp"
#include "transform/compute_once.hpp"
#include "transform/enforce_limits.hpp"
#include "transform/fuse.hpp"
#include "transform/lower_views.hpp"
#include "transform/prove_checks.hpp"
#include "transform/split_stages.hpp"

namespace sublet::detail {
namespace {

/// Finds the arguments that an assessment reads.
void find_deciding(Plan::Parts& parts, Register inputs_end) {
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

  for (std::size_t k = 0; k < parts.inputs.size(); ++k) {
    for (std::size_t axis = 0; axis < parts.program.parameters[k].rank; ++axis) note(parts.inputs[k] + axis);
  }
  for (const Step& step : parts.steps) {
    for (const Register source : step.instruction.operands) note(source);
  }
  note_all(parts.survey.ranges);
  for (const StageTests& stage : parts.tests) {
    note_all(stage.ranges);
    for (const LaunchTest& test : stage.tests) {
      if (test.kind != LaunchTest::Kind::apart) lists.insert(test.parameter);
    }
  }
  parts.deciding.assign(registers.begin(), registers.end());
  parts.lists.assign(lists.begin(), lists.end());
}

std::unique_ptr<Plan::Parts> make_parts(const Program& program, std::span<const ir::Bits> constants,
                                        Fusion fusion) {
  auto parts = std::make_unique<Plan::Parts>(Plan::Parts{program});
  Register next = fixed_register::count;
  for (const Parameter& parameter : program.parameters) {
    parts->inputs.push_back(next);
    next += static_cast<Register>(parameter.is_buffer() ? parameter.rank : 1);
  }
  parts->register_count = next;

  const ir::PassLog log(program, "plan");
  ir::Function function = bind_constants(program, constants);
  log.after("bind_constants", ir::Level::traced, function);
  Borrows borrows = validate(program, function);
  if (std::optional<ir::Function> fused = fuse_loops(program, function, borrows)) {
    parts->can_fuse = true;
    if (fusion == Fusion::fused) {
      function = std::move(*fused);
      log.after("fuse_loops", ir::Level::traced, function);
      borrows = validate(program, function);
    }
  }

  Lowered lowered = lower_views(program, function, borrows);
  const auto after = [&](std::string_view pass) { log.after(pass, ir::Level::nest, lowered.function); };
  after("lower_views");
  enforce_item_limit(lowered);
  after("enforce_item_limit");
  compute_once(program, lowered);
  after("compute_once");
  prove_checks(program, lowered);
  after("prove_checks");
  ir::verify(lowered.function, ir::Level::nest);
  ir::verify_evidence(lowered.function);
  parts->faults = std::move(lowered.faults);
  parts->prints = std::move(lowered.prints);

  const Symbols symbols(program, lowered.function);
  ir::walk(lowered.function, lowered.function.body, [&](ir::Value value, const ir::Op& op) {
    if (ir::is_loop(op.code) && symbols.parallel_around(value) != ir::no_value) parts->has_long_items = true;
  });
  split_stages(symbols, std::move(lowered.tests), *parts);
  if (lowered.function.has(Opcode::address)) {
    const ir::Function flat = ir::flatten_addresses(lowered.function);
    parts->survey = survey(*parts, Symbols(program, flat), lowered.decisions);
  } else {
    parts->survey = survey(*parts, symbols, lowered.decisions);
  }
  find_deciding(*parts, next);
  return parts;
}

}  // namespace

Plan::Plan(const Program& program, std::span<const ir::Bits> constants, Fusion fusion)
    : parts_(make_parts(program, constants, fusion)) {}

Plan::~Plan() = default;

const Program& Plan::program() const { return parts_->program; }
std::size_t Plan::register_count() const { return parts_->register_count; }
std::size_t Plan::scratch_bytes() const { return parts_->scratch_bytes; }
bool Plan::waits() const { return parts_->waits; }
std::span<const Register> Plan::deciding() const { return parts_->deciding; }
std::span<const std::size_t> Plan::lists() const { return parts_->lists; }

void Plan::load(std::span<const Input> inputs, Registers registers) const {
  for (std::size_t k = 0; k < inputs.size(); ++k) {
    Register next = parts_->inputs[k];
    if (!parts_->program.parameters[k].is_buffer()) registers[next] = inputs[k].scalar;
    for (const std::size_t extent : inputs[k].extents) registers[next++] = extent;
  }
}

}  // namespace sublet::detail
