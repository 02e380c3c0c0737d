// Host code against `evaluate`, on the values where instructions and definitions tend to differ.
#include <doctest/doctest.h>
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <numeric>
#include <sublet/error.hpp>

#include "ir/parser.hpp"
#include "ir/verifier.hpp"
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

/// Runs a loop of `width` rounds around `body`, and returns the 256 words of its one buffer.
std::vector<std::uint32_t> run_rounds(std::string_view rounds, int width, std::string_view body) {
  const ir::Parsed parsed = ir::parse(fmt::format(R"(device kernel "k"(Mut<uint32> y)
    %n: int64 = convert block_id
    %outer: uint32 = variable 3
    %array: bool = allocate 32
    loop{} 0, {}, 1 -> %lane {{
      %x: uint32 = load y, %lane, true
      %out: int64 = add %lane, 128
      {}
    }})",
                                                  rounds, width, body));
  ir::verify(parsed.kernel->function, parsed.level);
  Module module{.math = Math::strict, .entries = {EntryBuilder("k").entry}};
  module.entries[0].function = parsed.kernel->function;
  std::vector<std::uint32_t> words(256);
  for (std::uint32_t k = 0; k < words.size(); ++k) words[k] = k * 37 % 101;
  const auto slot = std::bit_cast<std::uint64_t>(words.data());
  jit::HostLibrary(jit::compile_module(module, {}, jit::Listings::none).image).find("k")(&slot, 5);
  return words;
}

TEST_CASE("host: a lockstep loop gives what its rounds give one by one") {
  constexpr std::string_view masks = R"(
    %sum: uint32 = variable 0
    %count: uint32 = variable 0
    loop 0, %n, 1 -> %k {
      %w: uint32 = load y, %k, true
      %s: uint32 = get %sum
      %small: bool = lt %x, %w
      branch %small {
        %t: uint32 = add %s, %w
        set %sum, %t
        %never: bool = eq %x, 200
        branch %never {
          %wild: uint32 = load y, 1000000000000, true
          set %sum, %wild
        }
      } else {
        %three: uint32 = get %outer
        set %count, %three
      }
    }
    %total: uint32 = get %sum
    %last: uint32 = get %count
    %result: uint32 = bit_xor %total, %last
    store y, %out, true, %result)";
  constexpr std::string_view accesses = R"(
    %early: bool = lt %lane, 3
    %few: bool = lt %n, 2
    %next: int64 = add %lane, %n
    %at: int64 = convert %x
    %consecutive: uint32 = load y, %next, %early
    %gathered: uint32 = load y, %at, %early
    %same: uint32 = load y, %n, %early
    %absent: uint32 = load y, %next, %few
    %a: uint32 = add %consecutive, %gathered
    %b: uint32 = add %same, %absent
    store %array, %next, true, %early
    %again: bool = load %array, %next, true
    store y, %out, %again, %a
    %apart: int64 = sub 255, %lane
    store y, %apart, true, %b
    store y, 200, %early, %x)";
  constexpr std::string_view functions = R"(
    %f: float = convert %x
    %d: double = convert %x
    %sine: float = math[sin] %f
    %gamma: double = math[lgamma] %d
    %power: double = math[pow] %d, 0.3
    %both: double = add %gamma, %power
    %narrow: float = convert %both
    %sum: float = add %sine, %narrow
    %bits: uint32 = bitcast %sum
    %quotient: uint32 = div %bits, %x
    %high: uint32 = mul_high %quotient, %bits
    store y, %out, true, %high)";
  for (const int width : {4, 16}) {
    for (const std::string_view body : {masks, accesses, functions})
      CHECK(run_rounds("[lockstep]", width, body) == run_rounds("", width, body));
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
