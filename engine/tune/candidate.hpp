// A schedule on trial, and what its times say.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "engine/tune/testbed.hpp"

namespace sublet::detail::tune {

/// Times over the best so far. Within the first a candidate may still win; past the second it is dropped.
inline constexpr double within_reach = 1.15, hopeless = 1.5;

struct Candidate {
  Trial trial;
  /// The trial's schedule, with the defaults filled in.
  Schedule resolved{};
  /// How much there is to compile, in operations.
  double work = 0;
  /// Empty until it has been compiled.
  std::optional<Kernel> kernel{};
  /// Empty too if the cache had it.
  std::optional<Seconds> compile_time{};
  /// Times for one launch. There are none unless it ran and was right.
  std::vector<Seconds> samples{};

  /// The lower tercile: a busy machine slows many samples, and one lucky one must not decide.
  Seconds time() const;
  /// Half the spread of the middle samples, as a fraction of the time.
  double noise() const;
  void fail(const std::exception& error);
};

/// The fastest candidates that are within reach of the very fastest, in order.
std::vector<const Candidate*> leaders(std::span<const Candidate> candidates, std::size_t limit);

/// Scaled from the compilation that is nearest in work. One cannot be interrupted, so this errs on the long
/// side.
Seconds compile_cost(const Candidate& untried, std::span<const Candidate> tried);

}  // namespace sublet::detail::tune
