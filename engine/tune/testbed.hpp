// Where candidates run: on copies of what they write, which start from the caller's data each time.
#pragma once

#include <chrono>
#include <optional>
#include <span>
#include <string>

#include "engine/tune/comparison.hpp"
#include "engine/tune/trials.hpp"

namespace sublet::detail::tune {

using Seconds = std::chrono::duration<double>;

/// A kernel that is being tuned, and what is known of it for these arguments.
struct Subject {
  Kernel kernel;
  Inspection inspection;
};

class Testbed {
 public:
  /// Runs `reference`, and keeps its result. Throws if it fails.
  Testbed(DeviceState& device, std::span<const Subject> subjects, Arguments arguments,
          const Kernel& reference);

  /// Compiles, and returns whether the cache missed. Unlike the other calls, threads may make it at once.
  bool prepare(const Kernel& kernel) const;
  /// One launch from the caller's data.
  Seconds run(const Kernel& kernel);
  /// How the result of the last `run` differs from the reference's, in words. Integers must be equal.
  /// Floating values may differ by what fused multiply-add and regrouped sums explain. It may use the result
  /// up.
  std::optional<std::string> difference();
  /// The time for one launch of a batch, which is sized from what a launch is `expected` to take.
  Seconds sample(const Kernel& kernel, Seconds expected);

  /// Long enough to hide the clock's resolution and the wait for the first launch.
  static constexpr Seconds batch_time{1.5e-3};

 private:
  struct Output {
    std::string name;
    std::vector<Member> members;
    ScratchCopy actual, expected;
  };

  void restore();
  /// Of what the last launch left: for each output, one for each member.
  std::vector<Gap> gaps();
  /// How far the reference's result moves when its terms are nudged, in the order of `gaps`.
  const std::vector<Gap>& sensitivity();

  DeviceState& device_;
  Kernel reference_;
  /// Empty until it is needed, since finding it costs a compile.
  std::vector<Gap> sensitivity_;
  std::vector<ScratchCopy> inputs_;
  std::vector<Output> outputs_;
  std::vector<Argument> arguments_;
  Comparison comparison_;
  /// Whether a launch may see what the one before it wrote.
  bool feeds_back_ = false;
  /// Whether a launch does the same work when it does.
  bool repeatable_ = true;
};

}  // namespace sublet::detail::tune
