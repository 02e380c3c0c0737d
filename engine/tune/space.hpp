// Which schedules are worth a trial, judged from the shape of a kernel's loops alone.
#pragma once

#include <vector>

#include "jit/schedule/schedule_plan.hpp"

namespace sublet::detail::tune {

using Schedules = std::vector<Schedule>;

/// Both lists take turns among kinds of change, so a search that is cut short has seen some of each.
class SearchSpace {
 public:
  SearchSpace(TuningTraits traits, const TargetInfo& target);

  /// Points spread over the whole space.
  Schedules seeds() const;
  /// Points one step away.
  Schedules neighbours(const Schedule& schedule) const;

  /// The schedule with the defaults filled in, and an entry of `items` for each axis.
  Schedule resolved(Schedule schedule) const;
  /// About how many times the schedule repeats the kernel's code.
  int replication(const Schedule& schedule) const;

 private:
  using Extents = std::vector<int>;

  std::size_t rank() const { return traits_.counts.size(); }
  bool varies_items() const { return traits_.has_items && rank() > 0; }
  /// A trip count that is not known is taken to be large.
  std::int64_t count(std::size_t axis) const;
  /// The counts of items that suit an axis, ascending from 1.
  Extents item_steps(std::size_t axis) const;
  bool admits(const Schedule& schedule) const;
  Schedules merged(const std::vector<Schedules>& families) const;

  Schedule with_items(Schedule schedule, const Extents& items) const;
  Schedules runs() const;
  Schedules columns() const;
  Schedules register_tiles() const;
  Schedules item_changes(const Schedule& from) const;
  Schedules block_sizes(const Schedule& from) const;
  Schedules block_shapes(const Schedule& from) const;
  Schedules unroll_changes(const Schedule& from) const;
  Schedules switches(const Schedule& from) const;

  TuningTraits traits_;
  bool on_gpu_;
  int warp_size_;
};

/// The product of the entries.
std::int64_t volume(const std::vector<int>& extents);

/// The first entry of each list, then the second of each, and so on.
template <class T>
std::vector<T> interleave(const std::vector<std::vector<T>>& lists) {
  std::size_t longest = 0;
  for (const auto& list : lists) longest = std::max(longest, list.size());
  std::vector<T> result;
  for (std::size_t position = 0; position < longest; ++position) {
    for (const auto& list : lists) {
      if (position < list.size()) result.push_back(list[position]);
    }
  }
  return result;
}

}  // namespace sublet::detail::tune
