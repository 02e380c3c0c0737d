// Where kernels are timed: on copies of what they write, which start from the caller's data each time.
#pragma once

#include <chrono>
#include <span>

#include "engine/tune/trials.hpp"

namespace sublet::detail::tune {

using Seconds = std::chrono::duration<double>;

/// A kernel that is to be timed, and what is known of it for these arguments.
struct Subject {
  Kernel kernel;
  Inspection inspection;
};

/// The first of the subjects that has a `Mut` at this position, if any has.
const Parameter* written_parameter(std::span<const Subject> subjects, std::size_t position);

class Rig {
 public:
  Rig(DeviceState& device, std::span<const Subject> subjects, Arguments arguments);

  /// The caller's, with the copies in their places.
  Arguments arguments() const { return arguments_; }
  void set_number(std::size_t position, const Argument& number) { arguments_[position] = number; }

  /// Gives the copies the caller's data again.
  void restore();
  /// One launch from the caller's data.
  Seconds run(const Kernel& kernel);
  /// The time for one launch of a batch, which is sized from what a launch is `expected` to take.
  Seconds sample(const Kernel& kernel, Seconds expected);

  /// Long enough to hide the clock's resolution and the wait for the first launch.
  static constexpr Seconds batch_time{1.5e-3};

 private:
  DeviceState& device_;
  std::vector<ScratchCopy> inputs_, outputs_;
  std::vector<Argument> arguments_;
  /// Whether a launch may see what the one before it wrote.
  bool feeds_back_ = false;
  /// Whether a launch does the same work when it does.
  bool repeatable_ = true;
};

bool has_while_loop(const Program& program);

}  // namespace sublet::detail::tune
