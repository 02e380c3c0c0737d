#include "fuzz/small/evaluate.hpp"

#include <algorithm>
#include <cmath>

namespace fuzz::small {
namespace {

using enum Term::Kind;

/// Right in its low `width` bits.
Wide binary(Term::Kind kind, Wide a, Wide b, int width) {
  const auto bits = [](Wide value) { return static_cast<std::uint64_t>(value); };
  switch (kind) {
    case less: return a < b;
    case less_equal: return a <= b;
    case equal: return a == b;
    case unequal: return a != b;
    case add: return a + b;
    case sub: return a - b;
    case mul: return Wide{bits(a) * bits(b)};
    case div: return a / b;
    case rem: return a % b;
    case min: return std::min(a, b);
    case max: return std::max(a, b);
    case bit_and: return a & b;
    case bit_or: return a | b;
    case shl: return bits(a) << (b & (width - 1));
    default: return a >> (b & (width - 1));
  }
}

double multiply_add(const Environment& environment) {
  const auto [a, b, c] = environment.arguments.floats;
  // Adding 0 keeps the compiler from fusing what should be rounded twice.
  return environment.rounding == Rounding::once ? std::fma(a, b, c) : std::fma(a, b, 0.0) + c;
}

}  // namespace

Int evaluate(const Term& term, const Environment& environment) {
  const Arguments& arguments = environment.arguments;
  const auto operand = [&](std::size_t k) { return evaluate(term.operands[k], environment); };
  const auto which = static_cast<std::size_t>(term.number);
  switch (term.kind) {
    case Term::Kind::number:
    case row_length: return term.number;
    case scalar: return arguments.scalars.at(which);
    case rounded: {
      const double value = multiply_add(environment);
      return static_cast<Int>(which == 0 ? std::floor(value) : std::ceil(value));
    }
    case empty_extent: return arguments.empty_shape.at(which);
    case view_extent: return environment.view_extents.at(which);
    case index: return environment.indices.at(which);
    case entry: {
      const auto position = static_cast<std::size_t>(operand(0));
      return position < arguments.x.size() ? arguments.x[position] : 0;
    }
    case select: return operand(operand(0) != 0 ? 1 : 2);
    case both: return operand(0) & operand(1);
    case either: return operand(0) | operand(1);
    default:
      return with_type(term.type, [&]<class T>(T) {
        const Wide result =
            binary(term.kind, static_cast<T>(operand(0)), static_cast<T>(operand(1)), 8 * sizeof(T));
        return static_cast<Int>(static_cast<T>(result));
      });
  }
}

}  // namespace fuzz::small
