// No processor divides integers quickly, and index arithmetic is full of `/` and
// `%`.
#include <algorithm>

#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

/// `finish_entry` leaves to the host all that is computed from the divisor alone.
class Multiplier : public ir::Rewriter {
 public:
  explicit Multiplier(const ir::Function& function) : Rewriter(function), uniform_(find_uniform(function)) {}

 private:
  Value rewrite(Value value, const ir::Op& op) override {
    if (!divides_integers(op) || uniform_[value] || !uniform_[op.rhs()] || source.constant(op.rhs()))
      return copy(op);
    const Value x = map[op.lhs()], divisor = map[op.rhs()];
    const bool small = op.as<ir::Division>() == ir::Division::small;
    const Value quotient = small ? small_quotient(x, divisor) : any_quotient(x, divisor);
    const Value result = op.code == Opcode::div ? quotient : b.sub(x, b.mul(quotient, divisor));
    return small ? result : b.select(b.eq(divisor, Imm{0}), b.constant(op.type, 0), result);
  }

  /// The reciprocal, rounded up, is exact for any x below 2^31.
  Value small_quotient(Value x, Value divisor) {
    const Value wide = b.max(b.convert(Type::u64, divisor), Imm{1});
    const Value shift =
        b.sub(b.constant(Type::u64, 31 + 64), b.apply(Opcode::leading_zeros, b.sub(wide, Imm{1})));
    const Value reciprocal = b.convert(Type::u32, b.ceil_div(b.shl(b.constant(Type::u64, 1), shift), wide));
    const Value scaled = b.mul(b.convert(Type::u64, x), b.convert(Type::u64, reciprocal));
    return b.convert(Type::u32, b.shr(scaled, shift));
  }

  /// Barrett's method: with the reciprocal rounded down, the quotient of the magnitudes is at most 1 short.
  Value any_quotient(Value x, Value divisor) {
    const Type type = b.type(x), bits = size_of(type) == 8 ? Type::u64 : Type::u32;
    const Value top = b.convert(bits, b.apply(Opcode::abs, x)),
                bottom = b.convert(bits, b.apply(Opcode::abs, divisor));
    const Value guess = b.apply(Opcode::mul_high, top, b.div(b.constant(bits, -1), bottom));
    const Value is_short = b.le(bottom, b.sub(top, b.mul(guess, bottom)));
    const Value quotient = b.convert(type, b.add(guess, b.convert(bits, is_short)));
    if (!is_signed(type)) return quotient;
    return b.select(b.lt(b.apply(Opcode::bit_xor, x, divisor), Imm{0}), b.apply(Opcode::neg, quotient),
                    quotient);
  }

  std::vector<bool> uniform_;
};

}  // namespace

std::vector<bool> find_uniform(const ir::Function& function) {
  std::vector<bool> uniform(function.size());
  for (Value value = 0; value < function.size(); ++value) {
    const ir::Op& op = function[value];
    uniform[value] = op.code == Opcode::constant || op.code == Opcode::argument ||
                     (ir::is_arithmetic(op.code) && !is_floating(op.type) &&
                      std::ranges::all_of(op.operands, [&](Value operand) { return uniform[operand]; }));
  }
  return uniform;
}

ir::Function multiply_for_divisions(ir::Function function) {
  return std::ranges::any_of(function.ops, divides_integers) ? Multiplier(function).run()
                                                             : std::move(function);
}

}  // namespace sublet::detail
