// The tuner's launches. None of them shows in `Stats::launches` or in the counts of transfers.
#pragma once

#include <chrono>
#include <cstdint>
#include <string>
#include <sublet/device.hpp>
#include <vector>

#include "jit/plan/plan.hpp"
#include "runtime/launch/arguments.hpp"

namespace sublet::detail {

/// Whether this thread is inside `Device::record` for this device.
bool is_recording(const DeviceState& device);

struct Inspection {
  std::shared_ptr<const Plan> plan;
  Specialization specialization;
  /// The values of the `Const` parameters, in order.
  std::vector<Bits> constants;
  /// One for each parameter.
  std::vector<Footprint> footprints;
};

/// Throws what a launch would throw before running. A kernel with no fixed schedule counts as `Schedule{}`
/// in all these calls: none of them calls `stored_schedule`. An index list that this one has to download is
/// counted, since the launch would have needed it too.
Inspection inspect(DeviceState& device, const Kernel& kernel, Arguments arguments);
/// As in an `Inspection`, at much less cost.
std::vector<Bits> constants_of(const Kernel& kernel, Arguments arguments);

/// Compiles and loads the variant that a launch would use. Threads may do so at once: no buffer is locked
/// while it compiles. Returns whether a compiler had to run.
bool precompile(DeviceState& device, const Kernel& kernel, Arguments arguments);

/// Queues a launch. What it prints is dropped.
void launch_trial(DeviceState& device, const Kernel& kernel, Arguments arguments);

/// Makes the buffers among them current on the device, so that no clock counts their upload.
void upload_buffers(DeviceState& device, Arguments arguments);

/// Runs `count` launches back to back, waits, and returns the device's time for all of them. Compiling and
/// uploading come before the clock starts. Throws their fault.
std::chrono::duration<double> time_trials(DeviceState& device, const Kernel& kernel, Arguments arguments,
                                          int count);

/// A private copy of an argument of any kind, which starts at the same offset from a multiple of 16. It has
/// the same strides, and zeros in any gaps.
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

}  // namespace sublet::detail
