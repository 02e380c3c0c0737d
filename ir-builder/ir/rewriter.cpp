#include "ir/rewriter.hpp"

namespace sublet::detail::ir {

void Rewriter::rewrite_block(const Block& block) {
  for (const Value value : block.ops) map[value] = rewrite(value, source[value]);
}

void Rewriter::merge_loads() {
  std::vector<bool> written(source.size());
  for (const Op& op : source.ops) {
    if (ir::writes_memory(op.code)) written[op.memory()] = true;
  }
  for (const Value value : source.body.ops) {
    if (source[value].code == Opcode::buffer && !written[value]) b.set_read_only(copy(source[value]));
  }
}

Op Rewriter::mapped(const Op& op) const {
  Op result{op.code, op.type, op.operands, op.immediate, op.site};
  for (Value& operand : result.operands) operand = map[operand];
  return result;
}

Value Rewriter::copy(const Op& op) {
  if (op.code == Opcode::branch) {
    if (const auto known = b.constant_of(map[op.condition()])) {
      rewrite_block(op.blocks[*known != 0 ? 0 : 1]);
      return no_value;
    }
  }
  return copy_blocks(op, [] {});
}

Value Rewriter::copy_blocks(const Op& op, FunctionRef<void()> prologue) {
  Op result = mapped(op);
  for (const Block& block : op.blocks) {
    b.open(block.ops.size());
    for (const Value counter : block.counters) map[counter] = b.counter(source[counter].type);
    prologue();
    rewrite_block(block);
    result.blocks.push_back(b.close());
  }
  return b.emit(std::move(result));
}

}  // namespace sublet::detail::ir
