// Tuning records as JSON text. docs/tuning.md describes the format.
#pragma once

#include <span>
#include <string_view>

#include "engine/tune/records.hpp"

namespace sublet::detail::tune {

std::string format_records(std::span<const Record> records);

/// Throws an `Error` whose message completes "the file ...".
std::vector<Record> parse_records(std::string_view text);

}  // namespace sublet::detail::tune
