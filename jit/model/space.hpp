// The schedules that one stage can have in one variant, ranked by the cost model. The default is the first
// that it finds, and the tuner times those that come next.
#pragma once

#include <list>

#include "jit/model/contraction.hpp"
#include "jit/model/cost.hpp"

namespace sublet::detail {

class ScheduleSpace {
 public:
  ScheduleSpace(const Setting& setting, ir::Function stage);

  /// One way to write the stage. Each has another number of axes.
  struct Form {
    Form(const Setting& setting, ir::Function given);
    Form(const Form&) = delete;

    const ir::Function function;
    const Nest nest;
    /// Only for a `parallel_for`.
    std::optional<Summary> summary;
    /// By the axes of a block's rows and columns.
    mutable std::map<std::array<std::size_t, 2>, std::optional<TileShape>> tiles;
    /// One for each pair of axes that could be the rows and columns of a matrix product.
    std::vector<Contraction> contractions;
  };
  /// Serial code has none, and nor has a loop that turns out to do nothing.
  bool has_loop() const { return forms_.front().nest.root != ir::no_value; }
  const Form& form_of(const LoopSchedule& schedule) const;

  struct Ranked {
    LoopSchedule schedule;
    double cycles = 0;
  };
  /// All that a search has met among the schedules that agree with `given`, the cheapest first.
  std::vector<Ranked> rank(const Schedule& given) const;
  LoopSchedule choose(const Schedule& given) const { return rank(given).front().schedule; }
  /// Those that differ in one respect, the cheapest first.
  std::vector<Ranked> neighbours(const LoopSchedule& schedule) const;

  /// The one whose rows and columns are the last two axes of the schedule.
  const Contraction* contraction_of(const LoopSchedule& schedule) const;
  Cost cost_of(const LoopSchedule& schedule) const;
  /// The fields that ask for just this schedule.
  Schedule as_given(const LoopSchedule& schedule) const;

 private:
  std::vector<LoopSchedule> matrix_seeds(const Schedule& given) const;
  std::vector<LoopSchedule> seeds(const Schedule& given) const;
  std::vector<LoopSchedule> moves(const LoopSchedule& schedule) const;
  /// Imposes `given`, and completes what follows from the rest. Fails if the result could not be built.
  bool fit(LoopSchedule& schedule, const Schedule& given) const;
  const TileShape* tiles_of(const LoopSchedule& schedule) const;

  const Setting& setting_;
  /// The one that was written comes first.
  std::list<Form> forms_;
};

}  // namespace sublet::detail
