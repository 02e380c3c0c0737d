// Everything compiles for each GPU through each compiler, into an image that matches its module.
#include <doctest/doctest.h>

#include <sublet/error.hpp>

#include "jit/codegen/math_library.hpp"
#include "jit/schedule/schedule_plan.hpp"
#include "rajaperf/benchmark.hpp"
#include "tests/jit/image_checks.hpp"
#include "tests/jit/kernels.hpp"
#include "tests/jit/operations.hpp"
#include "tests/jit/products.hpp"
#include "tests/jit/support.hpp"

namespace sublet::test {
namespace {

using namespace detail;

void check_module(const Module& module, const TargetInfo& architecture) {
  if (architecture.compiler == Compiler::llvm) {
    try {
      jit::math_library_identity(jit::library_call(module), architecture.family);
    } catch (const CompileError&) {
      return skip(module.entries[0].symbol + " needs a math library that is not installed");
    }
  }
  const bool nvidia = architecture.family == TargetInfo::Family::nvidia;
  const jit::Listings listings = nvidia ? jit::Listings::all : jit::Listings::none;
  CHECK_NOTHROW(check_image(module, architecture, jit::compile_module(module, architecture, listings)));
}

void check_kernel(const Kernel& kernel, const TargetInfo& architecture) {
  INFO(kernel.name());
  const Program& program = *Program::of(kernel);
  std::vector<Bits> constants;
  for (const Parameter& parameter : program.parameters) {
    if (parameter.kind != ParameterKind::constant) continue;
    constants.push_back(convert_number(number(4), parameter.element.type).value());
  }
  const Plan plan(program, constants, Fusion::fused);
  check_module(schedule_plan({plan, architecture, {}}, {}), architecture);
}

/// With hiprtc, and for the types that a target's units lack, plain arithmetic stands in.
void check_product(const Kernel& kernel, Pair<Type> factors, const TargetInfo& architecture) {
  INFO(kernel.name(), " of ", name_of(factors[0]));
  const Plan plan(*Program::of(kernel), {}, Fusion::fused);
  const Schedule* fixed = Program::schedule_of(kernel);
  const Module module =
      schedule_plan({plan, architecture, regular_launch(plan)}, fixed != nullptr ? *fixed : Schedule{});
  const ir::Function& code = module.entries[0].function;
  CHECK((code.has(Opcode::mma) || code.has(Opcode::wide_mma)) ==
        (find_unit(architecture, factors) != nullptr));
  check_module(module, architecture);
}

/// It takes more addresses than a driver passes, and more scalars again.
Kernel wide_kernel() {
  KernelBuilder builder("wide");
  const auto y = builder.mut<float, 0>();
  Var<float> sum;
  for (std::size_t k = 0; k < direct_slots + 20; ++k) {
    const Val<float> weight = builder.val<float>();
    sum += weight * builder.in<float, 0>()();
  }
  y() = sum;
  return builder.finish();
}

TEST_CASE("routes: the entries before a wide one pass it each slot that the driver cannot, in order") {
  const Kernel kernel = wide_kernel();
  const Plan plan(*Program::of(kernel), {}, Fusion::fused);
  const Module module = schedule_plan({plan, describe_target("sm_90"), {}}, {});
  const auto sources_of = [](const Entry& entry) {
    std::vector<std::size_t> sources;
    for (const Memory& memory : entry.memories) sources.push_back(memory.index);
    for (const ScalarArgument& argument : entry.arguments) sources.push_back(argument.source);
    return sources;
  };
  REQUIRE(module.entries.size() == 3);
  std::vector<std::size_t> arrived = sources_of(module.entries.back());
  arrived.resize(direct_slots);
  for (const Entry& filler : std::span(module.entries).first(2)) {
    CHECK(filler.slots() <= direct_slots);
    CHECK(filler.table_position.value() == arrived.size() - direct_slots);
    std::ranges::copy(sources_of(filler), std::back_inserter(arrived));
  }
  CHECK((arrived == sources_of(module.entries.back())));
}

void check_target(const TargetInfo& architecture) {
  if (architecture.compiler == Compiler::vendor && !jit::vendor_available(architecture)) {
    return skip("no vendor's compiler here knows " + architecture.name);
  }
  for (const Math math : {Math::standard, Math::fast}) {
    check_module({.math = math, .entries = {entry_for("operations", all_operations())}}, architecture);
  }
  for (const Kernel& kernel : language_kernels()) check_kernel(kernel, architecture);
  check_kernel(wide_kernel(), architecture);
  check_product(natural_product<half>(), {Type::f16, Type::f16}, architecture);
  check_product(natural_product<float>(), {Type::f32, Type::f32}, architecture);
  check_product(natural_product<double>(), {Type::f64, Type::f64}, architecture);
  check_product(natural_product<std::int8_t>(), {Type::i8, Type::i8}, architecture);
  check_product(natural_product<std::uint8_t, std::int8_t>(), {Type::u8, Type::i8}, architecture);
  check_product(chained_products(), {Type::bf16, Type::bf16}, architecture);
  for (const bench::Benchmark& benchmark : bench::all_benchmarks())
    check_kernel(benchmark.kernel(), architecture);
}

TEST_CASE("llvm.sm_80: everything compiles") { check_target(describe_target("sm_80")); }
TEST_CASE("llvm.sm_90: everything compiles") { check_target(describe_target("sm_90")); }
TEST_CASE("llvm.gfx90a: everything compiles") { check_target(describe_target("gfx90a")); }
TEST_CASE("llvm.gfx942: everything compiles") { check_target(describe_target("gfx942")); }
TEST_CASE("llvm.gfx1100: everything compiles") { check_target(describe_target("gfx1100")); }

TEST_CASE("vendor.sm_80: everything compiles") { check_target(describe_target("sm_80", Compiler::vendor)); }
TEST_CASE("vendor.sm_90: everything compiles") { check_target(describe_target("sm_90", Compiler::vendor)); }
TEST_CASE("vendor.gfx90a: everything compiles") { check_target(describe_target("gfx90a", Compiler::vendor)); }
TEST_CASE("vendor.gfx942: everything compiles") { check_target(describe_target("gfx942", Compiler::vendor)); }
TEST_CASE("vendor.gfx1100: everything compiles") {
  check_target(describe_target("gfx1100", Compiler::vendor));
}

}  // namespace
}  // namespace sublet::test
