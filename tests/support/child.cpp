#include "support/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <fstream>
#include <sstream>

#include "support/test.hpp"

namespace test {
namespace {

auto& scenarios() {
  static std::map<std::string, void (*)(const std::string&)> by_name;
  return by_name;
}

std::vector<std::string> environment_with(const Environment& changes) {
  std::vector<std::string> entries;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string text = *entry;
    if (!changes.contains(text.substr(0, text.find('=')))) entries.push_back(text);
  }
  for (const auto& [name, value] : changes) {
    if (value) entries.push_back(name + "=" + *value);
  }
  return entries;
}

std::vector<char*> null_terminated(std::vector<std::string>& strings) {
  std::vector<char*> pointers;
  for (std::string& text : strings) pointers.push_back(text.data());
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Scenario::Scenario(std::string_view name, void (*body)(const std::string&)) {
  scenarios().emplace(name, body);
}

void run_scenario(const std::string& name, const std::string& argument) {
  ensure(scenarios().contains(name), "there is a scenario called " + name);
  scenarios().at(name)(argument);
}

void ensure(bool condition, const std::string& claim) {
  if (!condition) throw std::logic_error("not true: " + claim);
}

void report_stats() {
  const Stats stats = device().stats();
  fmt::print("compiles={} cache_hits={} uploads={} downloads={} tuning_trials={}\n", stats.compiles,
             stats.cache_hits, stats.uploads, stats.downloads, stats.tuning_trials);
}

Environment cached_in(const TemporaryFolder& cache) { return {{"SUBLET_CACHE_DIR", cache.path().string()}}; }

std::uint64_t Outcome::number(std::string_view key) const {
  const std::size_t start = out.find(std::string(key) + "=");
  ensure(start != std::string::npos, fmt::format("the child printed {} in: {}", key, out));
  return std::stoull(out.substr(start + key.size() + 1));
}

std::size_t Outcome::warnings() const { return occurrences(err, "sublet: warning:"); }

Child::Child(std::string scenario, const Environment& changes, std::string argument) {
  std::vector<std::string> words{"sublet-tests", "--child", std::move(scenario), std::move(argument)};
  std::vector<std::string> variables = environment_with(changes);
  // Files cannot fill up and block the child, as pipes would while the parent waits for another one.
  const std::string out = streams_.path() / "out", err = streams_.path() / "err";
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, out.c_str(), O_WRONLY | O_CREAT, 0600);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, err.c_str(), O_WRONLY | O_CREAT, 0600);
  const int error = posix_spawn(&pid_, "/proc/self/exe", &actions, nullptr, null_terminated(words).data(),
                                null_terminated(variables).data());
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "starting a child");
}

Child::~Child() {
  if (pid_ == 0) return;
  kill();
  waitpid(pid_, nullptr, 0);
}

bool Child::has_printed(std::string_view text) const {
  return occurrences(read_file(streams_.path() / "out"), text) > 0;
}

bool Child::is_running() const {
  siginfo_t info{};
  return waitid(P_PID, static_cast<id_t>(pid_), &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
}

void Child::kill() const {
  if (pid_ != 0) ::kill(pid_, SIGKILL);
}

Outcome Child::wait() {
  int status = 0;
  ensure(pid_ != 0 && waitpid(std::exchange(pid_, 0), &status, 0) > 0, "the child can be waited for");
  return {WIFEXITED(status) ? WEXITSTATUS(status) : -WTERMSIG(status), read_file(streams_.path() / "out"),
          read_file(streams_.path() / "err")};
}

Outcome run_child(const std::string& scenario, const Environment& changes, const std::string& argument) {
  const Outcome outcome = Child(scenario, changes, argument).wait();
  INFO("scenario ", scenario, " ", argument, " printed:\n", outcome.out, outcome.err);
  REQUIRE(outcome.status == 0);
  return outcome;
}

std::string read_file(const fs::path& path) {
  std::ostringstream contents;
  contents << std::ifstream(path, std::ios::binary).rdbuf();
  return contents.str();
}

void write_file(const fs::path& path, std::string_view contents) {
  std::ofstream file(path, std::ios::binary);
  ensure(static_cast<bool>(file << contents << std::flush), path.string() + " can be written");
}

std::vector<fs::path> files_in(const fs::path& folder, std::string_view extension) {
  std::vector<fs::path> files;
  std::error_code missing;
  for (const auto& entry : fs::directory_iterator(folder, missing)) {
    if (entry.path().extension() == extension) files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

std::size_t occurrences(std::string_view text, std::string_view part) {
  std::size_t count = 0;
  for (auto at = text.find(part); at != std::string_view::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

}  // namespace test
