// Sublet's IR: typed, structured SSA, with variables in place of phi nodes. The operations are listed in
// opcode.hpp.
//
// An operation's operands always have lower numbers than it has, and are visible from its block.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "ir/opcode.hpp"
#include "ir/type.hpp"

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

/// Why a write cannot race, from the weakest ground to the strongest.
enum class Evidence : std::uint8_t { none, waived, tested_at_launch, proved };

struct Op {
  Opcode code{};
  /// Of the result. For a view, an array or a variable, of what it holds.
  Type type = Type::none;
  std::vector<Value> operands{};
  Bits immediate = 0;
  SiteId site = 0;
  std::vector<Block> blocks{};
  /// Of a `store` or an `atomic`.
  Evidence evidence = Evidence::none;

  template <class Enum>
  Enum as() const {
    return static_cast<Enum>(immediate & 0xff);
  }
};

/// The immediate of a `load`. A coherent one sees what other blocks stored before their `fence`.
enum class Coherence : std::uint8_t { plain, coherent };
/// The immediate of a scheduled `loop`. The rounds of an independent one may share a vector.
enum class Rounds : std::uint8_t { ordered, independent };
/// The immediate of an `add`. A floating sum that is `free` may be regrouped, whatever the math mode.
enum class Grouping : std::uint8_t { fixed, free };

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

struct Function {
  std::vector<Op> ops;
  Block body;

  const Op& operator[](Value value) const { return ops[value]; }
  Value size() const { return static_cast<Value>(ops.size()); }
  bool has(Opcode code) const { return std::ranges::find(ops, code, &Op::code) != ops.end(); }
  std::optional<std::int64_t> constant(Value value) const {
    if (ops[value].code != Opcode::constant) return std::nullopt;
    return static_cast<std::int64_t>(ops[value].immediate);
  }
};

/// Has one value in the whole function, or for the whole thread.
constexpr bool is_leaf(Opcode code) { return code < Opcode::counter; }
/// A total function of its operands.
constexpr bool is_arithmetic(Opcode code) { return code >= Opcode::add && code <= Opcode::math; }
constexpr bool is_view(Opcode code) { return code >= Opcode::slice && code <= Opcode::unchecked; }
constexpr bool is_loop(Opcode code) { return code == Opcode::loop || code == Opcode::repeat; }
constexpr bool is_jump(Opcode code) { return code == Opcode::break_ || code == Opcode::continue_; }

/// Takes tens of instructions, or of cycles.
inline bool is_costly(const Op& op) {
  return is_floating(op.type) && (op.code == Opcode::div || op.code == Opcode::math);
}

/// Matters even if nothing uses its value.
constexpr bool is_statement(Opcode code) {
  using enum Opcode;
  return code == write || code == update || code == store || code == atomic || code == report ||
         code == set || code == feed || code == print || code >= branch;
}

std::string_view name_of(Opcode code);
std::string_view name_of(MathFunction function);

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
