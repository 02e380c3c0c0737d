// A kernel, cut into stages for the device and a program for the host.
#pragma once

#include "executable/executable.hpp"
#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// One launch on the device: serial code, or a parallel loop. The serial code that follows a loop with
/// reducers may be its epilogue. An `argument` names a register, and a `buffer` one of `Plan::memories`.
struct Stage {
  ir::Function function;
  /// Whether it is none of the kernel's own, but tests a list. Those come last, and no step launches them.
  bool tests_list = false;
};

/// The memories that follow the parameters in `Plan::memories`; top-level arrays come after them.
enum class Reserved : std::uint8_t { slots, partials, log, fault_record, workspace, count };

/// The most blocks that a loop with reducers or a scan runs in: one partial result each.
inline constexpr std::int64_t most_partials = 2048;
/// The partials start with the count of finished blocks, in this many 8-byte words.
inline constexpr std::int64_t partials_header = 32;

/// The runtime is given only the `LaunchPlan`. The rest is what each variant is scheduled from.
struct Plan : LaunchPlan {
  /// `constants` are the values of the `Const` parameters, in order. The program must outlive all but the
  /// base. Throws a `BorrowError` or a `BuildError` if the kernel is wrong for them.
  /// A plan is right for every target, but its algorithms have the form that suits the `kind`.
  Plan(const Program& kernel, std::span<const Bits> constants, Fusion fusion,
       TargetInfo::Kind kind = TargetInfo::Kind::cpu, const Layouts& strided = {});

  const Program& program;
  std::vector<Stage> stages{};
  std::vector<Memory> memories{};
  bool can_fuse = false;

  std::size_t memory_of(Reserved which) const {
    return program.parameters.size() + static_cast<std::size_t>(which);
  }
  /// Of a `parameter` or an `extent`.
  Register register_of(const ir::Op& leaf) const {
    const auto high = static_cast<Register>(leaf.immediate >> 32),
               low = static_cast<Register>(leaf.immediate);
    return leaf.code == Opcode::extent ? inputs[high] + low : inputs[low] + high;
  }
  bool is_extent(std::size_t source) const {
    for (std::size_t k = 0; k < inputs.size(); ++k) {
      if (source >= inputs[k] && source < inputs[k] + program.parameters[k].rank) return true;
    }
    return false;
  }
};

/// The instruction for a `constant`, a `check` or an arithmetic operation, whose operands are in the
/// registers that `source` gives.
template <class Source>
Instruction instruction_for(const ir::Function& function, const ir::Op& op, Register result, Source source) {
  if (op.code == Opcode::constant) return {{Operation::constant, op.type}, result, {}, op.immediate};
  Instruction instruction{ir::arithmetic_of(function, op), result};
  if (op.code == Opcode::check) instruction.operation = {Operation::lt, Type::boolean, Type::u64};
  for (std::size_t k = 0; k < op.operands.size(); ++k) instruction.operands[k] = source(op.operands[k]);
  return instruction;
}

}  // namespace sublet::detail
