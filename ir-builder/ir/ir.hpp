// Sublet's IR: typed, structured SSA, with variables in place of phi nodes. operations.def lists the
// operations.
//
// An operation's operands always have lower numbers than it has, and are visible from its block.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include "ir/schema.hpp"
#include "support/arithmetic.hpp"

namespace sublet::detail::ir {

/// An operation, and the value that it yields: an index into `Function::ops`.
using Value = std::uint32_t;
inline constexpr Value no_value = ~Value{0};

/// An index into `Program::sites`. Site 0 is nowhere.
using SiteId = std::uint32_t;

struct Block {
  std::vector<Value> counters{};
  std::vector<Value> ops{};
};

/// A loop counts from `begin` up or down to `end`, which it does not reach.
struct Bounds {
  Value begin, end, step;
};

struct Op {
  Opcode code{};
  /// Of the result. For a view, an array or a variable, of what it holds.
  Type type = Type::none;
  std::vector<Value> operands{};
  Bits immediate = 0;
  SiteId site = 0;
  std::vector<Block> blocks{};

  /// The lowest byte of the immediate.
  template <class Enum>
  Enum as() const {
    return static_cast<Enum>(immediate & 0xff);
  }
  bool is_marked(Bits mark) const { return (immediate & mark) != 0; }

  // `store.value()`, `slice.parent()` and so on: the operand that has that role in the operation's row.
#define SUBLET_ACCESSOR(role) \
  Value role() const { return operands[position_of(code, Role::role, operands.size())]; }
  SUBLET_ROLES(SUBLET_ACCESSOR)
#undef SUBLET_ACCESSOR
  Value& operand(Role role) { return operands[position_of(code, role, operands.size())]; }
  bool has(Role role) const { return schema_of(code).position_of(role, operands.size()).has_value(); }
  /// The operands that its row ends in `...`: subscripts, extents or axes.
  std::span<const Value> repeated() const {
    const Schema& schema = schema_of(code);
    return std::span(operands).subspan(schema.repeated.value(), operands.size() + 1 - schema.operand_count);
  }
  /// For code that treats many kinds of operation alike.
  Value first() const { return operands.front(); }

  // Of a `loop` or a `parallel`.
  const Block& body() const { return blocks.front(); }
  std::size_t rank() const { return body().counters.size(); }
  Bounds bounds(std::size_t axis = 0) const {
    return {operands[3 * axis], operands[3 * axis + 1], operands[3 * axis + 2]};
  }
  std::span<const Value> group_shape() const { return std::span(operands).subspan(3 * rank()); }
};

/// Why a `store` or an `atomic` cannot race, from the weakest ground to the strongest.
enum class Evidence : std::uint8_t { none, waived, tested_on_device, tested_at_launch, proved };
/// Its place in the immediate.
constexpr Bits bits_of(Evidence evidence) { return static_cast<Bits>(evidence) << 8; }
inline Evidence evidence_of(const Op& write) { return static_cast<Evidence>(write.immediate >> 8 & 7); }

/// Whether the loop stands in another parallel loop, so that the host does not start it.
constexpr bool is_nested(LoopKind kind) { return kind >= LoopKind::phase; }
constexpr bool is_phase(LoopKind kind) { return kind == LoopKind::phase || kind == LoopKind::whole_phase; }

/// The immediate of a `load` or a `store`. A coherent one is a relaxed atomic access: such a load sees what
/// other blocks stored before their `fence`, and such stores may meet in one element.
enum class Coherence : std::uint8_t { plain, coherent };
/// The immediate of a `loop`, from scheduling on.
enum class Rounds : std::uint8_t {
  ordered,
  /// They meet in no memory, so they may share a vector.
  independent,
  /// They are the lanes of one vector of the CPU. The loop counts from 0 to a constant, sets no variable from
  /// outside, and holds no jump, atomic or array, and no loop whose bounds depend on the lane.
  lockstep,
};
/// The immediate of an `add`. A floating sum that is `free` may be regrouped, whatever the math mode.
enum class Grouping : std::uint8_t { fixed, free };

/// The immediate of a `div` or a `rem`. A `small` one has a dividend below 2^31 and a divisor of at least 1,
/// wherever its result matters.
enum class Division : std::uint8_t { any, small };

/// Marks in the immediate of a `loop` or a `parallel`, from lowering until scheduling ends.
namespace mark {
/// The user wrote it, so the schedule's unroll factor applies.
inline constexpr Bits written_by_user = 1 << 8;
/// Its bounds fit in 32 bits in a narrow variant.
inline constexpr Bits bounded = 1 << 9;
/// Some buffer in it has waived the Region rule.
inline constexpr Bits unchecked = 1 << 10;
/// It seldom runs, and is not worth unrolling.
inline constexpr Bits rare = 1 << 11;
}  // namespace mark

/// In the immediate of an `array`: its elements do not start as its `initial`, and are written before they
/// are read.
inline constexpr Bits unset_array = 1 << 8;

/// The items of a phase that make one subgroup. It is the same on every device, so results are too.
inline constexpr std::int64_t subgroup_items = 32;
inline bool crosses_lanes(const Op& op) { return op.code == Opcode::shuffle || op.code == Opcode::ballot; }

/// The immediate of a `variable`.
struct Purpose {
  /// Set for a reducer that no loop both feeds and reads, so that its terms may be regrouped.
  std::optional<Reduction> reduction{};
  /// MinLoc and MaxLoc have two variables, with one `pair` between them. The second holds the index.
  bool is_index = false;
  std::uint32_t pair = 0;
  /// A sum that must not drift, as that of a parallel loop. Each of its `set`s stores `add (get it), term`.
  bool precise = false;
  /// It says that the item has had a fault.
  bool is_stop = false;

  static Purpose of(const Op& variable) {
    const Bits kind = variable.immediate & 0xff;
    return {kind == 0 ? std::nullopt : std::optional(static_cast<Reduction>(kind - 1)),
            variable.is_marked(1 << 8), static_cast<std::uint32_t>(variable.immediate >> 32),
            variable.is_marked(1 << 9), variable.is_marked(1 << 10)};
  }
  Bits immediate() const {
    return (reduction ? static_cast<Bits>(*reduction) + 1 : 0) | Bits{is_index} << 8 | Bits{precise} << 9 |
           Bits{is_stop} << 10 | Bits{pair} << 32;
  }
};

struct Function {
  std::vector<Op> ops;
  Block body;

  const Op& operator[](Value value) const { return ops[value]; }
  Value size() const { return static_cast<Value>(ops.size()); }
  /// Of the first operand.
  Type input_type(const Op& op) const { return ops[op.first()].type; }
  bool has(Opcode code) const { return std::ranges::find(ops, code, &Op::code) != ops.end(); }
  std::optional<std::int64_t> constant(Value value) const {
    if (ops[value].code != Opcode::constant) return std::nullopt;
    return static_cast<std::int64_t>(ops[value].immediate);
  }
};

inline ScalarOp arithmetic_of(const Function& function, const Op& op) {
  return {.code = fixed_number(op.code),
          .type = op.type,
          .from = op.operands.empty() ? op.type : function.input_type(op),
          .function = op.code == Opcode::math ? op.as<MathFunction>() : MathFunction{}};
}

/// What a `load`, a `store` or an `atomic` moves.
inline Type accessed_type(const Function& function, const Op& access) {
  return access.code == Opcode::store ? function[access.value()].type : access.type;
}

/// Has no effect and reads no memory, so it can be computed wherever its operands are known.
constexpr bool is_pure(Opcode code) {
  return is_arithmetic(code) || code == Opcode::check || code == Opcode::address;
}

/// The same, or a foreign call, which the device may repeat but which neither the host nor a proof can
/// follow.
constexpr bool is_pure_on_device(Opcode code) { return is_pure(code) || code == Opcode::foreign; }

/// What an update other than the two exchanges does to its element.
constexpr Opcode arithmetic_of(AtomicOp kind) {
  using enum Opcode;
  constexpr Opcode codes[] = {add, min, max, bit_and, bit_or, bit_xor};
  return codes[static_cast<std::size_t>(kind)];
}

/// Takes tens of instructions, or of cycles.
inline bool is_costly(const Op& op) {
  return op.code == Opcode::foreign ||
         (is_floating(op.type) && (op.code == Opcode::div || op.code == Opcode::math));
}

/// Calls `visit(value, op)` for each operation of `block` and of the blocks in it, in program order.
template <class Visit>
void walk(const Function& function, const Block& block, Visit&& visit) {
  for (const Value value : block.ops) {
    visit(value, function[value]);
    for (const Block& inner : function[value].blocks) walk(function, inner, visit);
  }
}

/// Whether `test(op)` holds for any operation of `block` or of the blocks in it.
template <class Test>
bool any_of(const Function& function, const Block& block, Test&& test) {
  bool found = false;
  walk(function, block, [&](Value, const Op& op) { found = found || test(op); });
  return found;
}

/// Whether a `break` or a `continue` in `block` belongs to a loop around it.
inline bool jumps_out(const Function& function, const Block& block) {
  for (const Value value : block.ops) {
    const Op& op = function[value];
    if (is_jump(op.code)) return true;
    if (op.code == Opcode::branch && (jumps_out(function, op.blocks[0]) || jumps_out(function, op.blocks[1])))
      return true;
  }
  return false;
}

}  // namespace sublet::detail::ir
