// What programs have compiled in. This file is compiled with the release's headers too, so it cannot drift.
//
// A number here never changes. If a layout must, raise `interface_revision`, and see to it that programs
// built with earlier headers are served or refused.
#include <cstddef>
#include <sublet/sublet.hpp>

namespace sublet::detail {
namespace {

#ifdef RELEASED_HEADERS
using Operation = Opcode;
#endif

template <class... Enum>
constexpr bool count_from(int number, Enum... values) {
  return ((static_cast<int>(values) == number++) && ...);
}

static_assert([] {
  using enum Type;
  return count_from(0, none, boolean, i8, i16, i32, i64, u8, u16, u32, u64, f16, bf16, f32, f64);
}());
static_assert([] {
  using enum Operation;
  return count_from(8, add, sub, mul, div, rem) &&
         count_from(14, neg, abs, min, max, bit_and, bit_or, bit_xor, bit_not, shl, shr, popcount,
                    leading_zeros, trailing_zeros, eq, ne, lt, le, logical_and, logical_or, select) &&
         count_from(35, bitcast) && count_from(41, through, segments, row) && count_from(45, unchecked) &&
         count_from(47, read, read_or, contains) && count_from(69, break_, continue_);
}());
static_assert([] {
  using enum MathFunction;
  return count_from(0, sqrt, floor, ceil, trunc, round, rint, copysign, fma, exp, exp2, exp10, expm1, log,
                    log2, log10, log1p, logb, sin, cos, tan, asin, acos, atan, atan2, sinh, cosh, tanh, asinh,
                    acosh, atanh, pow, cbrt, hypot, erf, erfc, tgamma, lgamma, fmod, remainder, fdim,
                    nextafter);
}());
// The library indexes tables that are made from this list.
#define NUMBER(name, arity) , MathFunction::name
static_assert(count_from(0 SUBLET_MATH_FUNCTIONS(NUMBER)));
static_assert([] {
  using enum AtomicOp;
  return count_from(0, add, min, max, bit_and, bit_or, bit_xor, exchange, compare_exchange);
}());
static_assert(count_from(0, Reduction::sum, Reduction::min, Reduction::max, Reduction::min_loc,
                         Reduction::max_loc));
static_assert(count_from(0, Space::local, Space::shared, Space::per_item));
static_assert(count_from(0, ParameterKind::value, ParameterKind::constant, ParameterKind::in,
                         ParameterKind::mut));
static_assert(count_from(0, ScanKind::exclusive, ScanKind::inclusive));
static_assert(count_from(0, LoopKind::items, LoopKind::scan, LoopKind::groups, LoopKind::phase,
                         LoopKind::whole_phase));
static_assert(count_from(0, Argument::Kind::scalar, Argument::Kind::buffer, Argument::Kind::host_memory));

static_assert(count_from(0, Math::standard, Math::strict, Math::fast));
static_assert(count_from(0, Access::read, Access::write, Access::overwrite));
static_assert(count_from(0, Layout::adjacent, Layout::strided) &&
              count_from(0, Fusion::fused, Fusion::separate));
static_assert(count_from(0, Staging::none, Staging::shared) &&
              count_from(0, Compiler::llvm, Compiler::vendor));
static_assert(count_from(0, Aliasing::proven, Aliasing::unknown) &&
              count_from(0, Stored::reuse, Stored::replace));
static_assert(count_from(0, Trial::Outcome::timed, Trial::Outcome::dropped, Trial::Outcome::failed,
                         Trial::Outcome::wrong_result));

// Binding every member notices a new one that hides in padding.
[[maybe_unused]] void count_members(Schedule& schedule, KernelOptions& kernel, TuneOptions& tune,
                                    Trial& trial, Argument& argument, ElementType& element) {
#ifdef RELEASED_HEADERS
  [[maybe_unused]] auto& [block, items, unroll, layout, fusion, staging, compiler, aliasing] = schedule;
#else
  [[maybe_unused]] auto& [block, items, unroll, layout, fusion, staging, compiler, aliasing, order, team,
                          parts, loops] = schedule;
#endif
  [[maybe_unused]] auto& [names, math] = kernel;
  [[maybe_unused]] auto& [budget, stored, candidates] = tune;
  [[maybe_unused]] auto& [choice, tried, outcome, microseconds, note] = trial;
  [[maybe_unused]] auto& [kind, writable, held, bits, part, extents, host] = argument;
  [[maybe_unused]] auto& [type, size, structure] = element;
}
static_assert(sizeof(Handle) == 12 && sizeof(Bounds) == 36 && sizeof(Number) == 16 &&
              sizeof(ElementType) == 24);
static_assert(sizeof(Part) == 32 && sizeof(Loan) == 32 && sizeof(Argument) == 80 && sizeof(Stats) == 64);
static_assert(offsetof(Schedule, layout) == 52 && offsetof(Schedule, aliasing) == 56);
static_assert(sizeof(KernelOptions) == 32 && sizeof(Kernel) == 32 && sizeof(KernelBuilder) == 8);
#ifdef RELEASED_HEADERS
static_assert(sizeof(Schedule) == 64 && sizeof(Trial) == 120 && sizeof(TuneReport) == 144);
#else
static_assert(sizeof(Schedule) == 120 && sizeof(Trial) == 176 && sizeof(TuneReport) == 200);
static_assert(count_from(1, Staging::shared, Staging::tiles, Staging::matrices));
static_assert(count_from(2, Argument::Kind::host_memory, Argument::Kind::reference));
static_assert(count_from(2, Space::per_item, Space::tile));
#endif
static_assert(sizeof(TuneOptions) == 40);
static_assert(sizeof(Device) == 8 && sizeof(Graph) == 16 && sizeof(Target) == 40 && sizeof(Binary) == 120);

}  // namespace
}  // namespace sublet::detail
