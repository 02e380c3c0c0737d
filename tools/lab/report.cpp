#include "lab/report.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <set>

#include "text.hpp"

namespace sublet::tools {
namespace {

void print_row(std::string_view label, std::string_view text) { fmt::print("  {:<11}{}\n", label, text); }

std::string change_in_speed(const detail::Profile& now, const detail::Profile& earlier) {
  // Samples from one moment understate how much a machine drifts between saves.
  const double noise = std::max(0.03, 2 * (now.noise + earlier.noise));
  const double gain = earlier.time / now.time;
  const std::string change = gain > 1 + noise ? styled(Style::good, fmt::format("{:.2f}x faster", gain))
                             : 1 / gain > 1 + noise
                                 ? styled(Style::bad, fmt::format("{:.2f}x slower", 1 / gain))
                                 : "unchanged, within noise";
  return fmt::format("{} (was {})", change, in_words(earlier.time));
}

/// The N of each "name:N" in a message.
std::set<std::size_t> lines_named(std::string_view message, const std::string& name) {
  const std::string prefix = name + ":";
  std::set<std::size_t> lines;
  for (std::size_t at = message.find(prefix); at != std::string_view::npos;
       at = message.find(prefix, at + 1)) {
    const std::string_view rest = message.substr(at + prefix.size());
    std::size_t line = 0;
    if (std::from_chars(rest.data(), rest.data() + rest.size(), line).ec == std::errc()) lines.insert(line);
  }
  return lines;
}

}  // namespace

void print_profile(std::string_view kernel, const detail::Profile& profile, std::optional<double> bandwidth,
                   const detail::Profile* earlier) {
  const double rate =
      profile.time.count() > 0 ? static_cast<double>(profile.bytes) / profile.time.count() : 0;
  const std::string share =
      bandwidth ? fmt::format(", {:.0f}% of the bandwidth", 100 * rate / *bandwidth) : "";
  fmt::print("{}  {}, {:.1f} GB/s{}\n", styled(Style::strong, kernel),
             styled(Style::strong, in_words(profile.time)), rate / 1e9, share);

  if (profile.schedule != Schedule{}) print_row("schedule", to_string(profile.schedule));
  if (const auto& used = profile.resources) {
    const std::string spills =
        used->local_bytes == 0
            ? "no spills"
            : styled(Style::bad, fmt::format("{} bytes of spills or local arrays", used->local_bytes));
    print_row("registers", fmt::format("{}, {}", used->registers, spills));
  }
  print_row("checks", (profile.checks.empty() ? "none" : std::to_string(profile.checks.size())) +
                          " left in the kernel");
  for (const std::string& check : profile.checks) print_row("", check);
  if (earlier != nullptr) print_row("speed", change_in_speed(profile, *earlier));
}

void print_output(std::string_view parameter, std::size_t size,
                  const std::optional<Elements::Difference>& difference) {
  std::string change = "is unchanged";
  if (!difference) {
    change = "has a new type or size";
  } else if (difference->count != 0) {
    change = fmt::format("changed in {} of {}", difference->count, counted(size, "element"));
    if (difference->largest) change += fmt::format(", by at most {:.3g}", *difference->largest);
    change = styled(Style::strong, change);
  }
  print_row("output", fmt::format("{} {}", parameter, change));
}

void print_error(std::string_view message, const std::filesystem::path& source) {
  std::fflush(stdout);
  fmt::print(stderr, "{}\n", message);

  const std::set<std::size_t> named = lines_named(message, source.filename());
  std::ifstream file(source, std::ios::binary);
  std::string line;
  for (std::size_t number = 1; std::getline(file, line); ++number) {
    if (!named.contains(number)) continue;
    constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
    if (line.starts_with(byte_order_mark)) line.erase(0, byte_order_mark.size());
    if (line.ends_with('\r')) line.pop_back();
    fmt::print(stderr, "{:>5} | {}\n", number, line);
  }
}

}  // namespace sublet::tools
