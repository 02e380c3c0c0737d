// Scalar arithmetic that the host does for a launch.
#pragma once

#include <span>
#include <vector>

#include "support/arithmetic.hpp"

namespace sublet::detail {

using Register = std::uint32_t;
using Registers = std::span<Bits>;

/// Registers that the runtime fills before each launch.
namespace fixed_register {
/// How many blocks the device runs at once: 8 for each multiprocessor of a GPU, or the CPU's threads.
inline constexpr Register width = 0;
/// Any number that identifies the launch. It comes back in a `FaultRecord`.
inline constexpr Register launch = 1;
/// The address of the `LaunchPlan`. It comes back in fault and print records.
inline constexpr Register plan = 2;
/// For each entry: how many blocks of it, and of any other in its stage, a GPU runs at once.
inline constexpr Register resident = 3;
/// For each entry: -1 if a reversible one is to run its blocks from the last to the first, else 1.
inline constexpr Register direction = 4;
inline constexpr Register count = 5;
}  // namespace fixed_register

/// `result = operation(operands)`, or `result = constant` if the code is `constant`.
struct Instruction {
  ScalarOp operation{};
  Register result = 0;
  std::array<Register, 3> operands{};
  Bits constant = 0;
};

using Formula = std::vector<Instruction>;

inline void execute(const Instruction& instruction, Registers registers) {
  const auto& [operation, result, operands, constant] = instruction;
  const auto [a, b, c] = operands;
  registers[result] = operation.code == Operation::constant
                          ? constant
                          : evaluate(operation, registers[a], registers[b], registers[c]);
}

inline void evaluate(const Formula& formula, Registers registers) {
  for (const Instruction& instruction : formula) execute(instruction, registers);
}

}  // namespace sublet::detail
