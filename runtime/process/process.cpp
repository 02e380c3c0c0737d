#include "runtime/process/process.hpp"

#include <pthread.h>

#include <fstream>
#include <sstream>
#include <string>
#include <sublet/error.hpp>

namespace sublet::detail {
namespace {

constinit std::atomic<bool> forked_since_loading = false;
[[maybe_unused]] const int watching = pthread_atfork(nullptr, nullptr, [] { forked_since_loading = true; });

/// The child may be the first to load this library, and then only the kernel knows.
bool kernel_says_forked() {
  constexpr unsigned forked_without_exec = 0x40;
  std::string line;
  std::getline(std::ifstream("/proc/self/stat"), line, '\0');
  // The flags are the seventh field after the program's name, which may hold any character.
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  for (int skipped = 0; skipped < 6; ++skipped) fields >> line;
  unsigned flags = 0;
  fields >> flags;
  return (flags & forked_without_exec) != 0;
}

}  // namespace

bool is_forked() { return forked_since_loading || kernel_says_forked(); }

void throw_unusable() {
  if (process_phase == Phase::forked) {
    throw DeviceError(
        "DeviceError: this process was forked after Sublet opened a device, and devices do not survive a "
        "fork.\nFork before the first device is opened, or call exec in the child.");
  }
  throw DeviceError(
      "DeviceError: the process is exiting, and the GPU's driver has been shut down.\n"
      "Finish with the device before main returns.");
}

void watch_for_forks() {
  [[maybe_unused]] static const int registered =
      pthread_atfork(nullptr, nullptr, [] { process_phase = Phase::forked; });
}

}  // namespace sublet::detail
