#include "ir/narrow_floats.hpp"

namespace sublet::detail::ir {
namespace {

using Conversion = Value (*)(Builder&, Value);

/// A conversion of an unknown input, to compare code with.
class Pattern {
 public:
  Pattern(Conversion conversion, Type from) {
    Builder b;
    input_ = b.emit({Opcode::parameter, from});
    result_ = conversion(b, input_);
    code_ = b.finish();
  }

  std::optional<Value> input_of(const Function& function, Value value) const {
    std::optional<Value> input;
    return matches(function, value, result_, input) ? input : std::nullopt;
  }

 private:
  bool matches(const Function& function, Value value, Value model, std::optional<Value>& input) const {
    const Op &op = function[value], &wanted = code_[model];
    if (op.type != wanted.type) return false;
    if (model == input_) return input ? value == input : (input = value).has_value();
    return op.code == wanted.code && op.immediate == wanted.immediate &&
           std::ranges::equal(op.operands, wanted.operands,
                              [&](Value x, Value y) { return matches(function, x, y, input); });
  }

  Function code_;
  Value input_ = no_value, result_ = no_value;
};

/// Never destroyed, since the destructors of other globals may launch.
template <Conversion Convert, Type From>
std::optional<Value> input_of(const Function& function, Value value) {
  static const Pattern& pattern = *new Pattern(Convert, From);
  return pattern.input_of(function, value);
}

/// The bits of a float, raised so that dropping the lowest `dropped` of them rounds it.
Value biased(Builder& b, Value single, std::int64_t dropped) {
  const Value bits = b.bitcast(Type::u32, single);
  const Value odd = b.both(b.shr(bits, Imm{dropped}), Imm{1});
  return b.add(b.add(bits, Imm{(std::int64_t{1} << (dropped - 1)) - 1}), odd);
}

}  // namespace

Value to_bfloat16(Builder& b, Value single) {
  const Value rounded = b.shr(biased(b, single, 16), Imm{16});
  const Value quiet_nan = b.constant(Type::u32, 0x7fc0);
  return b.bitcast(Type::bf16, b.convert(Type::u16, b.select(b.ne(single, single), quiet_nan, rounded)));
}

Value from_bfloat16(Builder& b, Value value) {
  return b.bitcast(Type::f32, b.shl(b.convert(Type::u32, b.bitcast(Type::u16, value)), Imm{16}));
}

Value to_tf32(Builder& b, Value single) {
  const Value rounded = b.both(biased(b, single, 13), Imm{0xffffe000});
  const Value quiet_nan = b.constant(Type::u32, 0x7fc00000);
  return b.bitcast(Type::f32, b.select(b.ne(single, single), quiet_nan, rounded));
}

Value widen(Builder& b, Type type, Value value) {
  return b.convert(type, b.type(value) == Type::bf16 ? from_bfloat16(b, value) : value);
}

Bits rounded(Format format, Bits single) {
  // The builder folds constants, so there is one definition.
  Builder b;
  const Value x = b.constant(Type::f32, static_cast<std::int64_t>(single));
  const Value result = format == Format::half   ? b.convert(Type::f16, x)
                       : format == Format::tf32 ? to_tf32(b, x)
                                                : to_bfloat16(b, x);
  return b.function()[result].immediate;
}

std::optional<Value> widened_from(const Function& function, Value value) {
  const Op& op = function[value];
  if (op.code == Opcode::convert && size_of(function.input_type(op)) <= 2) return op.input();
  return input_of<from_bfloat16, Type::bf16>(function, value);
}

std::optional<Rounding> rounded_from(const Function& function, Value value) {
  const Op& op = function[value];
  if (op.code == Opcode::convert && op.type == Type::f16) return Rounding{Format::half, op.input()};
  if (op.code != Opcode::bitcast) return std::nullopt;
  if (const auto x = input_of<to_bfloat16, Type::f32>(function, value)) return Rounding{Format::bfloat16, *x};
  if (const auto x = input_of<to_tf32, Type::f32>(function, value)) return Rounding{Format::tf32, *x};
  return std::nullopt;
}

}  // namespace sublet::detail::ir
