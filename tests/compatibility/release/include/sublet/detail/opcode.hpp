// The operations of the IR. Operands are in parentheses, and the immediate in brackets.
#pragma once

#include <cstdint>

namespace sublet::detail {

enum class Opcode : std::uint8_t {
  // Leaves
  constant,   // [bits]
  parameter,  // [index] a scalar parameter
  extent,     // [parameter << 32 | axis]
  buffer,     // [parameter, or a Reserved memory]
  argument,   // [host register] in a stage
  block_id,   // in scheduled code
  thread_id,  // in scheduled code
  counter,    // an index of the loop that owns the block

  // Pure and total. `ir::evaluate` gives their meaning.
  add,
  sub,
  mul,
  div,
  rem,
  mul_high,
  neg,
  abs,
  min,
  max,
  bit_and,
  bit_or,
  bit_xor,
  bit_not,
  shl,
  shr,
  popcount,
  leading_zeros,
  trailing_zeros,
  eq,
  ne,
  lt,
  le,
  logical_and,  // guards its right operand
  logical_or,   // guards its right operand
  select,       // (condition, a, b) guards a and b
  convert,
  bitcast,
  math,  // [MathFunction]

  // Views, until they are lowered. Each takes its parent first.
  slice,      // (parent, begin, count, step) [axis]
  reshape,    // (parent, valid, extents...)
  transpose,  // (parent, axes...)
  split,      // (parent, length) [axis] makes two axes of one
  through,    // (parent, list)
  segments,   // (parent, offsets)
  row,        // (parent, subscript)
  field,      // (parent, count if an array) [size << 32 | offset]
  unchecked,  // (parent)

  // Traced accesses, which take a view and its subscripts
  expect,    // (condition, value) gives the value, and faults if it is needed when the condition fails
  read,      // (view, subscripts...)
  read_or,   // (view, subscripts..., fallback)
  contains,  // (view, subscripts...)
  write,     // (view, subscripts..., value)
  update,    // (view, subscripts..., value, expected) [AtomicOp]

  // Lowered accesses, which take a memory, an offset in units of the value's type, and a predicate
  check,   // (index, extent) whether 0 <= index < extent
  load,    // (memory, offset, enabled) [Coherence]
  store,   // (memory, offset, enabled, value)
  atomic,  // (memory, offset, enabled, value, expected) [AtomicOp]
  report,  // (failed, index, extent) records a fault

  // Storage
  variable,     // (initial)
  get,          // (variable)
  set,          // (variable, value)
  array,        // (initial, extents...) [Space]
  accumulator,  // [Reduction] collects what the next parallel loop feeds it
  feed,         // (accumulator, value, index)
  total,        // (accumulator) [0 for the value, 1 for its index]
  prefix,       // (value) the sum of the values of all earlier items
  print,        // (values...)

  // Control
  branch,  // (condition) with two blocks
  loop,    // (begin, end, step)
  repeat,  // runs until a break
  break_,  // leaves the innermost loop or repeat
  continue_,
  parallel,  // (begin, end, step) for each axis [LoopKind]; groups add their shape

  // Cooperation, in scheduled code
  barrier,
  fence,    // orders this thread's accesses for the whole device
  shuffle,  // (value, lane) the 32-bit value that another lane of the warp holds
};

// X(name, arity): the functions of <cmath> that the math libraries of all targets share.
// clang-format off
#define SUBLET_MATH_FUNCTIONS(X) \
  X(sqrt, 1) X(floor, 1) X(ceil, 1) X(trunc, 1) X(round, 1) X(rint, 1) X(copysign, 2) X(fma, 3) \
  X(exp, 1) X(exp2, 1) X(exp10, 1) X(expm1, 1) X(log, 1) X(log2, 1) X(log10, 1) X(log1p, 1) X(logb, 1) \
  X(sin, 1) X(cos, 1) X(tan, 1) X(asin, 1) X(acos, 1) X(atan, 1) X(atan2, 2) \
  X(sinh, 1) X(cosh, 1) X(tanh, 1) X(asinh, 1) X(acosh, 1) X(atanh, 1) \
  X(pow, 2) X(cbrt, 1) X(hypot, 2) X(erf, 1) X(erfc, 1) X(tgamma, 1) X(lgamma, 1) \
  X(fmod, 2) X(remainder, 2) X(fdim, 2) X(nextafter, 2)
// clang-format on

enum class MathFunction : std::uint8_t {
#define SUBLET_ENUMERATE(name, arity) name,
  SUBLET_MATH_FUNCTIONS(SUBLET_ENUMERATE)
#undef SUBLET_ENUMERATE
};

enum class AtomicOp : std::uint8_t { add, min, max, bit_and, bit_or, bit_xor, exchange, compare_exchange };
enum class Reduction : std::uint8_t { sum, min, max, min_loc, max_loc };
enum class Space : std::uint8_t { local, shared, per_item };
enum class ParameterKind : std::uint8_t { value, constant, in, mut };
enum class ScanKind : std::uint8_t { exclusive, inclusive };

enum class LoopKind : std::uint8_t {
  items,        // parallel_for
  scan,         // parallel_for with a `prefix`
  groups,       // parallel_groups
  phase,        // group.each(extents, body)
  whole_phase,  // group.each(body)
};

}  // namespace sublet::detail
