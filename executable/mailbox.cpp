#include "executable/mailbox.hpp"

#include <fmt/format.h>

#include "executable/launch_plan.hpp"

namespace sublet::detail {
namespace {

const LaunchPlan& plan_at(std::uint64_t address) { return *std::bit_cast<const LaunchPlan*>(address); }

}  // namespace

std::string describe(const LaunchPlan& plan, std::size_t fault, std::int64_t index, std::int64_t extent) {
  const auto& [site, subject, is_limit] = plan.faults[fault];
  const Site& where = plan.sites[site];
  const std::string start = heading("BoundsError", plan.signature);
  if (is_limit) {
    return fmt::format(
        "{}a parallel loop spans more than the limit of 2^40 indices\n  {}\n"
        "Check its extents, or let each item run a serial loop.",
        start, place_of(where));
  }
  if (subject.empty()) return fmt::format("{}{}\n  {}", start, where.text, place_of(where));
  return fmt::format(
      "{}index {} is out of range for {}, whose extent is {}\n  {}\n"
      "Check the loop's range and the arguments' sizes, or guard the access with when or get_or.",
      start, index, subject, extent, place_of(where));
}

std::string describe(const FaultRecord& record) {
  return describe(plan_at(record.plan), record.fault - 1, record.index, record.extent);
}

std::string format_output(std::span<const std::uint64_t> words) {
  std::string text;
  // A print that did not fit leaves a 0 in place of its plan.
  while (words.size() >= 2 && words[0] != 0) {
    const LaunchPlan& plan = plan_at(words[0]);
    const Site& site = plan.sites[plan.prints[words[1]]];
    try {
      text += format_values(site, words.subspan(2, site.types.size()));
    } catch (const fmt::format_error& error) {
      text +=
          fmt::format("<{}: {}>\n", place_of(site), error.what());  // A width given by a value can be bad.
    }
    words = words.subspan(2 + site.types.size());
  }
  return text;
}

}  // namespace sublet::detail
