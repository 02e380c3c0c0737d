#include "text.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <cstdlib>
#include <initializer_list>

namespace sublet::tools {
namespace {

/// Three significant digits, in the first unit that keeps the number under 1000.
std::string scaled(double value, double step, std::initializer_list<std::string_view> units) {
  const std::string_view* unit = units.begin();
  for (; value >= 999.5 && unit + 1 != units.end(); ++unit) value /= step;
  const int decimals = value < 9.995 ? 2 : value < 99.95 ? 1 : 0;
  return fmt::format("{:.{}f} {}", value, decimals, *unit);
}

}  // namespace

std::string in_words(Seconds time) { return scaled(time.count() * 1e6, 1000, {"us", "ms", "s"}); }

std::string size_in_words(std::uintmax_t bytes) {
  if (bytes < 1024) return fmt::format("{} B", bytes);
  return scaled(static_cast<double>(bytes) / 1024, 1024, {"KiB", "MiB", "GiB"});
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

std::string styled(Style style, std::string_view text) {
  static const bool wanted = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  constexpr int codes[] = {1, 2, 32, 31};
  return wanted ? fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<int>(style)], text) : std::string(text);
}

}  // namespace sublet::tools
