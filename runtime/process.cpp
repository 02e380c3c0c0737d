#include "runtime/process.hpp"

#include <pthread.h>

#include <sublet/error.hpp>

namespace sublet::detail {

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
