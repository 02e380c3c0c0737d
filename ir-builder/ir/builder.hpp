// Appends operations to a function. It folds constants, applies identities, and reuses an equal pure
// operation if one is in scope, so every pass cleans up after itself.
#pragma once

#include <array>
#include <map>
#include <memory_resource>
#include <sublet/detail/function_ref.hpp>
#include <unordered_map>

#include "ir/ir.hpp"

namespace sublet::detail::ir {

class Builder {
 public:
  Builder() : scopes_(1) {}

  /// References into the function do not outlive the next `emit`.
  const Function& function() const { return function_; }
  Type type(Value value) const { return function_[value].type; }
  std::optional<std::int64_t> constant_of(Value value) const { return function_.constant(value); }
  Function finish();
  void reserve(std::size_t operations);

  Value emit(Op op) { return emit_at(depth(), std::move(op)); }
  /// Places `op` in an enclosing block, ahead of the statement that is being built there.
  Value emit_at(std::size_t depth, Op op);
  /// Places it in the outermost block that sees its operands.
  Value emit_outermost(Op op);
  /// Lets equal loads from a `buffer` be merged.
  void set_read_only(Value buffer) { read_only_.push_back(buffer); }
  /// While this is on, integer arithmetic goes in the outermost block that sees its operands.
  void set_hoisting(bool on) { hoisting_ = on; }
  /// Emits `body` so that no later operation is merged with any of its own.
  Value unshared(FunctionRef<Value()> body);

  // Blocks nest: `open` one, fill it, and `close` it to put it in a control operation.
  std::size_t depth() const { return scopes_.size() - 1; }
  void open(std::size_t expected_operations = 0);
  Value counter(Type type);
  Block close();
  Block block(FunctionRef<void()> body);
  Value last() const { return scopes_.back().block.ops.empty() ? no_value : scopes_.back().block.ops.back(); }
  /// Takes the last operation out of the current block.
  Op retract();
  /// Moves its last `count` operations to just after `anchor`, which must see their operands.
  void move_behind(Value anchor, std::size_t count);

  Value constant(Type type, std::int64_t bits);
  Value index(std::int64_t value) { return constant(Type::i64, value); }
  Value boolean(bool value) { return constant(Type::boolean, value ? 1 : 0); }

  /// An integer operand, or a constant of the other operand's type.
  struct Immediate {
    std::int64_t value;
  };
  Value apply(Opcode code, Value a) { return emit({code, type(a), {a}}); }
  Value apply(Opcode code, Value a, Value b);
  Value apply(Opcode code, Value a, Immediate b) { return apply(code, a, constant(type(a), b.value)); }

#define SUBLET_BINARY(name, code)     \
  template <class B>                  \
  Value name(Value a, B b) {          \
    return apply(Opcode::code, a, b); \
  }
  SUBLET_BINARY(add, add)
  SUBLET_BINARY(sub, sub)
  SUBLET_BINARY(mul, mul)
  SUBLET_BINARY(div, div)
  SUBLET_BINARY(min, min)
  SUBLET_BINARY(max, max)
  SUBLET_BINARY(shl, shl)
  SUBLET_BINARY(shr, shr)
  SUBLET_BINARY(both, bit_and)
  SUBLET_BINARY(either, bit_or)
  SUBLET_BINARY(eq, eq)
  SUBLET_BINARY(ne, ne)
  SUBLET_BINARY(lt, lt)
  SUBLET_BINARY(le, le)
#undef SUBLET_BINARY

  Value negate(Value condition) { return apply(Opcode::bit_not, condition); }
  Value select(Value condition, Value a, Value b) {
    return emit({Opcode::select, type(a), {condition, a, b}});
  }
  Value convert(Type to, Value value) { return emit({Opcode::convert, to, {value}}); }
  Value bitcast(Type to, Value value) { return emit({Opcode::bitcast, to, {value}}); }
  /// For `a >= 0` and `b > 0`.
  Value ceil_div(Value a, Value b) { return div(add(a, sub(b, Immediate{1})), b); }
  /// Of a range that spans less than 2^63, and whose step is positive or a negative constant.
  Value trip_count(Value begin, Value end, Value step);
  /// Of any range whose step is not 0. A count that int64 cannot hold becomes the highest that it can.
  Value any_trip_count(Value begin, Value end, Value step);

  Value variable(Value initial) { return emit({Opcode::variable, type(initial), {initial}}); }
  Value get(Value variable) { return emit({Opcode::get, type(variable), {variable}}); }
  void set(Value variable, Value value) { emit({Opcode::set, Type::none, {variable, value}}); }
  Value load(Type type, Value memory, Value offset, Coherence coherence = Coherence::plain);
  void store(Value memory, Value offset, Value value);
  void statement(Opcode code) { emit({code}); }

  void when(Value condition, FunctionRef<void()> then);
  void when(Value condition, FunctionRef<void()> then, FunctionRef<void()> otherwise);
  void loop(Value begin, Value end, Value step, FunctionRef<void(Value)> body,
            Rounds rounds = Rounds::ordered);
  void loop(Value count, FunctionRef<void(Value)> body, Rounds rounds = Rounds::ordered);

 private:
  struct Key {
    Opcode code;
    Type type;
    Bits immediate;
    std::array<Value, 3> operands;

    bool operator==(const Key&) const = default;
  };
  struct KeyHash {
    std::size_t operator()(const Key& key) const;
  };
  struct Known {
    Value value;
    std::size_t depth;
  };
  struct Scope {
    Block block;
    /// What `close` must forget. The outermost block is never closed.
    std::vector<Key> keys;
  };

  bool is_reusable(const Op& op) const;
  std::size_t outermost_depth(const Op& op) const;

  Function function_;
  std::vector<Scope> scopes_;
  std::pmr::monotonic_buffer_resource arena_;
  std::pmr::unordered_map<Key, Known, KeyHash> known_{&arena_};
  /// A number for each list of operands that an `address` has had, since a key holds only three.
  std::map<std::vector<Value>, Bits> addresses_;
  std::vector<Value> read_only_;
  std::vector<unsigned> depths_;
  bool hoisting_ = false, sharing_ = true;
};

using Imm = Builder::Immediate;

}  // namespace sublet::detail::ir
