#include "rajaperf/reference.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <sstream>
#include <stdexcept>
#include <string>

namespace sublet::bench {
namespace {

constexpr const char* reference_csv =
#include "reference_csv.inc"
    ;

}  // namespace

bool Reference::matches(long double other_checksum) const {
  constexpr double printing_error = 1e-14;  // the suite prints 15 digits
  return std::abs(other_checksum - checksum) <= (tolerance + printing_error) * checksum;
}

std::string_view size_name(Dataset size) {
  switch (size) {
    case Dataset::standard: return "default";
    case Dataset::large: return "large";
    case Dataset::random: break;
  }
  return "random";
}

Reference find_reference(std::string_view benchmark, Dataset size) {
  const std::string key = fmt::format("{},{},", benchmark, size_name(size));
  std::istringstream lines(reference_csv);
  for (std::string line; std::getline(lines, line);) {
    if (!line.starts_with(key)) continue;
    std::ranges::replace(line, ',', ' ');
    std::istringstream fields(line.substr(key.size()));
    Reference r;
    if (fields >> r.repetitions >> r.microseconds >> r.checksum >> r.tolerance >> r.bytes >> r.flops)
      return r;
  }
  throw std::out_of_range(fmt::format("reference.csv has no {} figures for {}", size_name(size), benchmark));
}

}  // namespace sublet::bench
