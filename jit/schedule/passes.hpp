// The passes that turn a stage into entry points, in the order in which they run.
#pragma once

#include "jit/plan/plan.hpp"
#include "jit/schedule/module.hpp"

namespace sublet::detail {

/// A schedule with nothing left open, fitted to the rank of one loop.
struct LoopSchedule {
  /// Threads, or on the CPU the extents of a cache block, for each axis; empty if `threads` are spread
  /// over all axes in row-major order.
  std::vector<std::int64_t> block;
  std::int64_t threads = 1;
  std::vector<std::int64_t> items;
  Layout layout = Layout::adjacent;
  Staging staging = Staging::none;
  /// Of innermost loops; and the most rounds that a loop may have to be unrolled whole.
  std::int64_t unroll = 1, whole_unroll = 0;
};

/// What every pass may need to know.
struct Setting {
  const Plan& plan;
  const TargetInfo& target;
  bool narrow = false;
  /// For each parameter, its number of elements if all its extents are compiled in, else 0.
  std::vector<std::int64_t> sizes;
};

/// The entry of `Specialization::extents` for the extent in a register, if there is one.
std::optional<std::int64_t> known_extent(const Plan& plan, const Specialization& specialization,
                                         std::size_t source);

/// Compiles in what the launch has found: extents, and checks that cannot fail. It also hoists integer
/// arithmetic, so that equal offsets are one value.
ir::Function specialize(const Plan& plan, const ir::Function& stage, const Specialization& specialization);

/// Turns each parallel loop inside an item into a nest of independent `loop`s, and its accumulators into
/// variables.
ir::Function serialize_inner_loops(ir::Function function);

/// Makes an item leave its loops once it has had a fault.
ir::Function stop_on_fault(ir::Function function);

/// Holds an element in a variable through a serial loop that writes it and reaches no other of its memory.
ir::Function promote_elements(ir::Function function);

/// Fills what `schedule` leaves open from the access pattern of a specialized stage.
LoopSchedule choose_schedule(const ir::Function& function, const Schedule& schedule,
                             const Specialization& specialization, const TargetInfo& target);

/// Code for one thread.
struct Distributed {
  ir::Function function;
  unsigned threads = 1;
  bool reversible = false;
};

/// Maps the stage's parallel loop to blocks and threads. Each result ends in its `grid`.
std::vector<Distributed> distribute(const Setting& setting, const ir::Function& function,
                                    const LoopSchedule& schedule);

/// Unrolls the user's serial loops, and gives every loop a positive step and a counter that cannot overflow.
ir::Function unroll_loops(ir::Function function, const LoopSchedule& schedule);

/// Turns `report` and `print` into stores to the fault record and the log.
ir::Function lower_output(const Setting& setting, ir::Function function);

/// Writes each offset as a shared variable part plus a constant, in 32 bits where that is exact.
ir::Function canonicalize_addresses(const Setting& setting, const ir::Function& function);

/// Moves costly arithmetic that is the same for all threads to the host, and lists the entry's parameters.
Entry finish_entry(const Plan& plan, const ir::Function& function, const Specialization& specialization,
                   std::size_t& register_count);

/// Moves loads of what is only read ahead of divisions and math functions.
ir::Function hoist_loads(ir::Function function);

/// Puts before each entry that has more than `direct_slots` the entries that pass it the rest. For a GPU.
void add_table_fillers(Module& module);

/// The stage's own parallel loop, or null.
const ir::Op* parallel_loop_of(const ir::Function& function);

}  // namespace sublet::detail
