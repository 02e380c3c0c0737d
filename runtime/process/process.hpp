// The two moments after which a driver must not be called: a fork, and the start of its own teardown.
#pragma once

#include <atomic>
#include <cstdint>
#include <sublet/detail/export.hpp>

namespace sublet::detail {

enum class Phase : std::uint8_t { running, forked, exiting };

SUBLET_API inline constinit std::atomic<Phase> process_phase = Phase::running;

inline bool drivers_usable() { return process_phase.load(std::memory_order_relaxed) == Phase::running; }

/// Throws the `DeviceError` that explains the present phase.
[[noreturn]] void throw_unusable();

/// Neither a GPU's context nor the CPU's worker threads survive a fork.
inline void refuse_forked_child() {
  if (process_phase.load(std::memory_order_relaxed) == Phase::forked) throw_unusable();
}

/// Called before the first device opens.
void watch_for_forks();

/// Whether this process was forked, at any time, and has not called exec since.
bool is_forked();

/// Runs clean-up that has nobody to report to. A driver that fails here fails the next call as well.
template <class Work>
void quietly(const Work& work) noexcept {
  try {
    work();
  } catch (...) {  // NOLINT(bugprone-empty-catch)
  }
}

}  // namespace sublet::detail
