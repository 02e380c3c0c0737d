// Records arithmetic. The 16-bit floating types are lowered here, so that nothing later computes in them.
#include <fmt/format.h>

#include <sublet/math.hpp>

#include "ir/narrow_floats.hpp"
#include "support/arithmetic.hpp"
#include "support/floating_environment.hpp"
#include "trace/revisions.hpp"
#include "trace/storage.hpp"
#include "trace/tracer.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

/// Narrows to float, rounding to odd, so that a second rounding gives what a single one would.
Value to_sticky_float(ir::Builder& b, Value value) {
  if (b.type(value) == Type::f32) return value;
  const Value exact = b.convert(Type::f64, value);
  const Value nearest = b.convert(Type::f32, exact);
  const Value back = b.convert(Type::f64, nearest);
  const Value magnitude = b.apply(Opcode::abs, exact);
  const Value overshot = b.convert(Type::u32, b.lt(magnitude, b.apply(Opcode::abs, back)));
  const Value truncated = b.sub(b.bitcast(Type::u32, nearest), overshot);
  return b.bitcast(Type::f32, b.either(truncated, b.convert(Type::u32, b.ne(back, exact))));
}

Handle record(Opcode code, Type type, Handles operands, Bits immediate = 0) {
  Tracer& t = Tracer::current();
  return t.handle(t.compute({code, type, t.use(operands), immediate}));
}

}  // namespace

Value Tracer::convert(Type type, Value value) {
  if (b.type(value) == type) return value;
  if (b.type(value) == Type::f16) value = b.convert(Type::f32, value);
  if (b.type(value) == Type::bf16) value = from_bfloat16(b, value);
  if (!is_half(type)) return b.convert(type, value);
  const Value single = to_sticky_float(b, value);
  return type == Type::f16 ? b.convert(type, single) : to_bfloat16(b, single);
}

Value Tracer::compute(ir::Op op) {
  op.site = line_;
  if (op.code == Opcode::select || op.code == Opcode::bitcast || !is_half(b.type(op.first()))) {
    return b.emit(std::move(op));
  }
  const Type result = op.type;
  if (is_half(result)) op.type = Type::f32;
  for (Value& operand : op.operands) operand = convert(Type::f32, operand);
  return convert(result, b.emit(std::move(op)));
}

Handle trace::literal(Type type, Number host) {
  Tracer& t = Tracer::current();
  const DefaultFloatingEnvironment environment;
  const auto bits = host.type == type ? host.bits : convert_number(host, type);
  if (!bits) {
    t.fail(fmt::format("the number {} does not fit in {}", to_text(host.type, host.bits), name_of(type)),
           "Widen the traced operand with cast<T>().");
  }
  return t.handle(t.b.emit({Opcode::constant, type, {}, *bits}));
}

Handle trace::convert(Type type, Handle value) {
  Tracer& t = Tracer::current();
  return t.handle(t.convert(type, current_value(t, t.use(value))));
}

Handle trace::apply(Operation operation, Type type, std::initializer_list<Handle> operands) {
  return record(opcode_of(operation), type, operands);
}

Handle trace::math(MathFunction function, std::initializer_list<Handle> operands) {
  Tracer& t = Tracer::current();
  const Type type = t.b.type(t.use(*operands.begin()));
  if (function == MathFunction::nextafter && is_half(type)) {
    t.fail("nextafter is not defined for the 16-bit types",
           "Step their bits, with bit_cast<std::uint16_t>().");
  }
  return record(Opcode::math, type, operands, static_cast<Bits>(function));
}

Handle trace::rsqrt(Handle value) {
  Tracer& t = Tracer::current();
  const Value input = t.use(value);
  const Type type = t.b.type(input);
  const Value one = t.use(literal(type, number(1)));
  const Value quotient = t.compute({Opcode::div, type, {one, t.use(math(MathFunction::sqrt, {value}))}});
  if (t.program().math == Math::strict || t.b.constant_of(quotient)) return t.handle(quotient);
  return t.handle(revise(t.b, quotient, [&] { return t.compute({Opcode::rsqrt, type, {input}}); }));
}

Handle trace::divide(Operation operation, Handle a, Handle b, Location where) {
  Tracer& t = Tracer::current();
  const Value divisor = t.use(b);
  const Value quotient = t.compute({opcode_of(operation), t.b.type(divisor), {t.use(a), divisor}});
  if (is_floating(t.b.type(divisor))) return t.handle(quotient);
  // Only a host number comes with no line. A traced zero may be guarded, so it is left to fault.
  const ir::SiteId site = t.site(where, "integer division by zero");
  if (where.line() == 0 && t.b.constant_of(divisor) == 0)
    t.fail("integer division by zero", "Correct the divisor.");
  return t.handle(
      t.b.emit({Opcode::expect, t.b.type(quotient), {t.b.ne(divisor, Imm{0}), quotient}, 0, site}));
}

Handle trace::expect_same_sign(Handle value) {
  Tracer& t = Tracer::current();
  const Value number = t.use(value);
  const Type type = t.b.type(number);
  return t.handle(
      t.expect(t.b.le(t.b.constant(type, 0), number), number,
               fmt::format("a shifted unsigned number does not fit in the {} beside it; cast one of the two",
                           name_of(type)),
               {}));
}

Handle trace::ceil_div(Handle a, Handle b, Location where) {
  Tracer& t = Tracer::current();
  const Value quotient = t.use(divide(Operation::div, a, b, where));
  const Value rest = t.b.apply(Opcode::rem, t.use(a), t.use(b));
  const Value divisor_negative = t.b.lt(t.use(b), Imm{0});
  const Value same_sign = t.b.eq(t.b.lt(rest, Imm{0}), divisor_negative);
  const Value short_of_it = t.b.both(t.b.ne(rest, Imm{0}), same_sign);
  return t.handle(t.b.add(quotient, t.b.convert(t.b.type(quotient), short_of_it)));
}

}  // namespace sublet::detail
