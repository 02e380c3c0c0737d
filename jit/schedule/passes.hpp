// The passes that turn a stage into entry points, in the order in which they run.
#pragma once

#include "jit/model/loop_schedule.hpp"
#include "jit/model/nest.hpp"
#include "jit/schedule/module.hpp"

namespace sublet::detail {

/// Compiles in what the launch has found: extents, and checks that cannot fail. It also hoists integer
/// arithmetic, so that equal offsets are one value.
ir::Function specialize(const Setting& setting, const ir::Function& stage);

/// Turns each parallel loop inside an item into a nest of independent `loop`s, and its accumulators into
/// variables.
ir::Function serialize_inner_loops(ir::Function function);

/// Makes an item leave its loops once it has had a fault.
ir::Function stop_on_fault(ir::Function function);

/// Where no hardware has subgroups, runs each as loops over its lanes, which end at each shuffle and ballot.
ir::Function serialize_subgroups(const Setting& setting, ir::Function function);

/// Holds an element in a variable through a serial loop that writes it and reaches no other of its memory.
ir::Function promote_elements(const Setting& setting, ir::Function function);

/// Divides and compares in 32 bits where the launch's sizes show that nothing is lost.
ir::Function narrow_indices(const Setting& setting, ir::Function function);

// Here `ScheduleSpace` chooses the loop's form and its schedule.

/// Lets the CPU's vectoriser regroup the floating sums of independent inner loops.
ir::Function free_sums(const Nest& nest);

/// Code for one thread.
struct Distributed {
  ir::Function function;
  unsigned threads = 1;
  bool reversible = false;
  std::size_t workspace_bytes = 0;
};

/// Maps the stage's parallel loop to blocks and threads. Each result ends in its `grid`.
std::vector<Distributed> distribute(const Setting& setting, const ir::Function& function,
                                    const LoopSchedule& schedule);

/// Has each round of a gathering loop load the next round's index. For a GPU.
ir::Function prefetch_indices(ir::Function function);

/// Unrolls the user's serial loops, and gives every loop a positive step and a counter that cannot overflow.
ir::Function unroll_loops(ir::Function function, const LoopSchedule& schedule);

/// Divides by multiplying, where the divisor is the same for all threads.
ir::Function multiply_for_divisions(ir::Function function);

/// Turns `report` and `print` into stores to the fault record and the log.
ir::Function lower_output(const Setting& setting, ir::Function function);

/// Makes an entry do nothing unless the `bool` at the offset `flag` of the plan's slots is set.
ir::Function guard_entry(const Plan& plan, const ir::Function& function, std::size_t flag);

/// Writes each offset as a shared variable part plus a constant, in 32 bits where that is exact.
ir::Function canonicalize_addresses(const Setting& setting, const ir::Function& function);

/// Moves costly arithmetic that is the same for all threads to the host, and lists the entry's parameters.
Entry finish_entry(const Plan& plan, const ir::Function& function, const Specialization& specialization,
                   std::size_t& register_count);

/// Moves loads of what is only read ahead of divisions and math functions.
ir::Function hoist_loads(ir::Function function);

/// Puts before each entry that has more than `direct_slots` the entries that pass it the rest. For a GPU.
void add_table_fillers(Module& module);

inline bool divides_integers(const ir::Op& op) {
  return (op.code == Opcode::div || op.code == Opcode::rem) && is_integer(op.type) && size_of(op.type) >= 4;
}

/// For each value, whether it is an integer that the host could compute from a launch's arguments.
std::vector<bool> find_uniform(const ir::Function& function);

}  // namespace sublet::detail
