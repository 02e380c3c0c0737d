#include "ir/hash.hpp"

namespace sublet::detail::ir {
namespace {

/// Writes operations in program order. A leaf is spelled out at each use; any other operand is named by
/// its position in that order.
class Serializer {
 public:
  Serializer(Hasher& hasher, const Function& function)
      : hasher_(hasher), function_(function), positions_(function.size(), no_value) {}

  void add_block(const Block& block) {
    hasher_.add(block.counters.size());
    for (const Value counter : block.counters) add_op(counter);
    for (const Value value : block.ops) {
      if (!is_leaf(function_[value].code)) add_op(value);
    }
    hasher_.add(no_value);
  }

 private:
  void add_op(Value value) {
    const Op& op = function_[value];
    positions_[value] = next_position_++;
    hasher_.add(fixed_number(op.code)).add(op.type).add(op.immediate).add(op.operands.size());
    for (const Value operand : op.operands) add_operand(operand);
    hasher_.add(op.blocks.size());
    for (const Block& block : op.blocks) add_block(block);
  }

  void add_operand(Value value) {
    const Op& op = function_[value];
    hasher_.add(positions_[value]);
    if (is_leaf(op.code)) hasher_.add(fixed_number(op.code)).add(op.type).add(op.immediate);
  }

  Hasher& hasher_;
  const Function& function_;
  std::vector<Value> positions_;
  Value next_position_ = 0;
};

}  // namespace

void add_to(Hasher& hasher, const Function& function) {
  Serializer(hasher, function).add_block(function.body);
}

}  // namespace sublet::detail::ir
