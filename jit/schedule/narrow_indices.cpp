// Indices have 64 bits, and a GPU takes two instructions to compare those and dozens to divide them. The
// sizes of a launch usually show that 32 will do.
#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Narrower : public ir::Rewriter {
 public:
  Narrower(const Setting& setting, const ir::Function& function)
      : Rewriter(function), nest_(setting, function) {}

 private:
  Value rewrite(Value value, const ir::Op& op) override {
    if (!ir::is_arithmetic(op.code) || nest_.motion(value).depends == 0) return copy(op);
    if (divides_integers(op) && is_within(op.lhs(), 0) && is_within(op.rhs(), 1))
      return b.convert(op.type, narrowed(op, Type::u32, Type::u32, static_cast<Bits>(ir::Division::small)));
    if (!ir::is_comparison(op.code)) return copy(op);

    // A bounds check compares the bits of an index as an unsigned number.
    if (const Value index = signed_form(op.lhs()); op.code == Opcode::lt && index != op.lhs()) {
      const Value extent = signed_form(op.rhs());
      if (counts_up_to(index, extent)) return b.boolean(true);
      // A negative index still looks like a large one.
      if (nest_.setting.target.is_gpu() && is_within(extent, 0) && nest_.range(index).low >= INT32_MIN &&
          highest(index) <= UINT32_MAX)
        return narrowed(op, Type::u32, Type::boolean);
    }
    const bool fits = source.input_type(op) == Type::i64 && is_within(op.lhs(), INT32_MIN) &&
                      is_within(op.rhs(), INT32_MIN);
    return fits && nest_.setting.target.is_gpu() ? narrowed(op, Type::i32, Type::boolean) : copy(op);
  }

  Value narrowed(const ir::Op& op, Type operands, Type result, Bits immediate = 0) {
    const Value lhs = b.convert(operands, map[op.lhs()]), rhs = b.convert(operands, map[op.rhs()]);
    return b.emit({op.code, result, {lhs, rhs}, immediate});
  }

  bool is_within(Value value, Wide low) const {
    return nest_.range(value).within(Interval::between(low, INT32_MAX));
  }

  /// What a uint64 was converted from, if that was signed.
  Value signed_form(Value value) const {
    const ir::Op& op = source[value];
    return op.code == Opcode::convert && op.type == Type::u64 && is_signed(source.input_type(op)) &&
                   is_integer(source.input_type(op))
               ? op.input()
               : value;
  }

  /// A length without the `max` that keeps it from being negative.
  Value unclamped(Value length) const {
    const ir::Op& op = source[length];
    return op.code == Opcode::max && source.constant(op.rhs()) == 0 ? unclamped(op.lhs()) : length;
  }

  /// The end of a counter that rises from 0 by 1. In every round it is positive.
  std::optional<Value> end_of(Value value) const {
    if (source[value].code != Opcode::counter) return std::nullopt;
    const auto [begin, end, step] = source[nest_.owner(value)].bounds(source[value].immediate);
    return source.constant(begin) == 0 && source.constant(step) == 1 ? std::optional(unclamped(end))
                                                                     : std::nullopt;
  }

  /// The rows of `segments` are checked against lengths that only turn out equal to their loop's end once the
  /// launch has dropped the checks on the offsets.
  bool counts_up_to(Value index, Value extent) const {
    const auto end = end_of(index);
    return end && source[extent].type == Type::i64 && nest_.form(*end) == nest_.form(unclamped(extent));
  }

  Interval range_of(const Affine& form) const {
    Interval sum = Interval::between(form.constant, form.constant);
    for (const auto& [atom, factor] : form.terms) {
      const Interval& values = nest_.range(static_cast<Value>(atom));
      sum.low += factor * (factor > 0 ? values.low : values.high);
      sum.high += factor * (factor > 0 ? values.high : values.low);
    }
    return sum;
  }

  /// `begin + k`, for a `k` below `end - begin`, is below `end`, which the ranges alone do not show.
  Wide highest(Value index) const {
    const Interval whole = Interval::all(Type::i64);
    Affine form = nest_.form(index);
    if (!range_of(form).within(whole)) return nest_.range(index).high;
    for (const auto& [atom, factor] : nest_.form(index).terms) {
      const auto end = end_of(static_cast<Value>(atom));
      if (end && factor == 1 && range_of(nest_.form(*end)).within(whole))
        form = form - Affine::of(atom) + nest_.form(*end) + -1;
    }
    return std::min(range_of(form).high, nest_.range(index).high);
  }

  Nest nest_;
};

}  // namespace

ir::Function narrow_indices(const Setting& setting, ir::Function function) {
  const auto gains = [](const ir::Op& op) { return ir::is_comparison(op.code) || divides_integers(op); };
  if (parallel_loop_of(function) == ir::no_value || std::ranges::none_of(function.ops, gains))
    return function;
  return Narrower(setting, function).run();
}

}  // namespace sublet::detail
