#include "jit/model/space.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>
#include <set>
#include <utility>

#include "ir/tiles.hpp"
#include "jit/model/forms.hpp"
#include "jit/model/matrix_schedules.hpp"
#include "jit/model/moves.hpp"
#include "jit/model/scan_flags.hpp"
#include "support/floating_environment.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using Kind = LoopSchedule::Kind;

/// A loop with at most this many rounds is unrolled whole, unless a schedule of the user's says otherwise.
constexpr std::int64_t short_loop = 16;
/// A step of the search must gain this much, so that plain schedules win ties.
constexpr double least_gain = 0.003;
/// Past these the search would take longer than the compiler, and the loop gets its plainest schedule.
constexpr std::size_t most_streams = 200, most_axes = 16;
/// Of the values that the blocks of all items leave for one another, for one reducer.
constexpr Wide most_partial_totals = 1 << 17;
constexpr std::int64_t most_stack_bytes = std::int64_t{192} * 1024,
                       most_exchange_bytes = std::int64_t{16} * 1024;

/// Matches a list to the last axes. Entries for axes that the loop lacks go to its first.
Extents fit_to_rank(const std::vector<int>& given, std::size_t rank) {
  Extents list(rank, 1);
  for (std::size_t k = 0; k < given.size(); ++k) {
    std::int64_t& entry = list[rank - 1 - std::min(k, rank - 1)];
    entry = std::min<std::int64_t>(entry * given[given.size() - 1 - k], INT32_MAX);
  }
  return list;
}

std::int64_t threads_in(const std::vector<int>& block) { return fit_to_rank(block, 1)[0]; }
std::int64_t round_up(std::int64_t number, std::int64_t unit) { return (number + unit - 1) / unit * unit; }

/// The shared memory through which teams that span subgroups pass their totals and their faults.
std::int64_t exchange_bytes(const LoopSchedule& schedule, const Summary& summary) {
  const std::int64_t width = summary.nest.setting.target.subgroup_width, subgroups = schedule.threads / width;
  std::int64_t bytes = 0;
  for (const auto& [loop, all] : summary.team->carried) {
    bytes += summary.has_reports ? 4 : 0;
    for (const Carried& carried : all) bytes += ir::has_index(carried.reduction) ? 16 : 8;
  }
  const std::int64_t for_long_rows = summary.team->ragged != ir::no_value ? subgroups : 0;
  const std::int64_t for_teams =
      schedule.layout == Layout::strided
          ? std::min(subgroups * (schedule.threads / schedule.team), schedule.threads)
      : schedule.team > width ? subgroups
                              : 0;
  return bytes * (for_teams + for_long_rows);
}

bool fit_team(LoopSchedule& schedule, const Schedule& given, const Summary& summary) {
  if (given.team != 0) schedule.team = given.team;
  if (given.parts != 0) schedule.parts = given.parts;
  if (given.unroll != 0) schedule.depth = given.unroll;
  if (!given.block.empty()) {
    schedule.threads =
        static_cast<std::int64_t>(std::bit_floor(static_cast<std::uint64_t>(threads_in(given.block))));
    schedule.layout = given.layout;
  }
  if (given.layout == Layout::strided) schedule.layout = Layout::strided;
  // Nobody knows how long the longest row is, and it is left to one block.
  if (given.block.empty() && summary.team->ragged != ir::no_value)
    schedule.threads = std::max<std::int64_t>(schedule.threads, 128);
  schedule.threads =
      std::max<std::int64_t>({schedule.threads, schedule.team, summary.nest.setting.target.subgroup_width});
  if (schedule.threads == schedule.team) schedule.layout = Layout::adjacent;
  schedule.unroll = 2;

  Wide totals = schedule.parts;
  for (const Count& axis : summary.axes) totals = std::min(totals * axis.range.high, 2 * most_partial_totals);
  if (!summary.team->meetings || totals > most_partial_totals) schedule.parts = 1;

  const TargetInfo& target = summary.nest.setting.target;
  if (exchange_bytes(schedule, summary) > most_exchange_bytes) schedule.layout = Layout::adjacent;
  // Unless blocks take one piece after another, a launch holds a team for each item, and AMD's has 2^32
  // threads.
  auto threads = static_cast<double>(schedule.team * schedule.parts);
  for (const Count& axis : summary.axes) threads *= static_cast<double>(axis.range.high);
  return exchange_bytes(schedule, summary) <= most_exchange_bytes &&
         (target.family != TargetInfo::Family::amd || !summary.nest.setting.known.narrow ||
          threads < 0x1p32 - 1024);
}

bool fit_tiles(LoopSchedule& schedule, const Schedule& given, const Summary& summary,
               const TileShape& tiles) {
  const TargetInfo& target = summary.nest.setting.target;
  const std::size_t rank = schedule.order.size();
  if (given.block.size() > 1) schedule.block = fit_to_rank(given.block, rank);
  if (!given.items.empty()) schedule.items = fit_to_rank(given.items, rank);
  if (given.unroll != 0) schedule.depth = given.unroll;
  for (Extents* list : {&schedule.block, &schedule.items}) std::fill(list->begin(), list->end() - 2, 1);
  schedule.unroll = schedule.depth;
  if (target.is_gpu()) {
    schedule.threads = volume(schedule.block);
    const auto room =
        static_cast<std::int64_t>(std::min(target.block_shared_bytes - 1024, static_shared_limit));
    return schedule.threads <= static_cast<std::int64_t>(limit::block_threads) &&
           schedule.threads % target.subgroup_width == 0 && tile_bytes(summary.nest, schedule, tiles) <= room;
  }
  schedule.unroll = 1;
  schedule.lanes = summary.lanes();
  schedule.block[rank - 2] = round_up(schedule.block[rank - 2], schedule.items[rank - 2]);
  schedule.block[rank - 1] = round_up(schedule.block[rank - 1], schedule.items[rank - 1] * schedule.lanes);
  return can_run_in_lockstep(summary.nest, schedule.order.back()) &&
         volume(schedule.block) <= most_stack_bytes &&
         tile_bytes(summary.nest, schedule, tiles) <= most_stack_bytes;
}

bool fit_items(LoopSchedule& schedule, const Schedule& given, const Summary& summary) {
  const TargetInfo& target = summary.nest.setting.target;
  const std::size_t rank = schedule.order.size();
  if (!given.items.empty()) schedule.items = fit_to_rank(given.items, rank);
  if (summary.nest.loop().is_marked(ir::mark::unchecked)) schedule.items.assign(rank, 1);
  if (!given.items.empty() || !given.block.empty() || given.layout == Layout::strided)
    schedule.layout = given.layout;
  if (given.unroll != 0) schedule.unroll = given.unroll;
  // A model's schedule names its order, and keeps short loops unrolled whatever its factor.
  if (given.unroll != 0 && given.order.empty()) schedule.whole_unroll = given.unroll;
  if (given.block.size() > 1) schedule.block = fit_to_rank(given.block, rank);

  if (!target.is_gpu()) {
    if (!can_run_in_lockstep(summary.nest, schedule.order.back())) schedule.layout = Layout::adjacent;
    schedule.lanes = schedule.layout == Layout::strided ? summary.lanes() : 1;
    if (given.block.size() == 1 || schedule.block.empty())
      schedule.block = cache_block(summary, schedule, given.block.empty() ? 0 : given.block[0]);
    return true;
  }
  schedule.stages_arrays = schedule.stages_arrays || given.staging == Staging::shared;
  if (schedule.items.back() == 1) schedule.layout = Layout::adjacent;
  if (given.block.size() == 1) {
    schedule.threads = given.block[0];
    schedule.block.clear();
  }
  if (rank == 1 && given.block.size() <= 1) schedule.block = {schedule.threads};
  if (!schedule.block.empty()) schedule.threads = threads_in({schedule.block.begin(), schedule.block.end()});
  return true;
}

/// A scan, a loop of groups and serial code each have one mapping to threads, with a number or two to set.
LoopSchedule fixed_schedule(const Nest& nest, const Schedule& given) {
  constexpr std::int64_t most_scan_items = 32;
  const bool gpu = nest.setting.target.is_gpu();
  LoopSchedule schedule{.unroll = given.unroll != 0 ? given.unroll
                                  : gpu             ? 4
                                                    : 1,
                        .whole_unroll = given.unroll != 0 ? given.unroll : short_loop};
  if (ir::has_tiles(nest.function)) schedule.stages = given.unroll;
  if (nest.root == ir::no_value || nest.loop().as<LoopKind>() != LoopKind::scan) return schedule;
  // A thread holds no sum for a flag, and so has room for more loads on their way.
  const std::int64_t usual_items = flag_of_scan(nest.function) != ir::no_value ? 16 : 8;
  schedule.items = {!gpu                  ? 1
                    : given.items.empty() ? usual_items
                                          : std::min(fit_to_rank(given.items, 1)[0], most_scan_items)};
  schedule.threads = !gpu ? 1 : given.block.empty() ? 256 : threads_in(given.block);
  return schedule;
}

std::vector<LoopSchedule> fixed_moves(const Nest& nest, const LoopSchedule& from) {
  std::vector<LoopSchedule> moves;
  if (nest.root == ir::no_value) return moves;
  if (nest.loop().as<LoopKind>() == LoopKind::groups) {
    const bool has_tiles = ir::has_tiles(nest.function);
    for (const std::int64_t factor : has_tiles ? Extents{2, 3, 4, 6} : Extents{8, 2, 16, 1, 4, 32}) {
      LoopSchedule& move = moves.emplace_back(from);
      move.unroll = move.whole_unroll = factor;
      move.stages = has_tiles ? factor : 0;
    }
  } else if (nest.setting.target.is_gpu()) {
    for (const std::int64_t items : {16, 4, 8, 32}) moves.emplace_back(from).items = {items};
    for (const std::int64_t threads : {128, 512, 256, 1024}) moves.emplace_back(from).threads = threads;
  }
  return moves;
}

}  // namespace

ScheduleSpace::Form::Form(const Setting& setting, ir::Function given)
    : function(std::move(given)), nest(setting, function) {
  if (nest.root != ir::no_value && nest.loop().as<LoopKind>() == LoopKind::items &&
      !setting.target.is_interpreter())
    summary.emplace(nest);
  if (summary && setting.target.is_gpu()) contractions = find_contractions(nest);
}

ScheduleSpace::ScheduleSpace(const Setting& setting, ir::Function stage) : setting_(setting) {
  const Form& written = forms_.emplace_back(setting, std::move(stage));
  if (!written.summary) return;
  while (forms_.back().summary->axes.size() < most_axes) {
    std::optional<ir::Function> lifted = lift_inner_loop(forms_.back().nest);
    if (!lifted) break;
    forms_.emplace_back(setting, std::move(*lifted));
  }
  if (std::optional<ir::Function> sunk = sink_axes(written.nest))
    forms_.emplace_back(setting, std::move(*sunk));
}

const ScheduleSpace::Form& ScheduleSpace::form_of(const LoopSchedule& schedule) const {
  const auto found = std::ranges::find_if(forms_, [&](const Form& form) {
    return form.summary && form.summary->axes.size() == schedule.order.size();
  });
  return found != forms_.end() ? *found : forms_.front();
}

const TileShape* ScheduleSpace::tiles_of(const LoopSchedule& schedule) const {
  if (schedule.kind != Kind::tiles) return nullptr;
  const Form& form = form_of(schedule);
  const std::array sides{static_cast<std::size_t>(schedule.order.end()[-2]),
                         static_cast<std::size_t>(schedule.order.back())};
  const auto [place, added] = form.tiles.try_emplace(sides);
  if (added) place->second = find_tile_shape(form.nest, sides);
  return place->second ? &*place->second : nullptr;
}

const Contraction* ScheduleSpace::contraction_of(const LoopSchedule& schedule) const {
  for (const Contraction& each : form_of(schedule).contractions) {
    if (std::ranges::equal(each.sides, std::span(schedule.order).last(2),
                           [](auto x, auto y) { return std::cmp_equal(x, y); }))
      return &each;
  }
  return nullptr;
}

Cost ScheduleSpace::cost_of(const LoopSchedule& schedule) const {
  const std::optional<Summary>& summary = form_of(schedule).summary;
  if (schedule.kind == Kind::matrices)
    return cost_of_matrices(summary->nest, *contraction_of(schedule), schedule, output_axis(*summary));
  if (!summary || summary->streams.size() > most_streams) return {};
  return (setting_.target.is_gpu() ? cost_on_gpu : cost_on_cpu)(*summary, schedule, tiles_of(schedule));
}

bool ScheduleSpace::fit(LoopSchedule& schedule, const Schedule& given) const {
  const std::optional<Summary>& summary = form_of(schedule).summary;
  if (!summary) return true;
  schedule.whole_unroll = short_loop;
  switch (schedule.kind) {
    case Kind::teams: return fit_team(schedule, given, *summary);
    case Kind::tiles:
      return tiles_of(schedule) != nullptr && fit_tiles(schedule, given, *summary, *tiles_of(schedule));
    case Kind::matrices: return fit_matrices(schedule, given, summary->nest, *contraction_of(schedule));
    case Kind::items: break;
  }
  return fit_items(schedule, given, *summary);
}

std::vector<LoopSchedule> ScheduleSpace::matrix_seeds(const Schedule& given) const {
  // The matrix units round otherwise, so a schedule that lays the loop out gets them only by asking.
  const bool is_free = given.block.empty() && given.items.empty() && given.staging == Staging::none &&
                       given.team == 0 && given.order.empty();
  const Extents order(given.order.begin(), given.order.end());
  std::vector<LoopSchedule> points;
  for (const Form& form : forms_) {
    for (const Contraction& contraction : form.contractions) {
      if (contraction.unit == nullptr || (!is_free && given.staging != Staging::matrices)) continue;
      for (LoopSchedule& point : matrix_schedules(form.nest, contraction)) {
        if ((order.size() != point.order.size() || order == point.order) && fit(point, given))
          points.push_back(std::move(point));
      }
    }
  }
  return points;
}

std::vector<LoopSchedule> ScheduleSpace::seeds(const Schedule& given) const {
  std::vector<LoopSchedule> on_units = matrix_seeds(given);
  const auto suffices = [&](const LoopSchedule& point) {
    return given.staging == Staging::matrices || fills_a_tile(form_of(point).nest, *contraction_of(point));
  };
  if (std::ranges::any_of(on_units, suffices)) return on_units;

  const LoopSchedule asked{.order = {given.order.begin(), given.order.end()}};
  const bool has_order = form_of(asked).summary->axes.size() == given.order.size();
  const bool is_laid_out = !given.block.empty() || !given.items.empty();
  std::vector<LoopSchedule> points;
  for (const Form& form : forms_) {
    if ((has_order || is_laid_out) && &form != &form_of(asked)) continue;
    std::vector<Extents> orders =
        has_order ? std::vector<Extents>{asked.order} : likely_orders(*form.summary);
    if (is_laid_out) orders.resize(1);
    for (const Extents& order : orders)
      std::ranges::move(starting_points(*form.summary, order), std::back_inserter(points));
  }
  std::erase_if(points, [&](LoopSchedule& point) { return !fit(point, given); });

  // A kind that was asked for is taken if the loop allows it.
  const auto keep_only = [&](Kind kind) {
    if (std::ranges::count(points, kind, &LoopSchedule::kind) == 0) return false;
    std::erase_if(points, [&](const LoopSchedule& point) { return point.kind != kind; });
    return true;
  };
  if ((given.team > 1 || given.parts > 1) && keep_only(Kind::teams)) return points;
  if (given.staging == Staging::tiles && keep_only(Kind::tiles)) return points;
  if (is_laid_out || given.team == 1 || given.staging == Staging::shared) keep_only(Kind::items);
  std::ranges::move(on_units, std::back_inserter(points));
  return points;
}

std::vector<LoopSchedule> ScheduleSpace::moves(const LoopSchedule& schedule) const {
  const Form& form = form_of(schedule);
  // These are few enough to be seeds, all of them.
  if (schedule.kind == Kind::matrices) return {};
  return form.summary ? moves_from(*form.summary, schedule) : fixed_moves(form.nest, schedule);
}

std::vector<ScheduleSpace::Ranked> ScheduleSpace::rank(const Schedule& given) const {
  const DefaultFloatingEnvironment environment;
  // Its fields would mean something else to any other layout.
  if (given.staging == Staging::matrices && matrix_seeds(given).empty()) return rank({});
  if (!forms_.front().summary) return {{fixed_schedule(forms_.front().nest, given)}};
  std::map<LoopSchedule, double> met;
  const auto cycles_of = [&](const LoopSchedule& schedule) {
    const auto [place, added] = met.try_emplace(schedule);
    return added ? place->second = cost_of(schedule).total() : place->second;
  };

  // The earlier of two equals wins, so a product with a column-major result is tiled as its transpose is.
  std::vector<LoopSchedule> starts = seeds(given);
  std::ranges::stable_partition(starts, [&](const LoopSchedule& seed) {
    const std::int64_t axis = output_axis(*form_of(seed).summary);
    return (seed.kind == Kind::tiles || seed.kind == Kind::matrices) && seed.order.back() == axis &&
           axis != std::ssize(seed.order) - 1;
  });

  // From each seed, the best step is taken until none gains.
  std::optional<Ranked> best;
  for (LoopSchedule& seed : starts) {
    Ranked here{seed, cycles_of(seed)};
    for (bool moved = here.cycles > 0; moved;) {
      Ranked next = here;
      for (LoopSchedule& move : moves(here.schedule)) {
        if (fit(move, given) && cycles_of(move) < next.cycles) next = {move, cycles_of(move)};
      }
      moved = here.cycles - next.cycles > least_gain * std::abs(here.cycles);
      if (moved) here = std::move(next);
    }
    if (!best || here.cycles < best->cycles * (1 - least_gain)) best = std::move(here);
  }

  std::vector<Ranked> ranking{*best};
  met.erase(best->schedule);
  for (const auto& [schedule, cycles] : met) ranking.push_back({schedule, cycles});
  std::stable_sort(ranking.begin() + 1, ranking.end(),
                   [](const Ranked& a, const Ranked& b) { return a.cycles < b.cycles; });
  return ranking;
}

std::vector<ScheduleSpace::Ranked> ScheduleSpace::neighbours(const LoopSchedule& schedule) const {
  std::vector<LoopSchedule> near = moves(schedule);
  // The model knows nothing of what copying small arrays gains, nor of the CPU's own caches.
  if (form_of(schedule).summary && schedule.kind == Kind::items) {
    const Form& form = form_of(schedule);
    const bool has_small_array = std::ranges::any_of(form.summary->streams, [&](const Summary::Stream& each) {
      return each.buffer_bytes <= static_shared_limit && !form.nest.is_written(each.memory);
    });
    if (setting_.target.is_gpu() && has_small_array)
      near.emplace_back(schedule).stages_arrays = !schedule.stages_arrays;
    for (const std::int64_t extent : {schedule.block.empty() ? 0 : schedule.block[0] / 4,
                                      schedule.block.empty() ? 0 : schedule.block[0] * 4}) {
      if (!setting_.target.is_gpu() && extent >= 1 && extent <= 1 << 20)
        near.emplace_back(schedule).block[0] = extent;
    }
  }
  std::set<LoopSchedule> seen{schedule};
  std::vector<Ranked> ranking;
  for (LoopSchedule& each : near) {
    if (fit(each, {}) && seen.insert(each).second) ranking.push_back({each, cost_of(each).total()});
  }
  std::ranges::stable_sort(ranking, {}, &Ranked::cycles);
  return ranking;
}

Schedule ScheduleSpace::as_given(const LoopSchedule& schedule) const {
  const auto ints = [](const Extents& list) { return std::vector<int>(list.begin(), list.end()); };
  const Form& form = form_of(schedule);
  const bool gpu = setting_.target.is_gpu();
  if (!form.summary && schedule.items.empty()) {
    return {.unroll = schedule.unroll == schedule.whole_unroll ? static_cast<int>(schedule.unroll) : 0};
  }
  Schedule given{.block = ints(schedule.block.empty() && gpu ? Extents{schedule.threads} : schedule.block),
                 .items = ints(schedule.items),
                 .layout = schedule.layout,
                 .staging = schedule.stages_arrays ? Staging::shared : Staging::none};
  if (!form.summary) return given;

  if (schedule.kind == Kind::matrices) {
    return {.block = ints({schedule.block.end() - 2, schedule.block.end()}),
            .unroll = static_cast<int>(schedule.depth),
            .staging = Staging::matrices,
            .order = ints(schedule.order),
            .parts = static_cast<int>(schedule.parts)};
  }
  const bool has_loops = form.summary->levels.size() > 1;
  if (has_loops)
    given.unroll = static_cast<int>(schedule.kind == Kind::items ? schedule.unroll : schedule.depth);
  if (has_loops || &form != &forms_.front() || !std::ranges::is_sorted(schedule.order))
    given.order = ints(schedule.order);
  if (schedule.kind == Kind::tiles) given.staging = Staging::tiles;
  if (schedule.kind == Kind::teams) {
    given.items.clear();
    given.team = static_cast<int>(schedule.team);
    given.parts = static_cast<int>(schedule.parts);
  }
  return given;
}

}  // namespace sublet::detail
