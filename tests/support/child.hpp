// Tests that need another process run this executable again, so it works wherever it is copied.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "support/environment.hpp"

namespace test {

/// Declared at namespace scope, it gives a name to code that a child can run. A scenario fails by throwing.
struct Scenario {
  Scenario(std::string_view name, void (*body)(const std::string& argument));
};
void run_scenario(const std::string& name, const std::string& argument);

/// A scenario's assertion.
void ensure(bool condition, const std::string& claim);
/// Prints the device's counters, for `Outcome::number`.
void report_stats();

/// Changes to the parent's environment. An empty value removes the variable.
using Environment = std::map<std::string, std::optional<std::string>>;
Environment cached_in(const TemporaryFolder& cache);

struct Outcome {
  int status = 0;  ///< the exit status, or minus the signal
  std::string out, err;

  /// What the child printed as `key=number`.
  std::uint64_t number(std::string_view key) const;
  std::size_t warnings() const;
};

class Child {
 public:
  Child(std::string scenario, const Environment& changes = {}, std::string argument = {});
  ~Child();

  bool has_printed(std::string_view text) const;
  bool is_running() const;
  void kill() const;
  Outcome wait();

 private:
  TemporaryFolder streams_;
  pid_t pid_ = 0;
};

/// Runs a scenario to its end, and requires that it succeeds.
Outcome run_child(const std::string& scenario, const Environment& changes = {},
                  const std::string& argument = {});

std::string read_file(const std::filesystem::path& path);
void write_file(const std::filesystem::path& path, std::string_view contents);
/// Sorted by name, and empty if there is no such folder.
std::vector<std::filesystem::path> files_in(const std::filesystem::path& folder, std::string_view extension);
std::size_t occurrences(std::string_view text, std::string_view part);

}  // namespace test
