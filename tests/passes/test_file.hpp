// A file of tests is paragraphs with empty lines between them. One that is not all comment is a case:
//
//   # What it shows.
//   run: PASS OPTION=VALUE FLAG
//   the input IR
//   expect:
//   the output, but for the line with its signature
//
// In place of `expect:` there may stand
//
//   expect unchanged    and nothing more
//   expect error:       and the whole message
//   expect lines:       and some lines of the output, in order, in which `...` stands for any text.
//                       `3 times: TEXT` counts the lines of the whole output that hold TEXT.
#pragma once

#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

namespace test {

using Lines = std::vector<std::string>;

Lines lines_of(const std::string& text);

enum class Expectation : std::uint8_t { output, unchanged, error, lines };

struct Case {
  /// Of its `run:`, counted from 1.
  std::size_t line = 0;
  std::string command{}, input{};
  Expectation expectation{};
  Lines expected{};
  /// Where `expected` starts in `TestFile::lines`.
  std::size_t expected_at = 0;
};

struct TestFile {
  /// Throws if the file is malformed, or has no case.
  explicit TestFile(const std::filesystem::path& path);

  Lines lines;
  std::vector<Case> cases;
};

// Each says what is wrong, or gives nothing.
std::string compare_whole(const Lines& expected, const Lines& actual);
std::string compare_some(const Lines& patterns, const Lines& actual);

}  // namespace test
