#include "executable/mailbox.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>

#include "executable/launch_plan.hpp"

namespace sublet::detail {
namespace {

const LaunchPlan& plan_at(std::uint64_t address) { return *std::bit_cast<const LaunchPlan*>(address); }

}  // namespace

std::string describe(const LaunchPlan& plan, std::size_t fault, std::int64_t index, std::int64_t extent) {
  const auto& [site, subject, kind] = plan.faults[fault];
  const Site& where = plan.sites[site];
  const std::string start =
      heading(plan.faults[fault].is_race() ? "BorrowError" : "BoundsError", plan.signature);
  switch (kind) {
    using enum Fault::Kind;
    case plain: break;
    case item_limit:
      return fmt::format(
          "{}a parallel loop spans more than the limit of 2^40 indices\n  {}\n"
          "Check its extents, or let each item run a serial loop.",
          start, place_of(where));
    case duplicate:
      return fmt::format(
          "{}{}, which holds the duplicate {} at position {}\nRemove the duplicates, or use atomic_add.",
          start, subject, index, extent);
    case descent:
      return fmt::format("{}{}, which falls to {} at position {}\nGive offsets that ascend.", start, subject,
                         index, extent);
    case stray:
      return fmt::format(
          "{}index {} is out of range for {}, whose extent is {}\n  {}  an index list holds it\n"
          "Nothing was written through the list. Keep its entries in range.",
          start, index, subject, extent, place_of(where));
    case ticket:
      return fmt::format(
          "{}{} counts tickets, which could repeat: adding {} lowers it, or leaves it negative\n  {}\n"
          "Start it at 0 or more, add nothing negative, and make it an int64 if it must count further.",
          start, subject, index, place_of(where));
    case short_scan:
      return fmt::format(
          "{}a loop needs {} entries of {} to place its writes, and there are {}\n  {}\n"
          "Give the scan's input and output an element for each item.",
          start, index, subject, extent, place_of(where));
    case long_scan:
      return fmt::format(
          "{}{} places a loop's writes, and has {} terms, but its type counts only to {}\n  {}\n"
          "Scan into a wider type.",
          start, subject, index, extent, place_of(where));
    case bad_scan:
      return fmt::format(
          "{}{}, which falls to {}\nScan terms that are not negative, into a type that holds their sum.",
          start, subject, index);
  }
  if (subject.empty()) return fmt::format("{}{}\n  {}", start, where.text, place_of(where));
  return fmt::format(
      "{}index {} is out of range for {}, whose extent is {}\n  {}\n"
      "Check the loop's range and the arguments' sizes, or guard the access with when or get_or.",
      start, index, subject, extent, place_of(where));
}

std::exception_ptr error_of(const FaultRecord& record) {
  const LaunchPlan& plan = plan_at(record.plan);
  const std::string message = describe(plan, record.fault - 1, record.index, record.extent);
  return plan.faults[record.fault - 1].is_race() ? std::make_exception_ptr(BorrowError(message))
                                                 : std::make_exception_ptr(BoundsError(message));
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
