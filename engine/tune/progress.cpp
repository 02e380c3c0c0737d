#include "engine/tune/progress.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

namespace sublet::detail::tune {
namespace {

constexpr const char* erase_line = "\r\x1b[K";

}  // namespace

// The title is cut so that the line does not wrap, which would defeat erasing it.
ProgressBar::ProgressBar(std::string_view title)
    : title_(title.substr(0, 24)), visible_(isatty(STDERR_FILENO) != 0) {
  std::ranges::replace_if(title_, [](char c) { return c < ' ' || c > '~'; }, '?');
}

ProgressBar::~ProgressBar() {
  if (visible_) std::fputs(erase_line, stderr);
}

void ProgressBar::show(double fraction, std::size_t trials, double speedup) const {
  if (!visible_) return;
  constexpr std::size_t width = 20;
  const std::string done(fraction < 1 ? static_cast<std::size_t>(std::max(fraction, 0.0) * width) : width,
                         '#');
  const std::string line = fmt::format("{}tuning {} [{:<{}}] {} trials, {:.2f}x", erase_line, title_, done,
                                       width, trials, speedup);
  std::fputs(line.c_str(), stderr);
}

}  // namespace sublet::detail::tune
