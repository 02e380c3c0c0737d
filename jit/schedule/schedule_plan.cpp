// Runs the scheduling passes over the stages of a plan.
#include "jit/schedule/schedule_plan.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sublet/error.hpp>

#include "executable/host_program.hpp"
#include "executable/list_tests.hpp"
#include "ir/addresses.hpp"
#include "ir/canonicalize.hpp"
#include "ir/pass_log.hpp"
#include "ir/verifier.hpp"
#include "jit/model/forms.hpp"
#include "jit/plan/list_stages.hpp"
#include "jit/schedule/describe.hpp"
#include "jit/schedule/passes.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// The borrow check makes `noalias` true of what is only read, and of what items own. It is false where
/// threads hand values to one another: across barriers, and through atomics.
void mark_noalias(const ScheduleSpace::Form& stage, const LoopSchedule& schedule, Entry& entry) {
  const Nest& nest = stage.nest;
  const bool hands_over = schedule.kind == LoopSchedule::Kind::teams
                              ? !stage.summary->team->barriers.empty()
                              : stage.summary && makes_exchanges(schedule, stage.summary->exchanges);
  const bool owned =
      nest.root == ir::no_value || (nest.loop().as<LoopKind>() != LoopKind::groups &&
                                    !nest.loop().is_marked(ir::mark::unchecked) && !hands_over);
  for (Memory& memory : entry.memories) {
    const bool is_borrowed =
        memory.source == Memory::Source::parameter || memory.source == Memory::Source::array;
    memory.noalias = !memory.written || (owned && is_borrowed);
  }
  for (const ir::Op& op : entry.function.ops) {
    const bool handed_over =
        op.code == Opcode::atomic || ((op.code == Opcode::load || op.code == Opcode::store) &&
                                      op.as<ir::Coherence>() == ir::Coherence::coherent);
    if (!handed_over || entry.function[op.memory()].code != Opcode::buffer) continue;
    entry.memories[entry.function[op.memory()].immediate].noalias = false;
  }
}

bool tests_lists(const Setting& setting) { return setting.known.tests_lists || makes_lists(setting.plan); }

/// A list's length is not among the sizes that guide the model, so its test gets a schedule that suits any.
Schedule schedule_for_lists(const TargetInfo& target) {
  constexpr int gpu_threads = 256, cpu_items = 1 << 14;
  return {.block = {target.is_gpu() ? gpu_threads : cpu_items}, .items = {1}};
}

/// Makes a stage ready for the cost model.
ir::Function prepare(const Setting& setting, std::size_t index, const ir::PassLog& log) {
  const Stage& stage = setting.plan.stages[index];
  const auto after = [&](std::string_view pass, ir::Function function) {
    log.after(pass, ir::Level::nest, function);
    return function;
  };
  log.after("split_stages", ir::Level::nest, stage.function);
  // The interpreter is the oracle: it keeps every check, and makes every access that was written.
  const bool literal = setting.target.is_interpreter();
  const Specialization nothing;
  ir::Function function =
      after("specialize",
            specialize({setting.plan, setting.target, literal ? nothing : setting.known}, stage.function));
  if (tests_lists(setting))
    function = after("obey_verdicts", obey_verdicts(setting.plan, index, std::move(function)));
  if (!literal) function = after("serialize_inner_loops", serialize_inner_loops(std::move(function)));
  if (!literal) function = after("narrow_indices", narrow_indices(setting, std::move(function)));
  function = after("stop_on_fault", stop_on_fault(std::move(function)));
  if (!setting.target.is_gpu())
    function = after("serialize_subgroups", serialize_subgroups(setting, std::move(function)));
  function = after("canonicalize", canonicalize(function));
  if (literal) return function;
  const ir::Value loop = parallel_loop_of(function);
  if (loop != ir::no_value && function[loop].is_marked(ir::mark::unchecked)) return function;
  function = after("settle_atomics", settle_atomics(setting, std::move(function)));
  return after("promote_elements", promote_elements(setting, std::move(function)));
}

/// From the form that a schedule means to the loop that it describes.
ir::Function arrange(const ScheduleSpace::Form& form, const LoopSchedule& schedule, const ir::PassLog& log) {
  const bool vectorises =
      form.nest.root != ir::no_value && form.nest.setting.target.kind == TargetInfo::Kind::cpu;
  ir::Function function = reorder_axes(vectorises ? free_sums(form.nest) : form.function, schedule.order);
  log.after("arrange", ir::Level::nest, function);
  return function;
}

/// From one thread's code to an entry point.
Entry finish(const Setting& setting, ir::Function function, const LoopSchedule& schedule, std::size_t stage,
             std::size_t& register_count, const ir::PassLog& log) {
  const auto after = [&](std::string_view pass, ir::Function result) {
    log.after(pass, ir::Level::nest, result);
    return result;
  };
  log.after("distribute", ir::Level::nest, function);
  function = after("flatten_addresses", ir::flatten_addresses(std::move(function)));
  // The interpreter takes parallel loops as they are, so its code stays at the nest level.
  const bool literal = setting.target.is_interpreter();
  if (!literal) {
    if (setting.target.is_gpu()) function = after("prefetch_indices", prefetch_indices(std::move(function)));
    function = after("unroll_loops", unroll_loops(std::move(function), schedule));
    function = after("multiply_for_divisions", multiply_for_divisions(std::move(function)));
    function = after("canonicalize_addresses", canonicalize_addresses(setting, function));
  }
  function = after("lower_output", lower_output(setting, std::move(function)));
  if (const auto flag = guard_of(setting.plan, stage); flag && setting.target.is_gpu())
    function = after("guard_entry", guard_entry(setting.plan, function, *flag));

  Entry entry = finish_entry(setting.plan, function, setting.known, register_count);
  if (!literal) log.after("finish_entry", ir::Level::device, entry.function);
  if (setting.target.is_gpu()) {
    entry.function = hoist_loads(std::move(entry.function));
    log.after("hoist_loads", ir::Level::device, entry.function);
  }
  ir::verify(entry.function, literal ? ir::Level::nest : ir::Level::device);
  return entry;
}

}  // namespace

const Schedule& for_loop(const Schedule& schedule, std::size_t number) {
  return number < schedule.loops.size() ? schedule.loops[number] : schedule;
}

Module schedule_plan(const Setting& setting, const Schedule& schedule) {
  const Plan& plan = setting.plan;
  Module module{.math = plan.program.math,
                .sites = plan.program.sites,
                .foreign = plan.program.foreign,
                .entries = {},
                .register_count = plan.register_count};
  std::size_t loops = 0;
  for (std::size_t index = 0; index < plan.stages.size(); ++index) {
    const bool is_test = plan.stages[index].tests_list;
    if (is_test && !tests_lists(setting)) break;
    const ir::PassLog log(plan.program, fmt::format("stage{}", index));
    const ScheduleSpace space(setting, prepare(setting, index, log));
    const LoopSchedule chosen = space.choose(is_test            ? schedule_for_lists(setting.target)
                                             : space.has_loop() ? for_loop(schedule, loops++)
                                                                : schedule);
    if (chosen.threads > static_cast<std::int64_t>(limit::block_threads)) {
      throw BuildError(fmt::format(
          "{}the schedule asks for blocks of {} threads, over the limit of {}\nGive a smaller block.",
          heading("BuildError", plan.program), chosen.threads, limit::block_threads));
    }

    const ScheduleSpace::Form& form = space.form_of(chosen);
    for (auto& [function, threads, reversible, workspace] :
         distribute(setting, arrange(form, chosen, log), chosen)) {
      Entry& entry = module.entries.emplace_back(
          finish(setting, std::move(function), chosen, index, module.register_count, log));
      // Profilers show it. The suffix keeps it from being a keyword, or the name of a library function.
      entry.symbol =
          fmt::format("{}_stage{}", ir::identifier_for(plan.program.name), module.entries.size() - 1);
      entry.stage = index;
      entry.threads = threads;
      entry.reversible = reversible;
      if (schedule.aliasing == Aliasing::proven) mark_noalias(form, chosen, entry);
      module.workspace_bytes = std::max(module.workspace_bytes, workspace);
    }
  }
  if (setting.target.is_gpu()) add_table_fillers(module);
  module.prints = !plan.prints.empty();
  return module;
}

std::list<ScheduleSpace> spaces_of(const Setting& setting) {
  std::list<ScheduleSpace> spaces;
  const ir::PassLog log(setting.plan.program, "space");
  const std::vector<Stage>& stages = setting.plan.stages;
  for (std::size_t index = 0; index < stages.size() && !stages[index].tests_list; ++index) {
    if (!spaces.emplace_back(setting, prepare(setting, index, log)).has_loop()) spaces.pop_back();
  }
  return spaces;
}

std::string describe_layouts(const Setting& setting, const Schedule& schedule) {
  std::string text;
  std::size_t number = 0;
  for (const ScheduleSpace& space : spaces_of(setting)) {
    const LoopSchedule chosen = space.choose(for_loop(schedule, number++));
    const Site& site = setting.plan.program.sites[space.form_of(chosen).nest.loop().site];
    text += fmt::format("  loop {} at {}: {}\n{}", number, place_of(site), to_string(space.as_given(chosen)),
                        describe_layout(space, chosen));
  }
  return text;
}

}  // namespace sublet::detail
