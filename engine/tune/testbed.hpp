// Where candidates are timed, and their results are held against the reference's.
#pragma once

#include <optional>
#include <span>
#include <string>

#include "engine/tune/comparison.hpp"
#include "engine/tune/rig.hpp"

namespace sublet::detail::tune {

/// The scalars of an argument's elements that any of the subjects reaches through a `Mut`.
std::vector<Member> written_members(std::span<const Subject> subjects, std::size_t position);

class Testbed : public Rig {
 public:
  /// Runs `reference`, and keeps its result. Throws if it fails.
  Testbed(DeviceState& device, std::span<const Subject> subjects, Arguments arguments,
          const Kernel& reference);

  /// Compiles, and returns whether the cache missed. Unlike the other calls, threads may make it at once.
  bool prepare(const Kernel& kernel) const;
  /// How the result of the last `run` differs from the reference's, in words. Integers must be equal.
  /// Floating values may differ by what fused multiply-add and regrouped sums explain. It may use the result
  /// up.
  std::optional<std::string> difference();

 private:
  struct Output {
    std::string name;
    std::vector<Member> members;
    std::size_t position = 0;
    ScratchCopy expected;
  };

  /// Of what the last launch left: for each output, one for each member.
  std::vector<Gap> gaps();
  /// How far the reference's result moves when its terms are nudged, in the order of `gaps`.
  const std::vector<Gap>& sensitivity();

  DeviceState& device_;
  Kernel reference_;
  /// Empty until it is needed, since finding it costs a compile.
  std::vector<Gap> sensitivity_;
  std::vector<Output> outputs_;
  Comparison comparison_;
};

}  // namespace sublet::detail::tune
