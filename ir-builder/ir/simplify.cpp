#include "ir/simplify.hpp"

#include <algorithm>

#include "support/arithmetic.hpp"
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
  const Value source = op.input();
  if (b.type(source) == op.type) return source;
  const Op& inner = b.function()[source];
  if (op.code != convert || inner.code != convert) return std::nullopt;
  // An integer passes unchanged through a type that is at least as wide as the one it ends in.
  const Value origin = inner.input();
  const bool integers = is_integer(op.type) && is_integer(inner.type) && is_integer(b.type(origin));
  if (integers && size_of(inner.type) >= size_of(op.type)) return b.convert(op.type, origin);
  return std::nullopt;
}

Result simplify_with_constant(Builder& b, const Op& op, Value x, std::int64_t c) {
  const Value same = op.rhs();
  const bool all_ones = static_cast<Bits>(c) == wrap(op.type, ~Bits{0});
  switch (op.code) {
    case add:
      if (const Op& inner = b.function()[x]; inner.code == add && b.constant_of(inner.rhs())) {
        const Value base = inner.lhs();
        return b.add(base, b.add(inner.rhs(), same));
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
  if (b.constant_of(op.lhs()) && has_trait(op.code, trait::commutes)) std::ranges::reverse(op.operands);
  const Value x = op.lhs();
  if (const auto c = b.constant_of(op.rhs())) return simplify_with_constant(b, op, x, *c);
  if (x != op.rhs()) return std::nullopt;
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

/// Leading subscripts of 0 add nothing, and a leading address is the axes before the rest.
Result simplify_address(Builder& b, Op& op) {
  std::vector<Value>& axes = op.operands;
  while (axes.size() > 1 && b.constant_of(axes.front()) == 0) axes.erase(axes.begin(), axes.begin() + 2);
  if (axes.size() == 1) return axes.front();
  if (const Op& outer = b.function()[axes.front()]; outer.code == address)
    axes.insert(axes.erase(axes.begin()), outer.operands.begin(), outer.operands.end());
  return std::nullopt;
}

}  // namespace

std::optional<Value> simplify(Builder& b, Op& op) {
  if (op.code == expect) return b.constant_of(op.condition()) == 1 ? Result(op.value()) : std::nullopt;
  if (op.code == report) return b.constant_of(op.failed()) == 0 ? Result(no_value) : std::nullopt;
  if (op.code == address) return simplify_address(b, op);
  if (!is_arithmetic(op.code)) return std::nullopt;

  if (const Result folded = fold(b, op)) return folded;
  if (op.code == convert || op.code == bitcast) return simplify_conversion(b, op);
  if (op.code == select) {
    const auto condition = b.constant_of(op.condition());
    if (condition || op.if_true() == op.if_false()) return condition == 0 ? op.if_false() : op.if_true();
    return std::nullopt;
  }
  if (const Op& inner = b.function()[op.first()]; op.code == bit_not && inner.code == bit_not)
    return inner.input();
  if (op.operands.size() == 2 && !is_floating(b.type(op.first()))) return simplify_binary(b, op);
  return std::nullopt;
}

}  // namespace sublet::detail::ir
