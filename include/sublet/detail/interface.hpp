// The numbers that are compiled into users' programs and hashed into tuning records, and the check that
// headers and library agree on them. A number never changes, and is never given another meaning.
#pragma once

#include <cstdint>
#include <sublet/detail/export.hpp>

namespace sublet::detail {

// clang-format off
enum class Type : std::uint8_t {
  none = 0, boolean = 1, i8 = 2, i16 = 3, i32 = 4, i64 = 5, u8 = 6, u16 = 7, u32 = 8, u64 = 9, f16 = 10,
  bf16 = 11, f32 = 12, f64 = 13,
};

/// What the headers ask the library to record, and the arithmetic that a launch does on the host. The gaps are
/// operations that only the compiler knows.
enum class Operation : std::uint8_t {
  add = 8, sub = 9, mul = 10, div = 11, rem = 12, neg = 14, abs = 15, min = 16, max = 17, bit_and = 18,
  bit_or = 19, bit_xor = 20, bit_not = 21, shl = 22, shr = 23, popcount = 24, leading_zeros = 25,
  trailing_zeros = 26, eq = 27, ne = 28, lt = 29, le = 30, logical_and = 31, logical_or = 32, select = 33,
  bitcast = 35, through = 41, segments = 42, row = 43, unchecked = 45, read = 47, read_or = 48,
  contains = 49, break_ = 69, continue_ = 70,
  constant = 0, mul_high = 13, convert = 34, math = 36, rsqrt = 80,
};

enum class MathFunction : std::uint8_t {
  sqrt = 0, floor = 1, ceil = 2, trunc = 3, round = 4, rint = 5, copysign = 6, fma = 7, exp = 8, exp2 = 9,
  exp10 = 10, expm1 = 11, log = 12, log2 = 13, log10 = 14, log1p = 15, logb = 16, sin = 17, cos = 18,
  tan = 19, asin = 20, acos = 21, atan = 22, atan2 = 23, sinh = 24, cosh = 25, tanh = 26, asinh = 27,
  acosh = 28, atanh = 29, pow = 30, cbrt = 31, hypot = 32, erf = 33, erfc = 34, tgamma = 35, lgamma = 36,
  fmod = 37, remainder = 38, fdim = 39, nextafter = 40,
};

// X(name, arity): the functions of <cmath> that the math libraries of all targets share, in the
// order of their numbers.
#define SUBLET_MATH_FUNCTIONS(X) \
  X(sqrt, 1) X(floor, 1) X(ceil, 1) X(trunc, 1) X(round, 1) X(rint, 1) X(copysign, 2) X(fma, 3) \
  X(exp, 1) X(exp2, 1) X(exp10, 1) X(expm1, 1) X(log, 1) X(log2, 1) X(log10, 1) X(log1p, 1) X(logb, 1) \
  X(sin, 1) X(cos, 1) X(tan, 1) X(asin, 1) X(acos, 1) X(atan, 1) X(atan2, 2) \
  X(sinh, 1) X(cosh, 1) X(tanh, 1) X(asinh, 1) X(acosh, 1) X(atanh, 1) \
  X(pow, 2) X(cbrt, 1) X(hypot, 2) X(erf, 1) X(erfc, 1) X(tgamma, 1) X(lgamma, 1) \
  X(fmod, 2) X(remainder, 2) X(fdim, 2) X(nextafter, 2)

enum class AtomicOp : std::uint8_t {
  add = 0, min = 1, max = 2, bit_and = 3, bit_or = 4, bit_xor = 5, exchange = 6, compare_exchange = 7,
};
// clang-format on

enum class Reduction : std::uint8_t { sum = 0, min = 1, max = 2, min_loc = 3, max_loc = 4 };
enum class Space : std::uint8_t { local = 0, shared = 1, per_item = 2, tile = 3 };
enum class ParameterKind : std::uint8_t { value = 0, constant = 1, in = 2, mut = 3 };
enum class ScanKind : std::uint8_t { exclusive = 0, inclusive = 1 };

enum class LoopKind : std::uint8_t {
  items = 0,        // parallel_for
  scan = 1,         // parallel_for with a `prefix`
  groups = 2,       // parallel_groups
  phase = 3,        // group.each(extents, body)
  whole_phase = 4,  // group.each(body)
  inner = 5,        // a parallel_for in an item, which the headers ask for as `items`
};

/// Rises when the headers need a function that the last release lacks, or lay out a struct differently.
inline constexpr std::uint32_t interface_revision = 2;

/// A hash of the numbers above that the headers pass to the library.
consteval std::uint32_t interface_numbers() {
  std::uint32_t hash = 0x811c9dc5;  // FNV-1a
  const auto mix = [&](auto... numbers) {
    ((hash = (hash ^ static_cast<std::uint32_t>(numbers)) * 0x01000193), ...);
  };
  mix(Type::none, Type::boolean, Type::i8, Type::i16, Type::i32, Type::i64, Type::u8, Type::u16, Type::u32,
      Type::u64, Type::f16, Type::bf16, Type::f32, Type::f64);
  mix(Operation::add, Operation::sub, Operation::mul, Operation::div, Operation::rem, Operation::neg,
      Operation::abs, Operation::min, Operation::max, Operation::bit_and, Operation::bit_or,
      Operation::bit_xor, Operation::bit_not, Operation::shl, Operation::shr, Operation::popcount,
      Operation::leading_zeros, Operation::trailing_zeros, Operation::eq, Operation::ne, Operation::lt,
      Operation::le, Operation::logical_and, Operation::logical_or, Operation::select, Operation::bitcast,
      Operation::through, Operation::segments, Operation::row, Operation::unchecked, Operation::read,
      Operation::read_or, Operation::contains, Operation::break_, Operation::continue_);
  mix(AtomicOp::add, AtomicOp::min, AtomicOp::max, AtomicOp::bit_and, AtomicOp::bit_or, AtomicOp::bit_xor,
      AtomicOp::exchange, AtomicOp::compare_exchange);
  mix(Reduction::sum, Reduction::min, Reduction::max, Reduction::min_loc, Reduction::max_loc);
  mix(Space::local, Space::shared, Space::per_item);
  mix(ParameterKind::value, ParameterKind::constant, ParameterKind::in, ParameterKind::mut);
  mix(ScanKind::exclusive, ScanKind::inclusive);
  mix(LoopKind::items, LoopKind::scan, LoopKind::groups, LoopKind::phase, LoopKind::whole_phase);
#define SUBLET_MIX(name, arity) mix(MathFunction::name);
  SUBLET_MATH_FUNCTIONS(SUBLET_MIX)
#undef SUBLET_MIX
  return hash;
}

/// The library defines this member for each version of the headers that it can serve. It is data, so the
/// loader binds it before any code runs; and its name is the advice in the loader's error. A plugin is
/// refused by `dlopen`, and its host lives on.
template <std::uint32_t Revision, std::uint32_t Numbers>
struct SUBLET_API Headers {
  static const volatile bool do_not_match_libsublet_so_update_the_library_or_recompile_with_its_headers;
};
using TheseHeaders = Headers<interface_revision, interface_numbers()>;
template <>
const volatile bool TheseHeaders::do_not_match_libsublet_so_update_the_library_or_recompile_with_its_headers;

// No optimiser or linker may drop a volatile read.
[[maybe_unused]] static const bool headers_match =
    TheseHeaders::do_not_match_libsublet_so_update_the_library_or_recompile_with_its_headers;

}  // namespace sublet::detail
