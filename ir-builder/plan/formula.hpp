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
inline constexpr Register count = 3;
}  // namespace fixed_register

/// `result = operation(operands)`, or `result = constant` if the code is `constant`.
struct Instruction {
  ir::Arithmetic operation;
  Register result = 0;
  std::array<Register, 3> operands{};
  ir::Bits constant = 0;
};

using Formula = std::vector<Instruction>;

inline void evaluate(const Formula& formula, Registers registers) {
  for (const auto& [operation, result, operands, constant] : formula) {
    registers[result] =
        operation.code == Opcode::constant
            ? constant
            : ir::evaluate(operation, registers[operands[0]], registers[operands[1]], registers[operands[2]]);
  }
}

}  // namespace sublet::detail
