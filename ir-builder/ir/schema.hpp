// What is known of each kind of operation. The facts themselves are the rows of operations.def.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>
#include <sublet/detail/interface.hpp>

namespace sublet::detail {

/// These values never leave the library, so rows may be added anywhere.
enum class Opcode : std::uint8_t {
#define SUBLET_OP(name, ...) name,
#include "ir/operations.def"
#undef SUBLET_OP
};

/// The number that stands for `code` for good, in digests and in users' programs.
Operation fixed_number(Opcode code);
/// The opcode that a user's program means.
Opcode opcode_of(Operation operation);

namespace ir {

enum class Level : std::uint8_t {
  traced,  ///< views, parallel loops and reducers; the borrow check runs here
  nest,    ///< loops, and accesses with a subscript for each axis; schedules are chosen and applied here
  device,  ///< blocks, threads and flat addresses; the emitters only translate it
};

// X(role): what an operand can be for. Each is also an accessor of `Op`.
// clang-format off
#define SUBLET_ROLES(X) \
  X(lhs) X(rhs) X(input) X(condition) X(if_true) X(if_false) X(parent) X(list) X(begin) X(end) X(step) X(count) \
  X(valid) X(length) X(subscript) X(value) X(original) X(current) X(view) X(fallback) X(expected) X(index) \
  X(extent) X(memory) X(offset) X(enabled) X(failed) X(initial) X(variable) X(accumulator) X(lane) \
  X(source) X(destination) X(signal)
// clang-format on

enum class Role : std::uint8_t {
#define SUBLET_ENUMERATE(role) role,
  SUBLET_ROLES(SUBLET_ENUMERATE)
#undef SUBLET_ENUMERATE
};

namespace trait {
inline constexpr unsigned plain = 0, leaf = 1, pure = 2, commutes = 4, compares = 8, guards = 16, view = 32,
                          view_access = 64, memory_access = 128, state = 256, effect = 512, control = 1024;

inline constexpr unsigned of_opcode[] = {
#define SUBLET_OP(name, number, operands, result, traits, ...) traits,
#include "ir/operations.def"
#undef SUBLET_OP
};
}  // namespace trait

constexpr bool has_trait(Opcode code, unsigned traits) {
  return (trait::of_opcode[static_cast<std::size_t>(code)] & traits) != 0;
}
constexpr bool is_leaf(Opcode code) { return has_trait(code, trait::leaf); }
/// A total function of at most three operands.
constexpr bool is_arithmetic(Opcode code) { return has_trait(code, trait::pure); }
constexpr bool is_comparison(Opcode code) { return has_trait(code, trait::compares); }
constexpr bool is_guard(Opcode code) { return has_trait(code, trait::guards); }
constexpr bool is_view(Opcode code) { return has_trait(code, trait::view); }
constexpr bool is_view_access(Opcode code) { return has_trait(code, trait::view_access); }
constexpr bool is_memory_access(Opcode code) { return has_trait(code, trait::memory_access); }
/// Matters even if nothing uses its value.
constexpr bool is_statement(Opcode code) { return has_trait(code, trait::effect); }
/// What follows it may not be reached, or may have to wait for other threads.
constexpr bool is_control(Opcode code) { return has_trait(code, trait::control); }
constexpr bool writes_memory(Opcode code) { return is_memory_access(code) && is_statement(code); }
constexpr bool is_loop(Opcode code) { return code == Opcode::loop || code == Opcode::repeat; }
constexpr bool is_jump(Opcode code) { return code == Opcode::break_ || code == Opcode::continue_; }

/// What an operand must be, and which types a result may have.
enum class Needs : std::uint8_t {
  result_type,
  first_type,
  boolean,
  index,
  u32,
  integer,
  any,
  view,
  memory,
  variable,
  accumulator,
};
enum class Yields : std::uint8_t { nothing, any, scalar, integer, bits, floating, boolean, index, u32 };

/// Some bits of an immediate: a choice among `words`, or else a flag or a number.
struct Attribute {
  std::string_view name;
  unsigned shift = 0, width = 1;
  std::span<const std::string_view> words{};
};

struct Schema {
  struct Operand {
    std::optional<Role> role;
    Needs needs{};
  };

  std::string_view name;
  Operation number{};
  Yields yields{};
  unsigned levels = 0;
  std::span<const Attribute> attributes;

  std::size_t operand_count = 0;
  Operand operands[5]{};
  /// The operand that stands for any number of them, or at most for one if it has a role.
  std::optional<std::size_t> repeated{};

  bool is_allowed_at(Level level) const { return (levels >> static_cast<unsigned>(level) & 1) != 0; }
  bool takes(std::size_t count) const;
  /// Of the operand at `position` among `count`.
  Needs needs(std::size_t position, std::size_t count) const;
  std::optional<std::size_t> position_of(Role role, std::size_t count) const;
};

const Schema& schema_of(Opcode code);
std::optional<Opcode> opcode_named(std::string_view name);
inline std::string_view name_of(Opcode code) { return schema_of(code).name; }
std::string_view name_of(MathFunction function);
std::string_view name_of(Level level);

/// Where an operation with `count` operands has the one for `role`. Throws an `Error` if it has none.
std::size_t position_of(Opcode code, Role role, std::size_t count);

}  // namespace ir
}  // namespace sublet::detail
