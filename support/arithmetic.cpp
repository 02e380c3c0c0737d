#include "support/arithmetic.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <sublet/error.hpp>

namespace sublet::detail {
namespace {

[[noreturn, gnu::cold]] void throw_undefined(ScalarOp operation) {
  throw Error(fmt::format("internal error: operation {} has no meaning for {}; please report this",
                          static_cast<int>(operation.code), name_of(operation.from)));
}

constexpr std::int64_t as_signed(Bits bits) { return static_cast<std::int64_t>(bits); }

template <Floating T>
T from_bits(Bits bits) {
  if constexpr (sizeof(T) == 2) return std::bit_cast<T>(static_cast<std::uint16_t>(bits));
  if constexpr (sizeof(T) == 4) return std::bit_cast<T>(static_cast<std::uint32_t>(bits));
  if constexpr (sizeof(T) == 8) return std::bit_cast<T>(bits);
}

template <Floating T>
Bits to_bits(T value) {
  return number(value).bits;
}

constexpr Bits unsigned_part(Type type, Bits bits) { return bits & (~Bits{0} >> (64 - width_of(type))); }

constexpr Bits highest_of(Type type) { return unsigned_part(type, ~Bits{0}) >> (is_signed(type) ? 1 : 0); }
constexpr Bits lowest_of(Type type) { return is_signed(type) ? ~highest_of(type) : 0; }

Bits multiply_high(Type type, Bits a, Bits b) {
  __extension__ using Wide = unsigned __int128;
  return static_cast<Bits>(Wide{unsigned_part(type, a)} * unsigned_part(type, b) >> width_of(type));
}

/// The result still has to be wrapped. Inlining it for a constant `type` leaves one jump table.
[[gnu::always_inline]] inline Bits integer_operation(ScalarOp operation, Type type, Bits a, Bits b) {
  using enum Operation;
  const bool has_sign = is_signed(type);
  const unsigned width = width_of(type);
  const auto less = [has_sign](Bits x, Bits y) { return has_sign ? as_signed(x) < as_signed(y) : x < y; };
  switch (operation.code) {
    case add: return a + b;
    case sub: return a - b;
    case mul: return a * b;
    case div:
      if (b == 0) return 0;
      if (!has_sign) return a / b;
      return as_signed(b) == -1 ? 0 - a : static_cast<Bits>(as_signed(a) / as_signed(b));
    case rem:
      if (b == 0) return 0;
      if (!has_sign) return a % b;
      return as_signed(b) == -1 ? 0 : static_cast<Bits>(as_signed(a) % as_signed(b));
    case mul_high: return multiply_high(type, a, b);
    case neg: return 0 - a;
    case abs: return less(a, 0) ? 0 - a : a;
    case min: return less(b, a) ? b : a;
    case max: return less(a, b) ? b : a;
    case bit_and:
    case logical_and: return a & b;
    case bit_or:
    case logical_or: return a | b;
    case bit_xor: return a ^ b;
    case bit_not: return ~a;
    case shl: return a << (b & (width - 1));
    case shr: return has_sign ? static_cast<Bits>(as_signed(a) >> (b & (width - 1))) : a >> (b & (width - 1));
    case popcount: return static_cast<Bits>(std::popcount(unsigned_part(type, a)));
    case leading_zeros: return static_cast<Bits>(std::countl_zero(unsigned_part(type, a))) - (64 - width);
    case trailing_zeros: return std::min(static_cast<unsigned>(std::countr_zero(a)), width);
    case eq: return a == b;
    case ne: return a != b;
    case lt: return less(a, b);
    case le: return !less(b, a);
    default: throw_undefined(operation);
  }
}

template <class T>
T math_function(MathFunction function, T a, T b, T c) {
  using namespace std;  // exp10 is the C library's alone, so no call below can be qualified
#define SUBLET_ARGUMENTS_1 a
#define SUBLET_ARGUMENTS_2 a, b
#define SUBLET_ARGUMENTS_3 a, b, c
#define SUBLET_CALL(name, arity) \
  case MathFunction::name: return static_cast<T>(name(SUBLET_ARGUMENTS_##arity));
  switch (function) { SUBLET_MATH_FUNCTIONS(SUBLET_CALL) }
#undef SUBLET_CALL
#undef SUBLET_ARGUMENTS_3
#undef SUBLET_ARGUMENTS_2
#undef SUBLET_ARGUMENTS_1
  return a;
}

/// The order of numbers, with -0.0 before 0.0.
template <class T>
bool precedes(T a, T b) {
  return a < b || (a == b && std::signbit(a));
}

template <class T>
Bits floating_operation(ScalarOp operation, Bits first, Bits second, Bits third) {
  using enum Operation;
  constexpr Bits sign = Bits{1} << (8 * sizeof(T) - 1);
  const T a = from_bits<T>(first), b = from_bits<T>(second);
  switch (operation.code) {
    case add: return to_bits(a + b);
    case sub: return to_bits(a - b);
    case mul: return to_bits(a * b);
    case div: return to_bits(a / b);
    case rem: return to_bits(std::fmod(a, b));
    case neg: return first ^ sign;
    case abs: return first & ~sign;
    case min: return std::isnan(b) || precedes(a, b) ? first : second;
    case max: return std::isnan(b) || precedes(b, a) ? first : second;
    case eq: return a == b;
    case ne: return a != b;
    case lt: return a < b;
    case le: return a <= b;
    case rsqrt: return to_bits(1 / std::sqrt(a));
    case math: return to_bits(math_function(operation.function, a, b, from_bits<T>(third)));
    default: throw_undefined(operation);
  }
}

Bits round_to(Type type, double value) {
  switch (type) {
    case Type::f16: return to_bits(half(value));
    case Type::bf16: return to_bits(bfloat16(value));
    case Type::f32: return to_bits(static_cast<float>(value));
    default: return to_bits(value);
  }
}

Bits integer_to_floating(Type from, Type to, Bits bits) {
  const bool negative = is_signed(from) && as_signed(bits) < 0;
  Bits magnitude = negative ? 0 - bits : bits;
  // On the way to a narrower type the double must not round: what it cannot hold becomes one sticky bit.
  constexpr Bits dropped = (Bits{1} << 11) - 1;
  if (to != Type::f64 && magnitude >> 53 != 0 && (magnitude & dropped) != 0) {
    magnitude = (magnitude & ~dropped) | (dropped + 1);
  }
  const auto value = static_cast<double>(magnitude);
  return round_to(to, negative ? -value : value);
}

Bits saturate(Type type, double value) {
  if (std::isnan(value)) return 0;
  if (value <= static_cast<double>(as_signed(lowest_of(type)))) return lowest_of(type);
  if (value >= static_cast<double>(highest_of(type))) return highest_of(type);
  return value < 0 ? static_cast<Bits>(static_cast<std::int64_t>(value)) : static_cast<Bits>(value);
}

Bits convert(Type from, Type to, Bits bits) {
  if (from == to) return bits;
  if (!is_floating(from)) {
    if (to == Type::boolean) return bits != 0;
    return is_floating(to) ? integer_to_floating(from, to, bits) : wrap(to, bits);
  }
  const double value = to_double(from, bits);
  if (to == Type::boolean) return value != 0;
  return is_floating(to) ? round_to(to, value) : saturate(to, value);
}

}  // namespace

Bits evaluate(ScalarOp operation, Bits a, Bits b, Bits c) {
  if (operation.code == Operation::select) return a != 0 ? b : c;
  if (operation.code == Operation::convert) return convert(operation.from, operation.type, a);
  if (operation.code == Operation::bitcast) return wrap(operation.type, a);
  const Type type = compares(operation.code) ? operation.from : operation.type;
  if (type == Type::i64) return integer_operation(operation, Type::i64, a, b);
  if (type == Type::f64) return floating_operation<double>(operation, a, b, c);
  if (type == Type::f32) return floating_operation<float>(operation, a, b, c);
  if (type == Type::none || is_half(type)) throw_undefined(operation);
  return wrap(operation.type, integer_operation(operation, type, a, b));
}

std::optional<Bits> convert_number(Number number, Type type) {
  const auto [from, bits] = number;
  if (from == type) return bits;
  if (!is_integer(from) && !is_floating(from)) return std::nullopt;
  if (is_floating(type)) {
    const Bits rounded = convert(from, type, bits);
    const bool was_infinite = is_floating(from) && std::isinf(to_double(from, bits));
    return std::isinf(to_double(type, rounded)) && !was_infinite ? std::nullopt : std::optional(rounded);
  }
  if (!is_integer(type) || !is_integer(from)) return std::nullopt;
  const bool negative = is_signed(from) && as_signed(bits) < 0;
  const bool fits = negative ? as_signed(bits) >= as_signed(lowest_of(type)) : bits <= highest_of(type);
  return fits ? std::optional(bits) : std::nullopt;
}

double to_double(Type type, Bits bits) {
  switch (type) {
    case Type::f16: return from_bits<half>(bits);
    case Type::bf16: return from_bits<bfloat16>(bits);
    case Type::f32: return from_bits<float>(bits);
    default: return from_bits<double>(bits);
  }
}

std::string to_text(Type type, Bits bits) {
  if (type == Type::boolean) return bits != 0 ? "true" : "false";
  if (type == Type::f64) return fmt::format("{}", to_double(type, bits));
  if (is_floating(type)) return fmt::format("{}", static_cast<float>(to_double(type, bits)));
  return is_signed(type) ? std::to_string(static_cast<std::int64_t>(bits)) : std::to_string(bits);
}

}  // namespace sublet::detail
