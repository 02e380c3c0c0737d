#include "jit/schedule/matrix/recomputer.hpp"

namespace sublet::detail {

using ir::Value;

Value Recomputer::at(std::int64_t k, Value value) {
  if (!nest_.is_inside(value, scope_)) return outside_[value];
  const ir::Op& op = nest_[value];
  if (k != 0 && !runs_->varies(value)) k = 0;
  if (k != 0 && op.type == Type::boolean) k -= k % runs_->steady_for(value);
  if (const auto found = known_.find({k, value}); found != known_.end()) return found->second;
  if (k != 0 && value == runs_->counter()) return b.add(at(0, value), ir::Imm{k});

  ir::Op made{op.code, op.type, op.operands, op.immediate, op.site};
  for (Value& operand : made.operands) operand = at(k, operand);
  if (op.code == Opcode::load && guard_ != ir::no_value)
    made.operand(ir::Role::enabled) = b.both(made.enabled(), guard_);
  return known_[{k, value}] = b.emit(std::move(made));
}

}  // namespace sublet::detail
