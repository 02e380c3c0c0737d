// A straight-line program on intervals. A launch runs it to learn what values a kernel's subscripts take.
#pragma once

#include "executable/assessment.hpp"
#include "executable/formula.hpp"
#include "support/interval.hpp"
#include "support/stack_memory.hpp"

namespace sublet::detail {

/// An instruction's place in its program, which is also where its result goes.
using Slot = std::uint32_t;
using Slots = std::span<const Interval>;

struct RangeInstruction {
  enum class Kind : std::uint8_t {
    constant,  ///< [bits]
    input,     ///< [register]
    unknown,
    list,      ///< (enabled) [parameter] what a load from it yields
    compute,   ///< (operands...)
    counter,   ///< (begin, end, step)
    check,     ///< (index, extent)
    at_most,   ///< (a, b) [gap] the values of a that some value of b exceeds by at least the gap
    at_least,  ///< (a, b) [gap] the reverse
    runs,      ///< (counter) whether its loop has any round
  };

  Kind kind{};
  ScalarOp operation{};
  std::array<Slot, 3> operands{};
  Bits immediate = 0;
  Operands relation = Operands::related;
};

/// A value that is `list[position] * scale + rest`, where each position occurs with each rest.
struct Listed {
  std::size_t list = 0;
  Type type = Type::none;
  /// The load from the list happens if `enabled` holds.
  Slot position = 0, enabled = 0;
  Slot scale = 0, rest = 0;
};

struct RangeProgram {
  /// Slot 0 always holds 0, for operands that are not used.
  std::vector<RangeInstruction> instructions{{RangeInstruction::Kind::constant, {.type = Type::i64}}};

  std::pmr::vector<Interval> run(Registers registers, Lists& lists, StackMemory& memory) const;
};

}  // namespace sublet::detail
