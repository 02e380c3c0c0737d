#include "ir/views.hpp"

namespace sublet::detail::ir {

using enum Opcode;

Value root_of(const Function& function, Value view) {
  while (is_view(function[view].code)) view = function[view].parent();
  return view;
}

bool has_list(const Function& function, Value view) {
  for (; is_view(function[view].code); view = function[view].parent()) {
    if (function[view].code == through || function[view].code == segments) return true;
  }
  return false;
}

std::vector<Value> lists_of(const Function& function, Value view) {
  std::vector<Value> lists;
  for (; is_view(function[view].code); view = function[view].parent()) {
    if (function[view].code != through && function[view].code != segments) continue;
    lists.push_back(function[view].list());
    for (const Value inner : lists_of(function, function[view].list())) lists.push_back(inner);
  }
  return lists;
}

std::size_t rank_of(const Function& function, Value view) {
  const Op& op = function[view];
  switch (op.code) {
    case buffer:
    case array:
    case transpose:
    case reshape: return op.repeated().size();
    case split:
    case segments: return rank_of(function, op.parent()) + 1;
    case row: return rank_of(function, op.parent()) - 1;
    case field:
      if (makes_structs(function, op)) return rank_of(function, op.parent()) - 1;
      return rank_of(function, op.parent()) + (op.has(Role::count) ? 1 : 0);
    default: return rank_of(function, op.parent());
  }
}

Value clipped_count(Builder& b, const Op& op, std::optional<Value> whole) {
  const Value begin = op.begin(), count = op.count(), step = op.step();
  if (!whole || b.constant_of(step).value_or(1) < 0) return count;
  const Value room = b.constant_of(step) == 1 ? b.sub(*whole, begin) : b.trip_count(begin, *whole, step);
  if (count == room || count == b.max(room, Imm{0})) return count;
  return b.max(b.min(count, room), Imm{0});
}

std::optional<Value> extent_of(Builder& b, Value view, std::size_t axis) {
  const Op op = b.function()[view];
  const auto parent = [&](std::size_t parent_axis) { return extent_of(b, op.parent(), parent_axis); };
  switch (op.code) {
    case buffer:
    case array:
    case reshape: return op.repeated()[axis];
    case slice: return axis == op.immediate ? clipped_count(b, op, parent(axis)) : parent(axis);
    case transpose: return parent(b.function()[op.repeated()[axis]].immediate);
    case row: return parent(axis + 1);
    case through: return axis == 0 ? extent_of(b, op.list(), 0) : parent(axis);
    case field: return axis < rank_of(b.function(), op.parent()) ? parent(axis) : op.count();
    case split:
      if (axis == op.immediate) {
        // Written so that no length can overflow it.
        const auto whole = parent(axis);
        return whole ? std::optional(b.trip_count(b.index(0), *whole, op.length())) : std::nullopt;
      }
      return axis == op.immediate + 1 ? op.length() : parent(axis < op.immediate ? axis : axis - 1);
    case segments:
      if (axis == 0) {
        const auto offsets = extent_of(b, op.list(), 0);
        return offsets ? std::optional(b.max(b.sub(*offsets, Imm{1}), Imm{0})) : std::nullopt;
      }
      return axis == 1 ? std::nullopt : parent(axis - 1);
    default: return parent(axis);
  }
}

}  // namespace sublet::detail::ir
