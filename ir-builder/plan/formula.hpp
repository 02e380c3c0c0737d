// Scalar arithmetic that the host does for a launch.
#pragma once

#include <span>
#include <vector>

#include "ir/evaluate.hpp"

namespace sublet::detail {

using Register = std::uint32_t;
using Registers = std::span<ir::Bits>;

/// Registers that the runtime fills before each launch.
namespace fixed_register {
/// How many blocks the device runs at once: 8 for each multiprocessor of a GPU, or the CPU's threads.
inline constexpr Register width = 0;
/// Any number that identifies the launch. It comes back in a `FaultRecord`.
inline constexpr Register launch = 1;
/// The address of the `Plan`. It comes back in fault and print records.
inline constexpr Register plan = 2;
/// For each entry: how many blocks of it, and of any other in its stage, a GPU runs at once.
inline constexpr Register resident = 3;
/// For each entry: -1 if a reversible one is to run its blocks from the last to the first, else 1.
inline constexpr Register direction = 4;
inline constexpr Register count = 5;
}  // namespace fixed_register

/// `result = operation(operands)`, or `result = constant` if the code is `constant`.
struct Instruction {
  ir::Arithmetic operation{};
  Register result = 0;
  std::array<Register, 3> operands{};
  ir::Bits constant = 0;
};

using Formula = std::vector<Instruction>;

inline void execute(const Instruction& instruction, Registers registers) {
  const auto& [operation, result, operands, constant] = instruction;
  const auto [a, b, c] = operands;
  registers[result] = operation.code == Opcode::constant
                          ? constant
                          : ir::evaluate(operation, registers[a], registers[b], registers[c]);
}

inline void evaluate(const Formula& formula, Registers registers) {
  for (const Instruction& instruction : formula) execute(instruction, registers);
}

/// The instruction for a `constant`, a `check` or an arithmetic operation, whose operands are in the
/// registers that `source` gives.
template <class Source>
Instruction instruction_for(const ir::Function& function, const ir::Op& op, Register result, Source source) {
  if (op.code == Opcode::constant) return {{op.code, op.type}, result, {}, op.immediate};
  Instruction instruction{ir::arithmetic_of(function, op), result};
  if (op.code == Opcode::check) instruction.operation = {Opcode::lt, Type::boolean, Type::u64};
  for (std::size_t k = 0; k < op.operands.size(); ++k) instruction.operands[k] = source(op.operands[k]);
  return instruction;
}

}  // namespace sublet::detail
