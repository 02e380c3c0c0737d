// Runs the scheduling passes over the stages of a plan.
#include "jit/schedule/schedule_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sublet/error.hpp>

#include "ir/addresses.hpp"
#include "ir/canonicalize.hpp"
#include "ir/pass_log.hpp"
#include "ir/verifier.hpp"
#include "jit/schedule/passes.hpp"
#include "jit/schedule/staged_arrays.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// The borrow check makes `noalias` true of what is only read, and of what items own. It is false where
/// threads hand values to one another: across barriers, and through atomics.
void mark_noalias(const ir::Function& stage, Entry& entry) {
  const ir::Op* loop = parallel_loop_of(stage);
  const bool owned =
      loop == nullptr || (loop->as<LoopKind>() != LoopKind::groups && !loop->is_marked(ir::mark::unchecked));
  for (Memory& memory : entry.memories)
    memory.noalias = !memory.written || (owned && memory.source == Memory::Source::parameter);
  for (const ir::Op& op : entry.function.ops) {
    const bool handed_over = op.code == Opcode::atomic ||
                             (op.code == Opcode::load && op.as<ir::Coherence>() == ir::Coherence::coherent);
    if (!handed_over || entry.function[op.memory()].code != Opcode::buffer) continue;
    entry.memories[entry.function[op.memory()].immediate].noalias = false;
  }
}

std::vector<std::int64_t> known_sizes(const Plan& plan, const Specialization& specialization) {
  std::vector<std::int64_t> sizes;
  for (std::size_t k = 0; k < plan.inputs.size(); ++k) {
    std::int64_t size = 1;
    for (std::size_t axis = 0; axis < plan.program.parameters[k].rank; ++axis) {
      size *=
          std::max<std::int64_t>(known_extent(plan, specialization, plan.inputs[k] + axis).value_or(0), 0);
    }
    sizes.push_back(size);
  }
  return sizes;
}

std::int64_t trip_count(const AxisRegisters& axis, Registers registers) {
  const auto value = [&](Register source) { return Interval::of(Type::i64, registers[source]); };
  const Interval values = counter_values(value(axis.begin), value(axis.end), value(axis.step));
  return values.empty()
             ? 0
             : static_cast<std::int64_t>((values.high - values.low) / std::max(values.stride, Wide{1}) + 1);
}

ir::Function prepare(const Plan& plan, const Stage& stage, const Specialization& specialization,
                     const TargetInfo& target, const ir::PassLog& log) {
  const auto after = [&](std::string_view pass, ir::Function function) {
    log.after(pass, ir::Level::nest, function);
    return function;
  };
  log.after("split_stages", ir::Level::nest, stage.function);
  // The interpreter is the oracle: it keeps every check, and makes every access that was written.
  const bool literal = target.is_interpreter();
  ir::Function function =
      after("specialize", specialize(plan, stage.function, literal ? Specialization{} : specialization));
  if (!literal) function = after("serialize_inner_loops", serialize_inner_loops(std::move(function)));
  function = after("stop_on_fault", stop_on_fault(std::move(function)));
  function = after("canonicalize", canonicalize(function));
  const ir::Op* loop = parallel_loop_of(function);
  if (literal || (loop != nullptr && loop->is_marked(ir::mark::unchecked))) return function;
  return after("promote_elements", promote_elements(std::move(function)));
}

/// From one thread's code to an entry point.
Entry finish(const Setting& setting, ir::Function function, const LoopSchedule& schedule,
             const Specialization& specialization, std::size_t& register_count, const ir::PassLog& log) {
  const auto apply = [&](std::string_view pass, ir::Function result) {
    function = std::move(result);
    log.after(pass, ir::Level::nest, function);
  };
  log.after("distribute", ir::Level::nest, function);
  apply("flatten_addresses", ir::flatten_addresses(std::move(function)));
  // The interpreter takes parallel loops as they are, so its code stays at the nest level.
  const bool literal = setting.target.is_interpreter();
  if (!literal) {
    apply("unroll_loops", unroll_loops(std::move(function), schedule));
    apply("canonicalize_addresses", canonicalize_addresses(setting, function));
  }
  apply("lower_output", lower_output(setting, std::move(function)));

  Entry entry = finish_entry(setting.plan, function, specialization, register_count);
  if (!literal) log.after("finish_entry", ir::Level::device, entry.function);
  if (setting.target.is_gpu()) {
    entry.function = hoist_loads(std::move(entry.function));
    log.after("hoist_loads", ir::Level::device, entry.function);
  }
  ir::verify(entry.function, literal ? ir::Level::nest : ir::Level::device);
  return entry;
}

}  // namespace

Module schedule_plan(const Plan& plan, const Specialization& specialization, const Schedule& schedule,
                     const TargetInfo& target) {
  const Setting setting{plan, target, specialization.narrow, known_sizes(plan, specialization)};
  Module module{.math = plan.program.math,
                .sites = plan.program.sites,
                .entries = {},
                .register_count = plan.register_count};
  for (std::size_t index = 0; index < plan.stages.size(); ++index) {
    const ir::PassLog log(plan.program, fmt::format("stage{}", index));
    const ir::Function stage = prepare(plan, plan.stages[index], specialization, target, log);
    const LoopSchedule chosen = choose_schedule(stage, schedule, specialization, target);
    if (chosen.threads > static_cast<std::int64_t>(limit::block_threads)) {
      throw BuildError(fmt::format(
          "{}the schedule asks for blocks of {} threads, over the limit of {}\nGive a smaller block.",
          heading("BuildError", plan.program), chosen.threads, limit::block_threads));
    }

    for (auto& [function, threads, reversible] : distribute(setting, stage, chosen)) {
      Entry& entry = module.entries.emplace_back(
          finish(setting, std::move(function), chosen, specialization, module.register_count, log));
      // Profilers show it. The suffix keeps it from being a keyword, or the name of a library function.
      entry.symbol =
          fmt::format("{}_stage{}", ir::identifier_for(plan.program.name), module.entries.size() - 1);
      entry.stage = index;
      entry.threads = threads;
      entry.reversible = reversible;
      if (schedule.aliasing == Aliasing::proven) mark_noalias(stage, entry);
    }
  }
  if (target.is_gpu()) add_table_fillers(module);
  module.prints = !plan.prints.empty();
  return module;
}

TuningTraits tuning_traits(const Plan& plan, Registers registers, const Specialization& specialization,
                           const TargetInfo& target) {
  const Setting setting{plan, target, specialization.narrow, known_sizes(plan, specialization)};
  TuningTraits traits;
  traits.can_fuse = plan.can_fuse;
  traits.has_inner_loops = plan.has_long_items;
  for (const Stage& stage : plan.stages) {
    const ir::Function& function = stage.function;
    for (const ir::Op& op : function.ops) {
      const bool overwrites = op.code == Opcode::atomic && op.as<AtomicOp>() >= AtomicOp::exchange;
      const bool uses_old_value =
          std::ranges::any_of(op.operands, [&](Value v) { return function[v].code == Opcode::atomic; });
      traits.order_dependent |= overwrites || uses_old_value;
    }
    const ir::Op* loop = parallel_loop_of(function);
    if (loop == nullptr || loop->as<LoopKind>() == LoopKind::groups) continue;
    if (loop->as<LoopKind>() == LoopKind::scan && !target.is_gpu()) continue;
    traits.can_stage |= loop->as<LoopKind>() == LoopKind::items && !StagedArrays(setting, function).empty();
    if (stage.axes.size() <= traits.counts.size()) continue;

    traits.has_items = true;
    traits.counts.clear();
    for (const AxisRegisters& axis : stage.axes) {
      traits.counts.push_back(plan.waits ? 0 : trip_count(axis, registers));
    }
    const LoopSchedule chosen =
        choose_schedule(prepare(plan, stage, specialization, target, ir::PassLog(plan.program, "tune")), {},
                        specialization, target);
    const auto as_ints = [](const std::vector<std::int64_t>& list) {
      return std::vector<int>(list.begin(), list.end());
    };
    traits.defaults = {.block = as_ints(chosen.block.empty() ? std::vector{chosen.threads} : chosen.block),
                       .items = as_ints(chosen.items)};
  }
  return traits;
}

}  // namespace sublet::detail
