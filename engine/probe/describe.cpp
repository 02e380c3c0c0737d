#include "engine/probe/describe.hpp"

#include <cmath>
#include <sstream>

#include "ir/tiles.hpp"
#include "jit/schedule/describe.hpp"
#include "jit/schedule/schedule_plan.hpp"

namespace sublet::detail {
namespace {

using ir::Value;
using Kind = LoopSchedule::Kind;

Line line_of(const Plan& plan, ir::SiteId site) {
  return {plan.program.sites[site].file, plan.program.sites[site].line};
}

template <class T>
void add_once(std::vector<T>& list, T entry) {
  if (std::ranges::count(list, entry) == 0) list.push_back(std::move(entry));
}

void find_checks(const Setting& setting, const Stage& stage, std::vector<Profile::Check>& checks) {
  ir::walk(stage.function, stage.function.body, [&](Value, const ir::Op& op) {
    if (op.code != Opcode::report) return;
    const Report report = Report::of(op);
    if (!setting.known.kept_checks.empty() && !setting.known.kept_checks[report.decision]) return;
    const Fault& fault = setting.plan.faults[report.fault];
    add_once(checks, {line_of(setting.plan, fault.site),
                      fault.subject.empty() ? setting.plan.program.sites[fault.site].text : fault.subject});
  });
}

/// The dimension along which an access should be contiguous.
struct Neighbours {
  std::size_t dim = 0;
  /// The serial loop that it belongs to, if it is no axis.
  Value loop = ir::no_value;
};

/// A GPU's warp and a CPU's vector want it of their lanes, and a CPU's thread of its successive rounds.
/// There is none where a block loads tiles, since it then chooses the order itself.
std::optional<Neighbours> neighbours_of(const ScheduleSpace::Form& form, const LoopSchedule& schedule,
                                        Value access) {
  const Nest& nest = form.nest;
  const bool gpu = nest.setting.target.is_gpu();
  const bool has_tiles = schedule.kind == Kind::tiles || schedule.kind == Kind::matrices;
  for (Value around = nest.owner(access); around != nest.root; around = nest.owner(around)) {
    const ir::Op& op = nest[around];
    if (op.code == Opcode::branch || op.rank() == 0) continue;
    if (has_tiles || ir::tile_step_of(op) != ir::TileStep::none) return std::nullopt;
    const std::size_t dim = nest.dim_of(around) + op.rank() - 1;
    if (op.code == Opcode::parallel && gpu) return Neighbours{dim};
    const bool is_shared = schedule.kind == Kind::teams && schedule.layout != Layout::strided &&
                           form.summary->team->is_shared(around);
    const bool is_walked =
        !gpu && schedule.lanes == 1 && (nest.motion(nest[access].offset()).depends & bit_of(dim)) != 0;
    if (is_shared || is_walked) return Neighbours{dim, around};
  }
  if (!form.summary || schedule.order.empty()) return std::nullopt;
  // What a whole team or block does once is a small part of its work.
  if (schedule.kind == Kind::matrices || (schedule.kind == Kind::teams && schedule.layout != Layout::strided))
    return std::nullopt;
  return Neighbours{static_cast<std::size_t>(schedule.order.back())};
}

void find_strides(const ScheduleSpace::Form& form, const LoopSchedule& schedule,
                  std::vector<Profile::Stride>& strides) {
  constexpr double cache_line = 64;
  const Nest& nest = form.nest;
  const Plan& plan = nest.setting.plan;
  std::vector<Value> accesses;
  // Accesses that move together, as those to the members of a struct do, fill one another's gaps.
  std::map<std::tuple<Value, Opcode, std::vector<double>>, double> companions;
  const auto companions_of = [&](const ir::Op& op) -> double& {
    return companions[{op.memory(), op.code, nest.motion(op.offset()).slopes}];
  };
  ir::walk(form.function, nest.loop().body(), [&](Value value, const ir::Op& op) {
    if (!ir::is_memory_access(op.code) || nest[op.memory()].code != Opcode::buffer ||
        nest[op.memory()].immediate >= plan.program.parameters.size())
      return;
    accesses.push_back(value);
    ++companions_of(op);
  });

  for (const Value access : accesses) {
    const ir::Op& op = nest[access];
    const Motion& motion = nest.motion(op.offset());
    const std::optional<Neighbours> along = neighbours_of(form, schedule, access);
    if (!along || (motion.scattered & bit_of(along->dim)) != 0) continue;
    const double step = std::abs(motion.slope(along->dim));
    if (step * size_of(ir::accessed_type(form.function, op)) < cache_line || step <= 2 * companions_of(op))
      continue;
    add_once(strides, {line_of(plan, op.site), plan.program.parameters[nest[op.memory()].immediate].name,
                       ir::writes_memory(op.code),
                       along->loop == ir::no_value ? std::nullopt
                                                   : std::optional(line_of(plan, nest[along->loop].site))});
  }
}

std::vector<std::string> sentences_of(const std::string& layout) {
  std::vector<std::string> sentences;
  std::istringstream text(layout);
  for (std::string line; std::getline(text >> std::ws, line);) sentences.push_back(line);
  return sentences;
}

/// A statement's line says more than that of a value, which may have been moved.
ir::SiteId first_site(const ir::Function& function) {
  for (const Value value : function.body.ops) {
    if (function[value].site != 0 && ir::is_statement(function[value].code)) return function[value].site;
  }
  return 0;
}

}  // namespace

void describe_variant(const Setting& setting, const Schedule& schedule, Profile& profile) {
  const std::list<ScheduleSpace> spaces =
      setting.target.is_interpreter() ? std::list<ScheduleSpace>() : spaces_of(setting);
  auto space = spaces.begin();
  std::size_t number = 0;
  for (const Stage& stage : setting.plan.stages) {
    find_checks(setting, stage, profile.checks);
    if (stage.tests_list) continue;
    const Value loop = parallel_loop_of(stage.function);
    const ir::SiteId site = loop != ir::no_value ? stage.function[loop].site : first_site(stage.function);
    Profile::Stage& described =
        profile.stages.emplace_back(Profile::Stage{line_of(setting.plan, site), loop != ir::no_value});
    // A loop that turns out to do nothing has no space.
    if (!described.is_loop || space == spaces.end() || space->form_of({}).nest.loop().site != site) continue;

    const LoopSchedule chosen = space->choose(for_loop(schedule, number++));
    const ScheduleSpace::Form& form = space->form_of(chosen);
    described.schedule = sentences_of(describe_layout(*space++, chosen));
    profile.uses_matrix_units |=
        chosen.kind == Kind::matrices || (setting.target.is_gpu() && ir::has_tiles(form.function));
    find_strides(form, chosen, profile.strides);
  }
}

}  // namespace sublet::detail
