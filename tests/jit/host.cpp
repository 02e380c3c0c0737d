// Host code against `evaluate`, on the values where instructions and definitions tend to differ.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <sublet/error.hpp>

#include "jit/codegen/math_library.hpp"
#include "jit/llvm/host_library.hpp"
#include "tests/jit/operations.hpp"
#include "tests/jit/support.hpp"

namespace sublet::test {
namespace {

using namespace detail;

std::vector<Bits> edge_values(Type type) {
  std::vector<Bits> values;
  if (type == Type::f32 || type == Type::f64) {
    for (const double x :
         {0.0,   1e-310, 1e-40,   3e-8,   6e-5,   0.49999997, 0.5,    1.0,  2.5,      127.9,
          255.5, 2049.0, 65520.0, 0x1p31, 0x1p32, 0x1p63,     0x1p64, 3e38, HUGE_VAL, std::nan("")}) {
      for (const double y : {x, -x}) {
        values.push_back(type == Type::f32 ? number(static_cast<float>(y)).bits : number(y).bits);
      }
    }
    return values;
  }
  const Bits width = width_of(type), top = Bits{1} << (width - 1);
  for (const Bits x : {Bits{0}, Bits{1}, Bits{7}, Bits{0x7c00}, width, top - 1, top}) {
    values.insert(values.end(), {wrap(type, x), wrap(type, -x)});
  }
  return values;
}

bool agree(const ScalarOp& operation, Bits got, Bits wanted) {
  if (got == wanted) return true;
  if (!is_floating(operation.type)) return false;
  const double x = to_double(operation.type, got), y = to_double(operation.type, wanted);
  if (std::isnan(x) && std::isnan(y)) return true;
  constexpr Bits tolerance = 4;  // glibc's bound for its vector routines, in units of the last place
  return operation.code == Operation::math && !jit::is_exact(operation.function) &&
         std::max(got, wanted) - std::min(got, wanted) <= tolerance;
}

void check_operation(const ScalarOp& operation, HostEntry run) {
  const std::vector<Bits> values = edge_values(operation.from);
  for (const Bits a : values) {
    for (const Bits b : values) {
      const std::array operands{a, b, a};
      Bits result = 0;
      const std::array slots{std::bit_cast<std::uint64_t>(operands.data()),
                             std::bit_cast<std::uint64_t>(&result)};
      run(slots.data(), 0);
      const Bits got = wrap(operation.type, result), wanted = evaluate(operation, a, b, a);
      if (agree(operation, got, wanted)) continue;
      const auto name = operation.code == Operation::math ? ir::name_of(operation.function)
                                                          : ir::name_of(opcode_of(operation.code));
      FAIL_CHECK(fmt::format("{}({:#x}, {:#x}) from {} to {} gave {:#x}, not {:#x}", name, a, b,
                             name_of(operation.from), name_of(operation.type), got, wanted));
      return;
    }
  }
}

TEST_CASE("host: every operation means what the IR says") {
  const std::vector<ScalarOp> operations = all_operations();
  Module module{.math = Math::strict, .entries = {}};
  for (const ScalarOp& operation : operations) {
    module.entries.push_back(entry_for(fmt::format("operation_{}", module.entries.size()), {&operation, 1}));
  }
  const jit::HostLibrary library(jit::compile_module(module, {}, jit::Listings::none).image);
  for (std::size_t i = 0; i < operations.size(); ++i) {
    check_operation(operations[i], library.find(module.entries[i].symbol));
  }
}

TEST_CASE("host: a bad object or a missing entry is an error") {
  CHECK_THROWS_AS(jit::HostLibrary(to_bytes("not an object")), CompileError);
  const Module module{.entries = {EntryBuilder("present").entry}};
  const jit::HostLibrary library(jit::compile_module(module, {}, jit::Listings::none).image);
  CHECK_THROWS_AS(library.find("absent"), CompileError);
  CHECK_NOTHROW(library.find("present"));
}

}  // namespace
}  // namespace sublet::test
