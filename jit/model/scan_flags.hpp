#pragma once

#include <algorithm>

#include "ir/ir.hpp"

namespace sublet::detail {

/// If the terms of a stage's scan are integers that count a bool, that bool; else `no_value`.
inline ir::Value flag_of_scan(const ir::Function& stage) {
  const ir::Op& prefix = *std::ranges::find(stage.ops, Opcode::prefix, &ir::Op::code);
  if (!is_integer(prefix.type)) return ir::no_value;
  ir::Value term = prefix.value();
  while (stage[term].code == Opcode::convert && is_integer(stage[term].type)) term = stage[term].input();
  const ir::Op& op = stage[term];
  if (op.code == Opcode::select && is_integer(op.type) && stage.constant(op.if_true()) == 1 &&
      stage.constant(op.if_false()) == 0)
    return op.condition();
  return op.type == Type::boolean ? term : ir::no_value;
}

}  // namespace sublet::detail
