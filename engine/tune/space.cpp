#include "engine/tune/space.hpp"

#include <algorithm>
#include <numeric>

namespace sublet::detail::tune {
namespace {

/// A schedule that the model takes for this many times slower than its best is not worth compiling.
constexpr double hopeless_estimate = 3;
/// The model errs in the same way on schedules that are alike. So each that comes earlier makes one look this
/// much slower, and a short search sees some of every kind.
constexpr double likeness_penalty = 0.04;

/// Keeps the plausible ones, in the order in which to try them.
std::vector<ScheduleSpace::Ranked> varied(std::vector<ScheduleSpace::Ranked> ranking, double best) {
  std::erase_if(ranking, [&](const auto& each) { return each.cycles > hopeless_estimate * best; });
  std::map<std::tuple<LoopSchedule::Kind, Extents, Extents, std::int64_t, Layout>, double> earlier;
  for (auto& [schedule, cycles] : ranking) {
    const double alike =
        earlier[{schedule.kind, schedule.order, schedule.items, schedule.team, schedule.layout}]++;
    cycles *= 1 + likeness_penalty * alike;
  }
  std::ranges::stable_sort(ranking, {}, &ScheduleSpace::Ranked::cycles);
  return ranking;
}

}  // namespace

std::int64_t volume(const std::vector<int>& extents) {
  constexpr std::int64_t huge = std::int64_t{1} << 31;
  return std::accumulate(
      extents.begin(), extents.end(), std::int64_t{1},
      [&](std::int64_t product, int extent) { return std::clamp(product * extent, -huge, huge); });
}

bool is_order_dependent(const Plan& plan) {
  return std::ranges::any_of(plan.stages, [](const Stage& stage) {
    if (stage.tests_list) return false;
    const auto is_atomic = [&](ir::Value value) { return stage.function[value].code == Opcode::atomic; };
    return std::ranges::any_of(stage.function.ops, [&](const ir::Op& op) {
      const bool overwrites = op.code == Opcode::atomic && op.as<AtomicOp>() >= AtomicOp::exchange;
      return overwrites || std::ranges::any_of(op.operands, is_atomic);
    });
  });
}

SearchSpace::SearchSpace(const Inspection& inspection, const TargetInfo& target)
    : setting_{*inspection.plan, target, inspection.specialization}, spaces_(spaces_of(setting_)) {
  for (const ScheduleSpace& space : spaces_) loops_.push_back({&space, space.rank({})});
}

const LoopSchedule& SearchSpace::choice(std::size_t loop, const Schedule& schedule) const {
  const Schedule& given = for_loop(schedule, loop);
  const auto [place, added] = loops_[loop].chosen.try_emplace(to_string(given));
  if (added) place->second = loops_[loop].space->choose(given);
  return place->second;
}

Schedule SearchSpace::with_loop(Schedule schedule, std::size_t loop, const Schedule& fields) const {
  Schedule result = loops_.size() == 1 ? fields : Schedule{.loops = std::move(schedule.loops)};
  result.compiler = schedule.compiler;
  if (loops_.size() > 1) {
    result.loops.resize(std::max(result.loops.size(), loop + 1));
    result.loops[loop] = fields;
  }
  return result;
}

Schedules SearchSpace::merged(const Schedule& base, const std::vector<Ranking>& rankings) const {
  double longest = 0;
  for (const Loop& loop : loops_) longest = std::max(longest, loop.ranking.front().cycles);
  std::multimap<double, Schedule> by_turn;
  for (std::size_t loop = 0; loop < loops_.size(); ++loop) {
    // The model has no estimate for a scan or for groups.
    const double cycles = loops_[loop].ranking.front().cycles, share = cycles > 0 ? cycles / longest : 1;
    double turn = 0;
    for (const auto& each : rankings[loop])
      by_turn.emplace(++turn / share, with_loop(base, loop, loops_[loop].space->as_given(each.schedule)));
  }
  Schedules result;
  for (auto& [turn, schedule] : by_turn) result.push_back(std::move(schedule));
  return result;
}

Schedules SearchSpace::seeds() const {
  std::vector<Ranking> rankings;
  for (const Loop& loop : loops_) {
    const auto& [best, cycles] = loop.ranking.front();
    rankings.push_back(varied(loop.ranking.size() > 1 ? loop.ranking : loop.space->neighbours(best), cycles));
  }
  Schedules result = merged({}, rankings);
  if (setting_.plan.can_fuse)
    result.insert(result.begin() + std::min<std::ptrdiff_t>(std::ssize(result), 4),
                  {.fusion = Fusion::separate});
  return result;
}

Schedules SearchSpace::neighbours(const Schedule& schedule) const {
  if (schedule.fusion == Fusion::separate) return {};  // It has other loops.
  std::vector<Ranking> rankings;
  for (std::size_t loop = 0; loop < loops_.size(); ++loop) {
    const LoopSchedule& here = choice(loop, schedule);
    rankings.push_back(
        varied(loops_[loop].space->neighbours(here), loops_[loop].space->cost_of(here).total()));
  }
  return merged(schedule, rankings);
}

Schedule SearchSpace::combined(const Schedules& winners) const {
  Schedule result;
  for (const Schedule& winner : winners) {
    for (std::size_t loop = 0; loop < winner.loops.size(); ++loop) {
      if (winner.loops[loop] != Schedule{} &&
          (loop >= result.loops.size() || result.loops[loop] == Schedule{}))
        result = with_loop(std::move(result), loop, winner.loops[loop]);
    }
  }
  return result;
}

Schedule SearchSpace::resolved(const Schedule& schedule) const {
  if (schedule.fusion == Fusion::separate) return schedule;
  Schedule result{.compiler = schedule.compiler, .aliasing = schedule.aliasing};
  for (std::size_t loop = 0; loop < loops_.size(); ++loop)
    result.loops.push_back(loops_[loop].space->as_given(choice(loop, schedule)));
  return result;
}

double SearchSpace::replication(const Schedule& schedule) const {
  double total = 0;
  for (std::size_t loop = 0; loop < loops_.size(); ++loop) {
    const LoopSchedule& chosen = choice(loop, schedule);
    const std::int64_t rounds = !loops_[loop].space->form_of(chosen).function.has(Opcode::loop) ? 1
                                : chosen.kind == LoopSchedule::Kind::items ? chosen.unroll
                                                                           : chosen.depth;
    total += static_cast<double>(detail::volume(chosen.items) * rounds);
  }
  return loops_.empty() ? 1 : total / static_cast<double>(loops_.size());
}

}  // namespace sublet::detail::tune
