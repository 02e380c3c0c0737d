#include "ir/simplify.hpp"

#include <algorithm>

#include "ir/evaluate.hpp"
#include "support/floating_environment.hpp"

namespace sublet::detail::ir {
namespace {

using enum Opcode;
using Result = std::optional<Value>;

Result fold(Builder& b, const Op& op) {
  std::array<Bits, 3> bits{};
  for (std::size_t k = 0; k < op.operands.size(); ++k) {
    if (!b.constant_of(op.operands[k])) return std::nullopt;
    bits[k] = b.function()[op.operands[k]].immediate;
  }
  const DefaultFloatingEnvironment environment;
  const Bits result = evaluate(arithmetic_of(b.function(), op), bits[0], bits[1], bits[2]);
  return b.emit({constant, op.type, {}, result});
}

Result simplify_conversion(Builder& b, const Op& op) {
  const Value source = op.operands[0];
  if (b.type(source) == op.type) return source;
  const Op& inner = b.function()[source];
  if (op.code != convert || inner.code != convert) return std::nullopt;
  // An integer passes unchanged through a type that is at least as wide as the one it ends in.
  const Value origin = inner.operands[0];
  const bool integers = is_integer(op.type) && is_integer(inner.type) && is_integer(b.type(origin));
  if (integers && size_of(inner.type) >= size_of(op.type)) return b.convert(op.type, origin);
  return std::nullopt;
}

Result simplify_with_constant(Builder& b, const Op& op, Value x, std::int64_t c) {
  const Value same = op.operands[1];
  const bool all_ones = static_cast<Bits>(c) == wrap(op.type, ~Bits{0});
  switch (op.code) {
    case add:
      if (const Op& inner = b.function()[x]; inner.code == add && b.constant_of(inner.operands[1])) {
        const Value base = inner.operands[0];
        return b.add(base, b.add(inner.operands[1], same));
      }
      return c == 0 ? Result(x) : std::nullopt;
    case sub: return b.add(x, b.apply(neg, same));
    case bit_xor:
    case shl:
    case shr: return c == 0 ? Result(x) : std::nullopt;
    case mul: return c == 0 ? Result(same) : c == 1 ? Result(x) : std::nullopt;
    case div: return c == 1 ? Result(x) : std::nullopt;
    case bit_and:
    case logical_and: return c == 0 ? Result(same) : all_ones ? Result(x) : std::nullopt;
    case bit_or:
    case logical_or: return c == 0 ? Result(x) : all_ones ? Result(same) : std::nullopt;
    default: return std::nullopt;
  }
}

Result simplify_binary(Builder& b, Op& op) {
  constexpr Opcode commutative[] = {add,     mul, min, max,         bit_and,   bit_or,
                                    bit_xor, eq,  ne,  logical_and, logical_or};
  if (b.constant_of(op.operands[0]) && std::ranges::count(commutative, op.code) != 0) {
    std::swap(op.operands[0], op.operands[1]);
  }
  const Value x = op.operands[0];
  if (const auto c = b.constant_of(op.operands[1])) return simplify_with_constant(b, op, x, *c);
  if (x != op.operands[1]) return std::nullopt;
  switch (op.code) {
    case min:
    case max:
    case bit_and:
    case bit_or: return x;
    case sub:
    case ne:
    case lt: return b.constant(op.type, 0);
    case eq:
    case le: return b.boolean(true);
    default: return std::nullopt;
  }
}

}  // namespace

std::optional<Value> simplify(Builder& b, Op& op) {
  const auto is_false = [&](std::size_t operand) { return b.constant_of(op.operands[operand]) == 0; };
  if (op.code == expect) return b.constant_of(op.operands[0]) == 1 ? Result(op.operands[1]) : std::nullopt;
  if (op.code == report) return is_false(0) ? Result(no_value) : std::nullopt;
  if (!is_arithmetic(op.code)) return std::nullopt;

  if (const Result folded = fold(b, op)) return folded;
  if (op.code == convert || op.code == bitcast) return simplify_conversion(b, op);
  if (op.code == select) {
    if (b.constant_of(op.operands[0]) || op.operands[1] == op.operands[2])
      return op.operands[is_false(0) ? 2 : 1];
    return std::nullopt;
  }
  if (const Op& inner = b.function()[op.operands[0]]; op.code == bit_not && inner.code == bit_not) {
    return inner.operands[0];
  }
  if (op.operands.size() == 2 && !is_floating(b.type(op.operands[0]))) return simplify_binary(b, op);
  return std::nullopt;
}

}  // namespace sublet::detail::ir
