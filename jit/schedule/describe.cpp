#include "jit/schedule/describe.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "ir/tiles.hpp"
#include "jit/model/forms.hpp"
#include "jit/model/matrix_schedules.hpp"
#include "jit/model/thread_code.hpp"
#include "jit/schedule/distributor.hpp"

namespace sublet::detail {
namespace {

using Kind = LoopSchedule::Kind;

class Describer {
 public:
  Describer(const ScheduleSpace& space, const LoopSchedule& schedule)
      : space_(space),
        form_(space.form_of(schedule)),
        schedule_(schedule),
        gpu_(form_.nest.setting.target.is_gpu()) {}

  std::string describe() {
    if (!form_.summary) {
      describe_fixed();
      return text_;
    }
    if (schedule_.kind == Kind::matrices) {
      describe_matrices();
      return text_;
    }
    describe_axes();
    schedule_.kind == Kind::teams ? describe_teams() : describe_items();
    for (const Table& table : form_.summary->tables)
      say("each block updates a private copy of \"{}\", and publishes it at its end", name_of(table.memory));
    if (makes_exchanges(schedule_, form_.summary->exchanges))
      say("each block stores its items' structs together, through shared memory");
    if (!form_.contractions.empty()) describe_idle_units(form_.contractions.front());
    if (schedule_.stages_arrays) say("each block copies small inputs to shared memory");
    return text_;
  }

 private:
  template <class... Arguments>
  void say(fmt::format_string<Arguments...> format, Arguments&&... arguments) {
    text_ += fmt::format("    {}\n", fmt::format(format, std::forward<Arguments>(arguments)...));
  }
  const Program& program() const { return form_.nest.setting.plan.program; }
  std::string name_of(ir::Value memory) const {
    const std::size_t index = form_.function[memory].immediate;
    return index < program().parameters.size() ? program().parameters[index].name : "a Local";
  }
  std::string place(ir::Value loop) const { return place_of(program().sites[form_.function[loop].site]); }

  void describe_fixed() {
    if (form_.nest.loop().as<LoopKind>() == LoopKind::groups) {
      say("{}", gpu_ ? "a block runs each group" : "a thread runs each group, and its phases as loops");
      if (gpu_ && ir::has_tiles(form_.function)) describe_products(form_.function);
    } else {
      say("each block sums a run of items, and then scans it from the sums of the runs before");
    }
  }

  void describe_products(const ir::Function& groups) {
    for (const std::string& line : describe_tiles(form_.nest.setting, groups, schedule_)) say("{}", line);
  }

  void describe_matrices() {
    say("a block takes {} x {} items, along axes {} and {}, and {} terms of their sums at a time",
        schedule_.block.end()[-2], schedule_.block.back(), schedule_.order.end()[-2], schedule_.order.back(),
        schedule_.depth);
    if (schedule_.parts > 1)
      say("{} blocks share each sum, and a second launch adds up their parts", schedule_.parts);
    const ir::Function arranged = reorder_axes(form_.function, schedule_.order);
    describe_products(form_tiles(Nest(form_.nest.setting, arranged), schedule_));
  }

  void describe_idle_units(const Contraction& contraction) {
    const char* const choice = fills_a_tile(form_.nest, contraction)
                                   ? "the schedule does not ask for Staging::matrices"
                                   : "it is too small to gain";
    say("the product at {} does not use the matrix units: {}", place(contraction.loops.back()),
        contraction.unit == nullptr ? contraction.obstacle : choice);
  }

  void describe_axes() {
    const std::size_t written = space_.form_of({}).nest.loop().rank(), rank = schedule_.order.size();
    if (rank > written) say("the rounds of its inner loops become items too, on {} axes in all", rank);
    if (rank < written)
      say("items that update one element become one item, which reduces their values first");
    if (!std::ranges::is_sorted(schedule_.order))
      say("neighbours go along axis {}, where its accesses are closest together", schedule_.order.back());
  }

  void describe_items() {
    const auto shape = [](const Extents& extents) { return fmt::format("{}", fmt::join(extents, " x ")); };
    const std::int64_t items = volume(schedule_.items);
    if (gpu_) {
      say("blocks of {} threads, each of which takes {}{}",
          shape(schedule_.block.empty() ? Extents{schedule_.threads} : schedule_.block),
          items == 1 ? "one item" : shape(schedule_.items) + " items together",
          schedule_.layout == Layout::strided ? ", a block's width apart" : "");
    } else {
      say("threads take {}", volume(schedule_.block) == 1
                                 ? "one item at a time"
                                 : fmt::format("blocks of {} items", shape(schedule_.block)));
      if (schedule_.lanes > 1) say("{} neighbours go through an item's code as one vector", schedule_.lanes);
      if (items > 1)
        say("{} {} run together, and share their loads", shape(schedule_.items),
            schedule_.lanes > 1 ? "vectors" : "items");
    }
    for (const Summary::Level& level : std::span(form_.summary->levels).subspan(1)) {
      if (schedule_.kind == Kind::tiles && &level == &form_.summary->levels[1]) {
        say("the loop at {} reads its operands from tiles of {} rounds, which the block loads once",
            place(level.loop), schedule_.depth);
      } else if (level.parent == 0) {
        say("the loop at {} runs in one thread{}", place(level.loop),
            level.is_independent ? "" : ": its rounds must stay in order");
      }
    }
  }

  void describe_teams() {
    const TeamShape& team = *form_.summary->team;
    say("a team of {} threads takes each item, in blocks of {}", schedule_.team, schedule_.threads);
    if (schedule_.layout == Layout::strided) say("neighbouring threads belong to neighbouring items");
    if (schedule_.parts > 1)
      say("{} blocks share each item{}", schedule_.parts,
          team.meetings->empty() ? ""
                                 : fmt::format(", and meet between {} launches", team.meetings->size() + 1));
    const ThreadCode code(*form_.summary, schedule_, {});
    for (std::size_t k = 1; k < form_.summary->levels.size(); ++k) {
      const ir::Value loop = form_.summary->levels[k].loop;
      if (!team.is_shared(loop)) continue;
      say("the team shares the loop at {}, in runs of {}{}", place(loop),
          std::min(team.run, form_.nest.count(loop).multiple),
          code[k].is_held ? ", and keeps what it loads in registers" : "");
    }
    if (team.ragged != ir::no_value && schedule_.threads > schedule_.team && schedule_.parts == 1)
      say("a long row is left to the whole block");
  }

  const ScheduleSpace& space_;
  const ScheduleSpace::Form& form_;
  const LoopSchedule& schedule_;
  bool gpu_;
  std::string text_;
};

}  // namespace

std::string describe_layout(const ScheduleSpace& space, const LoopSchedule& schedule) {
  return Describer(space, schedule).describe();
}

}  // namespace sublet::detail
