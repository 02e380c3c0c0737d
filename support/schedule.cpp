#include "support/schedule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>
#include <numeric>
#include <sublet/error.hpp>

namespace sublet {
namespace {

/// All but `loops`.
std::string describe_steps(const Schedule& schedule) {
  std::vector<std::string> steps;
  if (!schedule.order.empty()) steps.push_back(fmt::format("order {}", fmt::join(schedule.order, " ")));
  if (!schedule.block.empty()) steps.push_back(fmt::format("block {}", fmt::join(schedule.block, "x")));
  if (!schedule.items.empty()) steps.push_back(fmt::format("items {}", fmt::join(schedule.items, "x")));
  if (schedule.team != 0) steps.push_back(fmt::format("team {}", schedule.team));
  if (schedule.parts != 0) steps.push_back(fmt::format("parts {}", schedule.parts));
  if (schedule.layout == Layout::strided) steps.emplace_back("strided");
  if (schedule.unroll != 0) steps.push_back(fmt::format("unroll {}", schedule.unroll));
  if (schedule.fusion == Fusion::separate) steps.emplace_back("loops separate");
  if (schedule.staging == Staging::shared) steps.emplace_back("staged");
  if (schedule.staging == Staging::tiles) steps.emplace_back("tiles");
  if (schedule.staging == Staging::matrices) steps.emplace_back("matrix units");
  if (schedule.compiler == Compiler::vendor) steps.emplace_back("vendor compiler");
  if (schedule.aliasing == Aliasing::unknown) steps.emplace_back("aliasing unknown");
  return fmt::to_string(fmt::join(steps, ", "));
}

bool is_permutation(const std::vector<int>& order) {
  std::vector<int> axes(order.size());
  std::iota(axes.begin(), axes.end(), 0);
  return std::ranges::is_permutation(order, axes);
}

/// Checks all but the `loops` of `schedule`, which is `whole` or one of its loops.
void validate_steps(const Schedule& schedule, const Schedule& whole) {
  using namespace detail;
  const auto refuse = [&](std::string_view fault, std::string_view remedy) {
    throw BuildError(fmt::format("BuildError in schedule \"{}\": {}\n{}", to_string(whole), fault, remedy));
  };
  const auto under_one = [](int entry) { return entry < 1; };

  if (std::ranges::any_of(schedule.block, under_one)) {
    refuse("a block's extent is under 1",
           "Give each axis at least 1, or leave `block` empty for the default.");
  }
  if (std::ranges::any_of(schedule.items, under_one)) {
    refuse("a count of items is under 1",
           "Give each axis at least 1, or leave `items` empty for the default.");
  }
  const int most_items = schedule.staging == Staging::tiles ? max_tile_items : max_items;
  std::int64_t items = 1;
  for (const int count : schedule.items) {
    items *= count;
    if (items > most_items) {
      refuse(fmt::format("a thread would take more than {} items", most_items),
             fmt::format("Keep the product of `items` at {} or less.", most_items));
    }
  }
  const int most_rounds = schedule.staging == Staging::matrices ? max_matrix_depth : max_unroll;
  if (schedule.unroll < 0 || schedule.unroll > most_rounds) {
    refuse("the unroll factor is out of range",
           fmt::format("Give `unroll` a value from 1 to {}, or 0 for the default.", most_rounds));
  }
  if (schedule.order.size() > max_ordered_axes) {
    refuse(fmt::format("the order names more than {} axes", max_ordered_axes),
           "Name fewer, or leave `order` empty for the default.");
  }
  if (!is_permutation(schedule.order)) {
    refuse("the order is no permutation of the axes",
           fmt::format("Name each number from 0 to {} once.", schedule.order.size() - 1));
  }
  if (schedule.team < 0 || schedule.team > max_team ||
      std::popcount(static_cast<unsigned>(schedule.team)) > 1) {
    refuse("the size of a team is not allowed",
           fmt::format("Give `team` a power of two up to {}, or 0 for the default.", max_team));
  }
  if (schedule.parts < 0 || schedule.parts > max_parts) {
    refuse("the number of parts is out of range",
           fmt::format("Give `parts` a value from 1 to {}, or 0 for the default.", max_parts));
  }
  if (&schedule != &whole && !schedule.loops.empty()) {
    refuse(
        "the schedule of one loop has `loops` of its own",
        "List all loops in the outermost `loops`. Inner loops follow the schedule of the loop around them.");
  }
}

}  // namespace

// The text is a key of the cache, so no two schedules share one. It also enters the keys of tuning records,
// so that of a schedule which has been released never changes.
std::string to_string(const Schedule& schedule) {
  std::string text = describe_steps(schedule);
  for (std::size_t k = 0; k < schedule.loops.size(); ++k)
    text += fmt::format("{}loop {}: {}", text.empty() ? "" : "; ", k + 1, to_string(schedule.loops[k]));
  return text.empty() ? "default" : text;
}

void detail::validate(const Schedule& schedule) {
  validate_steps(schedule, schedule);
  for (const Schedule& loop : schedule.loops) validate_steps(loop, schedule);
}

bool detail::fits_first_release(const Schedule& schedule) {
  return schedule.order.empty() && schedule.team == 0 && schedule.parts == 0 && schedule.loops.empty() &&
         schedule.staging < Staging::tiles;
}

}  // namespace sublet
