#include "test_file.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <span>
#include <sstream>
#include <stdexcept>

namespace test {
namespace {

/// In the order of `Expectation`.
constexpr std::array<std::string_view, 4> headings{"expect:", "expect unchanged",
                                                   "expect error:", "expect lines:"};

Lines read_lines(std::istream&& stream) {
  Lines lines;
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string marked(std::string_view mark, std::span<const std::string> lines) {
  std::string text;
  for (const std::string& line : lines) text += fmt::format("{}{}\n", mark, line);
  return text;
}

bool holds(std::string_view line, std::string_view pattern) {
  pattern.remove_prefix(std::min(pattern.find_first_not_of(' '), pattern.size()));
  for (;;) {
    const std::string_view piece = pattern.substr(0, pattern.find("..."));
    const std::size_t found = line.find(piece);
    if (found == std::string_view::npos) return false;
    if (piece.size() == pattern.size()) return true;
    line.remove_prefix(found + piece.size());
    pattern.remove_prefix(piece.size() + 3);
  }
}

}  // namespace

Lines lines_of(const std::string& text) { return read_lines(std::istringstream(text)); }

TestFile::TestFile(const std::filesystem::path& path) : lines(read_lines(std::ifstream(path))) {
  const auto require = [&](bool condition, std::size_t line, std::string_view problem) {
    if (!condition) throw std::runtime_error(fmt::format("{}:{}: {}", path.string(), line, problem));
  };
  const auto in_paragraph = [&](std::size_t at) { return at < lines.size() && !lines[at].empty(); };

  for (std::size_t at = 0; at < lines.size(); ++at) {
    if (lines[at].empty() || lines[at].starts_with('#')) continue;
    Case& test = cases.emplace_back(Case{.line = at + 1});
    require(lines[at].starts_with("run: ") && at > 0 && lines[at - 1].starts_with('#'), test.line,
            "a case starts with a comment, and then `run: PASS`");
    test.command = lines[at].substr(5);
    for (++at; in_paragraph(at) && std::ranges::count(headings, lines[at]) == 0; ++at)
      test.input += lines[at] + '\n';
    require(in_paragraph(at), test.line, "the case has no `expect:`");
    test.expectation = static_cast<Expectation>(std::ranges::find(headings, lines[at]) - headings.begin());
    for (test.expected_at = ++at; in_paragraph(at); ++at) test.expected.push_back(lines[at]);
    require(test.expectation != Expectation::lines || !test.expected.empty(), test.line,
            "`expect lines:` has no lines");
    require(test.expectation != Expectation::unchanged || test.expected.empty(), test.line,
            "an empty line must follow `expect unchanged`");
  }
  require(!cases.empty(), 1, "the file is missing, or has no case");
}

std::string compare_whole(const Lines& expected, const Lines& actual) {
  if (expected == actual) return "";
  // common[i][j] is how many lines the two can still share, from those two lines on.
  std::vector common(expected.size() + 1, std::vector<std::size_t>(actual.size() + 1));
  for (std::size_t i = expected.size(); i-- > 0;) {
    for (std::size_t j = actual.size(); j-- > 0;) {
      common[i][j] =
          expected[i] == actual[j] ? common[i + 1][j + 1] + 1 : std::max(common[i + 1][j], common[i][j + 1]);
    }
  }
  std::string text = "the result (+) is not what was expected (-)\n";
  for (std::size_t i = 0, j = 0; i < expected.size() || j < actual.size();) {
    if (i < expected.size() && j < actual.size() && expected[i] == actual[j]) {
      text += fmt::format("  {}\n", expected[i++]);
      ++j;
    } else if (j == actual.size() || (i < expected.size() && common[i + 1][j] >= common[i][j + 1])) {
      text += fmt::format("- {}\n", expected[i++]);
    } else {
      text += fmt::format("+ {}\n", actual[j++]);
    }
  }
  return text;
}

std::string compare_some(const Lines& patterns, const Lines& actual) {
  constexpr std::string_view times = " times: ";
  auto next = actual.begin();
  for (const std::string& pattern : patterns) {
    if (const std::size_t end = pattern.find(times); end != std::string::npos) {
      const std::string text = pattern.substr(end + times.size());
      const auto count = std::ranges::count_if(actual, [&](const auto& line) { return holds(line, text); });
      if (count == std::stol(pattern)) continue;
      return fmt::format("expected `{}`, but it is there {} times\n{}", pattern, count, marked("  ", actual));
    }
    const auto found =
        std::find_if(next, actual.end(), [&](const auto& line) { return holds(line, pattern); });
    if (found == actual.end()) {
      return fmt::format("expected `{}` among the lines marked ?\n{}{}", pattern,
                         marked("  ", {actual.begin(), next}), marked("? ", {next, actual.end()}));
    }
    next = found + 1;
  }
  return "";
}

}  // namespace test
