#include "tests/jit/operations.hpp"

#include "tests/jit/support.hpp"

namespace sublet::test {

using namespace detail;

namespace {

#define SUBLET_DESCRIBE(name, arity) std::pair{MathFunction::name, std::size_t{arity}},
constexpr std::array math_functions{SUBLET_MATH_FUNCTIONS(SUBLET_DESCRIBE)};
#undef SUBLET_DESCRIBE

std::size_t arity_of(const ScalarOp& operation) {
  using enum Operation;
  if (operation.code == math) return math_functions[static_cast<std::size_t>(operation.function)].second;
  for (const Operation code :
       {neg, abs, rsqrt, bit_not, popcount, leading_zeros, trailing_zeros, convert, bitcast}) {
    if (operation.code == code) return 1;
  }
  return 2;
}

}  // namespace

std::vector<ScalarOp> all_operations() {
  using enum Operation;
  using enum Type;
  std::vector<ScalarOp> operations{{convert, f16, f32}, {convert, f32, f16}, {bitcast, u16, f16},
                                   {bitcast, u32, f32}, {bitcast, f64, i64}, {bit_not, boolean, boolean}};
  const auto types = {boolean, i8, i16, i32, i64, u8, u16, u32, u64, f32, f64};
  for (const Type type : types) {
    const auto each = [&](std::initializer_list<Operation> codes, Type result) {
      for (const Operation code : codes) operations.push_back({code, result, type});
    };
    each({eq, ne, lt, le}, boolean);
    for (const Type to : types) each({convert}, to);
    if (type == boolean) {
      each({logical_and, logical_or, bit_xor}, type);
      continue;
    }
    each({add, sub, mul, div, neg, abs, min, max}, type);
    if (is_floating(type)) {
      each({rsqrt}, type);
      for (const auto& [function, arity] : math_functions) operations.push_back({math, type, type, function});
      continue;
    }
    each({rem, bit_and, bit_or, bit_xor, bit_not, shl, shr}, type);
    if (!is_signed(type)) each({popcount, leading_zeros, trailing_zeros}, type);
    if (type == u32 || type == u64) each({mul_high}, type);
  }
  return operations;
}

Entry entry_for(std::string symbol, std::span<const ScalarOp> operations) {
  EntryBuilder builder(std::move(symbol), 2);
  for (std::size_t i = 0; i < operations.size(); ++i) {
    const ScalarOp& operation = operations[i];
    std::vector<ir::Value> operands;
    for (std::size_t k = 0; k < arity_of(operation); ++k) {
      operands.push_back(builder.load(0, operation.from, 8 * k / size_of(operation.from)));
    }
    const auto function = static_cast<Bits>(operation.function);
    builder.store(1, 8 * i / size_of(operation.type),
                  builder.add(opcode_of(operation.code), operation.type, std::move(operands), function));
  }
  return builder.entry;
}

}  // namespace sublet::test
