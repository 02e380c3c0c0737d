#pragma once

#include "jit/plan/plan.hpp"
#include "jit/schedule/module.hpp"

namespace sublet::detail {

/// Throws a `BuildError` if the schedule cannot be met.
Module schedule_plan(const Plan& plan, const Specialization& specialization, const Schedule& schedule,
                     const TargetInfo& target);

/// What a tuner may vary.
struct TuningTraits {
  /// For each axis of the parallel loop of highest rank: its trip count, or 0 if that is not known.
  std::vector<std::int64_t> counts;
  bool has_inner_loops = false;
  /// Whether `Schedule::block` and `Schedule::items` have any effect.
  bool has_items = false;
  /// Whether `Schedule::fusion` has any effect.
  bool can_fuse = false;
  /// Whether `Schedule::staging` has any effect.
  bool can_stage = false;
  /// Whether results may depend on the order of atomics, beyond rounding.
  bool order_dependent = false;
  /// What an empty schedule comes to, for that loop.
  Schedule defaults;
};
TuningTraits tuning_traits(const Plan& plan, Registers registers, const Specialization& specialization,
                           const TargetInfo& target);

}  // namespace sublet::detail
