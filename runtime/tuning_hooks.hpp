// All that the tuner and the rest of the runtime know of each other. Nothing that the tuner does through
// these calls shows in `Stats::launches` or in the counts of transfers.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <sublet/device.hpp>
#include <vector>

#include "jit/jit.hpp"
#include "plan/plan.hpp"

namespace sublet::detail {

/// Its compiler is `vendor` under SUBLET_COMPILER=vendor, and then overrides that of every schedule.
const jit::Architecture& architecture_of(const DeviceState& device);
/// What `Plan::schedule` is given for this device.
Machine machine_of(const DeviceState& device);
/// Equal for devices on which the same schedule wins, in every process: "NVIDIA H200 sm_90 x132".
const std::string& identity_of(const DeviceState& device);
void count_tuning_trials(DeviceState& device, std::uint64_t trials);
/// Whether this thread is inside `Device::record` for this device.
bool is_recording(const DeviceState& device);
/// Waits, and throws the first fault, as `Device::sync` does.
void synchronize(DeviceState& device);

/// Covers the bit widths of the arguments' extents. It is the same in every process, and allocates nothing.
std::uint64_t size_class(Arguments arguments) noexcept;

struct Inspection {
  Plan::Traits traits;
  /// The values of the `Const` parameters, in order.
  std::vector<ir::Bits> constants;
  /// One for each parameter.
  std::vector<Footprint> footprints;
};

/// Throws what a launch would throw before running. A kernel with no fixed schedule counts as `Schedule{}`
/// in all these calls: none of them calls `stored_schedule`. An index list that this one has to download is
/// counted, since the launch would have needed it too.
Inspection inspect(DeviceState& device, const Kernel& kernel, Arguments arguments);
/// As in an `Inspection`, at much less cost.
std::vector<ir::Bits> constants_of(const Kernel& kernel, Arguments arguments);

/// Compiles and loads the variant that a launch would use. Threads may do so at once: no buffer is locked
/// while it compiles. Returns whether a compiler had to run.
bool precompile(DeviceState& device, const Kernel& kernel, Arguments arguments);

/// Queues a launch. What it prints is dropped.
void launch_trial(DeviceState& device, const Kernel& kernel, Arguments arguments);

/// Runs `count` launches back to back, waits, and returns the device's time for all of them. Compiling and
/// uploading come before the clock starts. Throws their fault.
std::chrono::duration<double> time_trials(DeviceState& device, const Kernel& kernel, Arguments arguments,
                                          int count);

/// A private copy of an argument of any kind, which starts at the same offset from a multiple of 16.
class ScratchCopy {
 public:
  ScratchCopy(DeviceState& device, const Argument& original);
  ScratchCopy(ScratchCopy&&) noexcept;
  ScratchCopy& operator=(ScratchCopy&&) noexcept;
  ~ScratchCopy();

  /// A scalar, or a buffer. It stays valid when this object moves.
  const Argument& argument() const;
  /// Queues a copy, on the device, of the original's present contents. The original must still be alive.
  void restore();
  /// Waits, and returns the bytes that it holds now; none for a scalar.
  std::vector<std::byte> contents() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

/// Makes later launches of the program call `stored_schedule` again, on every device.
void forget_schedules(const Program& program);

/// A launch that is being recorded must run nothing, so it cannot tune.
enum class Occasion : std::uint8_t { launch, recording };

/// The tuner implements this. A launch calls it, with no lock held and with checked arguments, when a kernel
/// with no fixed schedule meets a size class, or `Const` values, that it has not seen on this device.
/// Several threads may call it at once for the same class.
Schedule stored_schedule(DeviceState& device, const Kernel& kernel, Arguments arguments, Occasion occasion);

}  // namespace sublet::detail
