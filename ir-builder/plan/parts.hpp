// What a Plan is made of.
#pragma once

#include "plan/plan.hpp"
#include "plan/range_program.hpp"
#include "transform/lowered.hpp"

namespace sublet::detail {

struct AxisRegisters {
  Register begin = 0, end = 0, step = 0;
};

/// One launch on the device: serial code, or a parallel loop. The serial code that follows a loop with
/// reducers may be its epilogue. An `argument` names a register, and a `buffer` one of `Parts::memories`.
struct Stage {
  ir::Function function;
  /// The parallel loop in the function's body, if there is one.
  std::vector<AxisRegisters> axes;
};

/// One instruction of the host's program.
struct Step {
  enum class Kind : std::uint8_t {
    compute,
    launch,       ///< the stage `index`
    test,         ///< the tests `index`
    fetch,        ///< the scratch at `index`, into the instruction's result
    fail_if,      ///< the fault `index`; the instruction's operands are those of its `report`
    jump,         ///< to the step `index`
    jump_unless,  ///< the instruction's first operand holds
  };

  Kind kind{};
  std::size_t index = 0;
  Instruction instruction{};
};

/// The launch tests of one parallel loop.
struct StageTests {
  RangeProgram ranges;
  std::vector<LaunchTest> tests;
  /// For each test, for each of its probes: its values, and whether it is reached.
  std::vector<std::vector<std::pair<Slot, Slot>>> slots;
};

/// The questions that `Plan::assess` puts to the intervals of one launch.
struct Survey {
  /// A check that is needless if its `outcome` is `harmless`, or a report.
  struct Decision {
    Slot outcome = 0, reach = 0;
    Wide harmless = 0;
  };
  /// A report that may be certain to fire: if `failed` is 1, or the report is `of_check` and the index
  /// reaches outside the extent.
  struct Doom {
    std::size_t fault = 0;
    Slot failed = 0, index = 0, extent = 0, reach = 0;
    bool of_check = false;
  };
  struct Access {
    std::size_t parameter = 0, unit = 0;
    Opcode code{};
    Slot offset = 0, enabled = 0, reach = 0;
    bool in_serial_loop = false;
    /// Which statement of the kernel's own body it belongs to.
    std::size_t statement = 0;
    /// The offset again, for a store through an index list.
    std::optional<Listed> listed{};
  };
  struct Loop {
    /// For each axis: begin, end, step and the counter.
    std::vector<std::array<Slot, 4>> axes{};
    bool is_stage = false;
  };

  RangeProgram ranges;
  std::vector<Decision> decisions;
  std::vector<Doom> dooms;
  std::vector<Access> accesses;
  /// Those that a narrow variant counts in 32 bits.
  std::vector<Loop> loops;
  /// In the order of `Specialization::extents`.
  std::vector<Register> extents;
};

/// The memories that follow the parameters in `Parts::memories`; top-level arrays come after them.
enum class Reserved : std::uint8_t { slots, partials, log, fault_record, count };

/// The most blocks that a loop with reducers or a scan runs in: one partial result each.
inline constexpr std::int64_t most_partials = 2048;
/// The partials start with the count of finished blocks, in this many 8-byte words.
inline constexpr std::int64_t partials_header = 32;

struct Plan::Parts {
  const Program& program;
  std::vector<Fault> faults{};
  std::vector<ir::SiteId> prints{};
  bool can_fuse = false;
  /// Whether the items of some stage run serial loops.
  bool has_long_items = false;

  /// For each parameter, the register of its value or of its first extent.
  std::vector<Register> inputs{};
  std::size_t register_count = 0;
  std::vector<Memory> memories{};
  std::size_t scratch_bytes = 0;

  std::vector<Stage> stages{};
  std::vector<StageTests> tests{};
  std::vector<Step> steps{};
  bool waits = false;

  Survey survey{};
  std::vector<Register> deciding{};
  std::vector<std::size_t> lists{};

  std::size_t memory_of(Reserved which) const {
    return program.parameters.size() + static_cast<std::size_t>(which);
  }
  /// Of a `parameter` or an `extent`.
  Register register_of(const ir::Op& leaf) const {
    return leaf.code == Opcode::extent ? inputs[leaf.immediate >> 32] + static_cast<Register>(leaf.immediate)
                                       : inputs[leaf.immediate];
  }
  bool is_extent(std::size_t source) const {
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (source >= inputs[k] && source < inputs[k] + program.parameters[k].rank) return true;
    }
    return false;
  }
  /// In bytes.
  std::size_t size_of(std::size_t parameter, Registers registers) const {
    std::size_t size = program.parameters[parameter].element.size;
    for (std::size_t axis = 0; axis < program.parameters[parameter].rank; ++axis)
      size *= registers[inputs[parameter] + axis];
    return size;
  }
};

/// The message of a `BoundsError`.
std::string describe(const Plan::Parts& parts, std::size_t fault, std::int64_t index, std::int64_t extent);

}  // namespace sublet::detail
