// The operations of the IR. Operands are in parentheses, and the immediate in brackets.
#pragma once

#include <cstdint>
#include <sublet/detail/interface.hpp>

namespace sublet::detail {

/// These values never leave the library, so they may be renumbered.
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
  mirror,     // (parent, first, sign) [axis] the whole axis, in either direction
  unchecked,  // (parent)

  // Traced accesses, which take a view and its subscripts
  expect,    // (condition, value) gives the value, and faults if it is needed when the condition fails
  revised,   // (original, current) [operations just before it that only `current` needs] while tracing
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

/// The number that stands for `code` for good, in digests and in users' programs.
Operation fixed_number(Opcode code);
/// The opcode that a user's program means.
Opcode opcode_of(Operation operation);

}  // namespace sublet::detail
