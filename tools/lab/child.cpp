#include "lab/child.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <cstdlib>
#include <system_error>

namespace sublet::tools {
namespace {

constexpr int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE};
volatile std::sig_atomic_t signalled = 0;

}  // namespace

void catch_interrupts() {
  for (const int number : ending_signals) std::signal(number, [](int) { signalled = 1; });
}

void release_interrupts() {
  for (const int number : ending_signals) std::signal(number, SIG_DFL);
}

bool interrupted() { return signalled != 0; }

void shorten_spinning(char** command_line) {
  if (std::getenv("GOMP_SPINCOUNT") != nullptr || std::getenv("OMP_WAIT_POLICY") != nullptr) return;
  // About 0.1 ms, which still bridges the gap between two launches.
  setenv("GOMP_SPINCOUNT", "3000", 0);
  execv(std::filesystem::read_symlink("/proc/self/exe").c_str(), command_line);
}

int wait_for(pid_t child) {
  int status = 0;
  while (waitpid(child, &status, 0) < 0 && errno == EINTR) continue;
  return status;
}

Outcome run_program(std::vector<std::string> command, const std::optional<std::filesystem::path>& output) {
  std::vector<char*> words;
  for (std::string& word : command) words.push_back(word.data());
  words.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  if (output) {
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, output->c_str(), O_WRONLY | O_CREAT | O_TRUNC,
                                     0600);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  }
  pid_t child = 0;
  const int error = posix_spawnp(&child, words[0], &actions, nullptr, words.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);
  return wait_for(child) == 0 ? Outcome::success : Outcome::failure;
}

}  // namespace sublet::tools
