// Which schedules are worth a trial. Each loop of a kernel is tuned on its own: a candidate changes one of
// them.
#pragma once

#include <vector>

#include "engine/tune/trials.hpp"
#include "jit/schedule/schedule_plan.hpp"

namespace sublet::detail::tune {

using Schedules = std::vector<Schedule>;

class SearchSpace {
 public:
  /// Both must outlive it.
  SearchSpace(const Inspection& inspection, const TargetInfo& target);
  SearchSpace(const SearchSpace&) = delete;

  /// The cost model's next choices for each loop, with the default for the others.
  Schedules seeds() const;
  /// Those that differ in one respect.
  Schedules neighbours(const Schedule& schedule) const;
  /// Takes from each, in turn, the loops that it has changed and no earlier one has.
  Schedule combined(const Schedules& winners) const;

  /// With nothing left to the cost model, so that two ways to ask for one schedule are equal.
  Schedule resolved(const Schedule& schedule) const;
  /// About how many times the schedule repeats the kernel's code.
  double replication(const Schedule& schedule) const;

 private:
  using Ranking = std::vector<ScheduleSpace::Ranked>;
  struct Loop {
    const ScheduleSpace* space;
    Ranking ranking;
    /// The choices that have been made so far, by the text of what was given.
    mutable std::map<std::string, LoopSchedule> chosen{};
  };

  const LoopSchedule& choice(std::size_t loop, const Schedule& schedule) const;
  Schedule with_loop(Schedule schedule, std::size_t loop, const Schedule& fields) const;
  /// The loops take turns, and those that take longest get the most.
  Schedules merged(const Schedule& base, const std::vector<Ranking>& rankings) const;

  Setting setting_;
  std::list<ScheduleSpace> spaces_;
  std::vector<Loop> loops_;
};

/// Whether results may depend on the order of atomics, beyond rounding.
bool is_order_dependent(const Plan& plan);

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
