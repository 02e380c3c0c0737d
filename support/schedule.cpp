#include "support/schedule.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <sublet/error.hpp>

namespace sublet {

std::string to_string(const Schedule& schedule) {
  std::vector<std::string> parts;
  if (!schedule.block.empty()) parts.push_back(fmt::format("block {}", fmt::join(schedule.block, "x")));
  if (!schedule.items.empty()) parts.push_back(fmt::format("items {}", fmt::join(schedule.items, "x")));
  if (schedule.layout == Layout::strided) parts.emplace_back("strided");
  if (schedule.unroll != 0) parts.push_back(fmt::format("unroll {}", schedule.unroll));
  if (schedule.fusion == Fusion::separate) parts.emplace_back("loops separate");
  if (schedule.staging == Staging::shared) parts.emplace_back("staged");
  if (schedule.compiler == Compiler::vendor) parts.emplace_back("vendor compiler");
  if (schedule.aliasing == Aliasing::unknown) parts.emplace_back("aliasing unknown");
  return parts.empty() ? "default" : fmt::to_string(fmt::join(parts, ", "));
}

void detail::validate(const Schedule& schedule) {
  const auto refuse = [&](std::string_view fault, std::string_view remedy) {
    throw BuildError(
        fmt::format("BuildError in schedule \"{}\": {}\n{}", to_string(schedule), fault, remedy));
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
  std::int64_t items = 1;
  for (const int count : schedule.items) {
    items *= count;
    if (items > max_items) {
      refuse(fmt::format("a thread would take more than {} items", max_items),
             fmt::format("Keep the product of `items` at {} or less.", max_items));
    }
  }
  if (schedule.unroll < 0 || schedule.unroll > max_unroll) {
    refuse("the unroll factor is out of range",
           fmt::format("Give `unroll` a value from 1 to {}, or 0 for the default.", max_unroll));
  }
}

}  // namespace sublet
