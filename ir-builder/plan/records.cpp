#include "plan/records.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include "plan/output.hpp"
#include "plan/parts.hpp"
#include "support/floating_environment.hpp"

namespace sublet::detail {
namespace {

const Plan::Parts& parts_at(std::uint64_t address) { return std::bit_cast<const Plan*>(address)->parts(); }

}  // namespace

std::string describe(const Plan::Parts& parts, std::size_t fault, std::int64_t index, std::int64_t extent) {
  const auto& [site, subject, is_limit] = parts.faults[fault];
  const Site& where = parts.program.sites[site];
  const std::string start = heading("BoundsError", parts.program);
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
  return describe(parts_at(record.plan), record.fault - 1, record.index, record.extent);
}

std::string format_values(const Site& site, std::span<const ir::Bits> values) {
  const DefaultFloatingEnvironment environment;
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Type type = site.types[k];
    if (type == Type::boolean) {
      arguments.push_back(values[k] != 0);
    } else if (type == Type::f64) {
      arguments.push_back(ir::to_double(type, values[k]));
    } else if (ir::is_floating(type)) {
      arguments.push_back(static_cast<float>(ir::to_double(type, values[k])));
    } else if (ir::is_signed(type)) {
      arguments.push_back(static_cast<std::int64_t>(values[k]));
    } else {
      arguments.push_back(values[k]);
    }
  }
  return fmt::vformat(site.text, arguments);
}

std::string format_output(std::span<const std::uint64_t> words) {
  std::string text;
  // A print that did not fit leaves a 0 in place of its plan.
  while (words.size() >= 2 && words[0] != 0) {
    const Plan::Parts& parts = parts_at(words[0]);
    const Site& site = parts.program.sites[parts.prints[words[1]]];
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
