#include "jit/model/runs.hpp"

#include <numeric>
#include <set>

namespace sublet::detail {

using ir::Value;

Runs::Runs(const Nest& nest, Value loop, std::size_t axis)
    : nest_(nest), counter_(nest[loop].body().counters[axis]), dim_(bit_of(nest.dim_of(loop) + axis)) {}

bool Runs::follows(Value value) const {
  if (const ir::Op& op = nest_[value]; op.code == Opcode::address) {
    return follows(op.operands.back()) &&
           std::none_of(op.operands.begin(), op.operands.end() - 1, [&](Value each) { return varies(each); });
  }
  const Affine& form = nest_.form(value);
  return form.factor_of(counter_) == 1 && std::ranges::none_of(form.terms, [&](const Affine::Term& term) {
           return term.atom != counter_ && varies(static_cast<Value>(term.atom));
         });
}

std::int64_t Runs::multiple(Value value) const {
  if (!is_integer(nest_[value].type)) return 1;
  if (const auto known = multiples_.find(value); known != multiples_.end()) return known->second;
  const ir::Op& op = nest_[value];
  const auto of = [&](std::size_t k) { return multiple(op.operands[k]); };
  std::int64_t result = 1;
  switch (op.code) {
    using enum Opcode;
    case constant: result = static_cast<std::int64_t>(std::gcd(op.immediate, Bits{longest})); break;
    case counter: {
      const ir::Bounds bounds = nest_[nest_.owner(value)].bounds(op.immediate);
      result = std::min(multiple(bounds.begin), value == counter_ ? longest : multiple(bounds.step));
      break;
    }
    case convert:
    case shl:
    case neg: result = of(0); break;
    case add:
    case sub:
    case min:
    case max: result = std::min(of(0), of(1)); break;
    case select: result = std::min(of(1), of(2)); break;
    case mul: result = of(0) * of(1); break;
    case bit_and: result = std::max(of(0), of(1)); break;
    case address:
      result = of(0);
      for (std::size_t k = 1; k < op.operands.size(); k += 2) result = std::min(result * of(k), of(k + 1));
      break;
    default: break;
  }
  return multiples_[value] = std::min(result, longest);
}

std::int64_t Runs::steady_for(Value condition) const {
  const ir::Op& op = nest_[condition];
  if (!varies(condition)) return longest;
  if (!ir::is_arithmetic(op.code)) return 1;
  if (nest_.function.input_type(op) == Type::boolean) {
    if (const auto known = multiples_.find(condition); known != multiples_.end()) return known->second;
    std::int64_t run = longest;
    for (const Value operand : op.operands)
      run = std::min(run, nest_[operand].type == Type::boolean ? steady_for(operand) : 1);
    return multiples_[condition] = run;
  }
  if (op.code != Opcode::lt && op.code != Opcode::le) return 1;
  // `x < limit` and `limit <= x` change just as x reaches the limit.
  const Value x = compared_value(nest_, op.code == Opcode::lt ? op.lhs() : op.rhs());
  const Value limit = op.code == Opcode::lt ? op.rhs() : op.lhs();
  return follows(x) && !varies(limit) ? std::min(multiple(x), multiple(limit)) : 1;
}

std::int64_t Runs::width_of(const ir::Op& access) const {
  const ir::Op& memory = nest_[access.memory()];
  if (memory.code != Opcode::buffer || !follows(access.offset())) return 0;
  const Plan& plan = nest_.setting.plan;
  if (!nest_.setting.known.aligned || plan.memories[memory.immediate].source != Memory::Source::parameter ||
      plan.program.parameters[plan.memories[memory.immediate].index].rank == 0)
    return 1;
  const std::int64_t widest = 16 / size_of(ir::accessed_type(nest_.function, access));
  return std::min({widest, multiple(access.offset()), steady_for(access.enabled())});
}

Value compared_value(const Nest& nest, Value value) {
  const ir::Op& op = nest[value];
  if (op.code != Opcode::convert || !is_integer(op.type) || size_of(op.type) < 4 ||
      !is_integer(nest.function.input_type(op)))
    return value;
  const bool is_whole = size_of(op.type) == 8 ? size_of(nest.function.input_type(op)) == 8
                                              : nest.range(op.input()).within(Interval::all(Type::i32));
  return is_whole ? compared_value(nest, op.input()) : value;
}

std::vector<Value> loads_behind(const Nest& nest, Value value, Value loop) {
  std::set<Value> seen;
  for (std::vector work{value}; !work.empty();) {
    const Value next = work.back();
    work.pop_back();
    if (nest.is_inside(next, loop) && seen.insert(next).second)
      work.insert(work.end(), nest[next].operands.begin(), nest[next].operands.end());
  }
  std::erase_if(seen, [&](Value each) { return nest[each].code != Opcode::load; });
  return {seen.begin(), seen.end()};
}

}  // namespace sublet::detail
