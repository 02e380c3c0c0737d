#include "text.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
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

std::string metric(double amount, std::string_view unit) {
  if (amount < 999.5) return fmt::format("{:.0f} {}", amount, unit);
  return scaled(amount / 1000, 1000, {"k", "M", "G", "T", "P"}) + std::string(unit);
}

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  if (count == 1) return fmt::format("1 {}", one);
  return many.empty() ? fmt::format("{} {}s", count, one) : fmt::format("{} {}", count, many);
}

bool wants_colour() {
  static const bool wanted = isatty(STDOUT_FILENO) != 0 && std::getenv("NO_COLOR") == nullptr;
  return wanted;
}

std::string styled(Style style, std::string_view text) {
  constexpr int codes[] = {1, 2, 32, 31};
  return wants_colour() ? fmt::format("\x1b[{}m{}\x1b[0m", codes[static_cast<int>(style)], text)
                        : std::string(text);
}

std::string unstyled(std::string_view text) {
  std::string plain;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text.substr(at).starts_with("\x1b[")) {
      at = std::min(text.find_first_not_of("0123456789;", at + 2), text.size());
    } else if (text[at] != '\r') {
      plain += text[at];
    } else if (!text.substr(at).starts_with("\r\n")) {
      plain.erase(plain.rfind('\n') + 1);
    }
  }
  return plain;
}

}  // namespace sublet::tools
