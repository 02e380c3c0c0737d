// What a `Device` points to: a back end, its counters, and the faults and output of its kernels.
#pragma once

#include <atomic>
#include <exception>
#include <limits>
#include <memory>
#include <mutex>
#include <string>
#include <sublet/launch.hpp>

#include "runtime/backend/backend.hpp"
#include "runtime/backend/sweeps.hpp"

namespace sublet::detail {

/// While one lives, this thread's launches and transfers are the tuner's: not counted, and not heard.
class TrialScope {
 public:
  TrialScope() { ++depth_; }
  ~TrialScope() { --depth_; }
  TrialScope(const TrialScope&) = delete;
  TrialScope& operator=(const TrialScope&) = delete;

  static bool active() { return depth_ != 0; }

 private:
  SUBLET_API static inline constinit thread_local int depth_ = 0;
};

/// Never destroyed, so buffers and kernels may outlive `main`.
class DeviceState {
 public:
  /// The lock that orders launches. A function that takes one must be called with it held.
  using Lock = std::unique_lock<std::mutex>;

  /// The `launch` register in a graph, which is fixed before the graph's ticks are known.
  static constexpr Tick some_replay = 0;

  DeviceState(std::string name, std::unique_ptr<Backend> backend);

  static DeviceState& of(const Device& device) { return *device.state_; }
  Device handle() { return Device(*this); }

  const std::string& name() const { return name_; }
  Backend& backend() const { return *backend_; }
  Gpu* gpu() const { return gpu_; }
  const TargetInfo& target() const { return backend_->properties().target; }

  Stats stats() const;
  void count_launches(const Lock& lock, std::uint64_t launches);
  void count_compile() { ++compiles_; }
  void count_cache_hit() { ++cache_hits_; }
  void count_upload(std::size_t bytes);
  void count_download(std::size_t bytes, std::size_t transfers = 1);
  void count_trials(std::uint64_t trials) { tuning_trials_ += trials; }

  /// A tick that covers what the application has queued in the device's stream, on this thread.
  Tick after_application_work();

  Lock lock() { return Lock(mutex_); }

  Sweeps& sweeps(const Lock& /*lock*/) { return sweeps_; }
  /// Queues a graph, as the work that will have the number `tick`.
  void launch_graph(const Lock& lock, DeviceGraph& graph, Tick tick);

  /// Called before work that may print, and before a graph is replayed.
  void expect_output(const Lock& /*lock*/) { output_expected_ = true; }
  void expect_replay(const Lock& lock);
  /// Keeps an error of the launch at `tick` for the host's next look, unless an earlier one is waiting.
  void defer(const Lock& lock, std::exception_ptr error, Tick tick);
  /// Waits, writes the kernels' output, and turns their fault into a deferred error.
  void settle(const Lock& lock);
  /// The same, and drops the output.
  void settle_unheard(const Lock& lock);
  void throw_deferred(const Lock& lock, Tick up_to = std::numeric_limits<Tick>::max());
  /// Settles, and throws the error.
  void sync(const Lock& lock);

  void sync();
  /// Waits only if there is a fault, since the mailbox can be emptied only while the device is idle.
  void check();
  /// Throws a fault that has happened by now, unless it is of a launch after `tick`.
  void report_up_to(Tick tick);
  /// Waits for a tick, after which the plans and the code that ran up to it may be destroyed.
  void retire(Tick tick);

 private:
  bool fault_recorded() const;
  /// Empties the mailbox. The device must be idle.
  void collect(const Lock& lock);
  void collect_fault(const Lock& lock);
  void collect_output();

  const std::string name_;
  const std::unique_ptr<Backend> backend_;
  Gpu* const gpu_;

  std::mutex mutex_;
  std::exception_ptr deferred_;
  Tick deferred_tick_ = 0;
  /// The earliest replay since the mailbox was emptied, to which a fault in any graph is put down.
  Tick first_replay_ = 0;
  Tick collected_ = 0;
  Sweeps sweeps_;
  // These two are read without the lock, so that a look that finds nothing waits for no launch.
  std::atomic<bool> has_deferred_ = false, output_expected_ = false;

  std::atomic<std::uint64_t> launches_ = 0, compiles_ = 0, cache_hits_ = 0, tuning_trials_ = 0;
  std::atomic<std::uint64_t> uploads_ = 0, downloads_ = 0, bytes_uploaded_ = 0, bytes_downloaded_ = 0;
};

}  // namespace sublet::detail
