// Runs the tests in files of IR text. test_file.hpp gives their form, and run_pass.cpp the passes and
// options.
//
//   sublet-pass-tests [--update] FILE...
//
// --update rewrites what follows each `expect:` and `expect error:`. Read the difference before keeping it.
#include <fmt/core.h>

#include <fstream>
#include <sublet/error.hpp>

#include "run_pass.hpp"
#include "test_file.hpp"

namespace test {
namespace {

enum class Mode : std::uint8_t { check, update };

/// Says what is wrong, or gives nothing.
std::string run_case(Case& test, Mode mode) {
  const bool wants_error = test.expectation == Expectation::error;
  Lines actual;
  try {
    const Outcome outcome = run_pass(test.command, test.input);
    if (wants_error) return "expected an error, but got\n" + outcome.after;
    actual = lines_of(outcome.after);
    if (test.expectation == Expectation::unchanged) return compare_whole(lines_of(outcome.before), actual);
  } catch (const sublet::Error& error) {
    if (!wants_error) return fmt::format("{}\n", error.what());
    actual = lines_of(error.what());
  } catch (const std::exception& error) {
    return fmt::format("{}\n", error.what());
  }
  if (test.expectation == Expectation::lines) return compare_some(test.expected, actual);
  if (mode == Mode::update) test.expected = actual;
  return compare_whole(test.expected, actual);
}

bool run_file(const std::filesystem::path& path, Mode mode) {
  const TestFile file(path);
  std::string updated;
  std::size_t copied = 0, failed = 0;
  const auto copy_up_to = [&](std::size_t end) {
    for (; copied < end; ++copied) updated += file.lines[copied] + '\n';
  };
  for (Case test : file.cases) {
    copy_up_to(test.expected_at);
    copied += test.expected.size();
    if (const std::string problem = run_case(test, mode); !problem.empty()) {
      fmt::print("{}:{}: {}: {}\n", path.string(), test.line, test.command, problem);
      ++failed;
    }
    for (const std::string& line : test.expected) updated += line + '\n';
  }
  copy_up_to(file.lines.size());
  if (mode == Mode::update && !(std::ofstream(path) << updated << std::flush))
    throw std::runtime_error(fmt::format("cannot write {}", path.string()));
  fmt::print("{}: {} of {} cases pass\n", path.string(), file.cases.size() - failed, file.cases.size());
  return failed == 0;
}

}  // namespace
}  // namespace test

int main(int argc, char** argv) try {
  std::vector<std::string_view> files(argv + 1, argv + argc);
  const test::Mode mode = std::erase(files, "--update") != 0 ? test::Mode::update : test::Mode::check;
  if (files.empty()) throw std::runtime_error("usage: sublet-pass-tests [--update] FILE...");
  bool passed = true;
  for (const std::string_view file : files) passed = test::run_file(file, mode) && passed;
  return passed ? 0 : 1;
} catch (const std::exception& error) {
  fmt::print(stderr, "{}\n", error.what());
  return 1;
}
