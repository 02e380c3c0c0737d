// Questions about views. A view is a chain of operations that ends in its root: a `buffer`, whose operands
// are its extents, or an `array`.
#pragma once

#include <span>

#include "ir/builder.hpp"

namespace sublet::detail::ir {

Value root_of(const Function& function, Value view);
/// Whether a `through` or a `segments` lies on the way to the root.
bool has_list(const Function& function, Value view);
/// The lists of those, and of theirs in turn.
std::vector<Value> lists_of(const Function& function, Value view);
/// Whether it is the `field` that makes structs of an array's words.
inline bool makes_structs(const Function& function, const Op& view) {
  return view.code == Opcode::field && function[view.parent()].code == Opcode::array;
}
std::size_t rank_of(const Function& function, Value view);

/// How many elements of the slice `op` lie in a parent whose axis is `whole` long. One that runs backwards is
/// clipped when it is recorded.
Value clipped_count(Builder& b, const Op& op, std::optional<Value> whole);

/// The extent that all rows share, or at most have; nothing for the ragged axis of `segments`.
std::optional<Value> extent_of(Builder& b, Value view, std::size_t axis);

/// The two halves of an immediate, as `extent` and `field` use it.
constexpr Bits pack(std::size_t high, std::size_t low) { return Bits{high} << 32 | low; }
constexpr std::size_t high_half(Bits immediate) { return immediate >> 32; }
constexpr std::size_t low_half(Bits immediate) { return immediate & 0xffffffff; }

}  // namespace sublet::detail::ir
