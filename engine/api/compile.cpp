#include <sublet/compile.hpp>

#include "engine/kernel/constants.hpp"
#include "jit/codegen/backend.hpp"
#include "jit/schedule/schedule_plan.hpp"
#include "support/floating_environment.hpp"

namespace sublet {

Binary compile(const Kernel& kernel, const Target& target, std::span<const detail::Number> constants) {
  using namespace detail;
  const DefaultFloatingEnvironment environment;
  const Program& program = *Program::of(kernel);
  const Schedule* fixed = Program::schedule_of(kernel);
  const Schedule schedule = fixed ? *fixed : Schedule{};

  // `llvm` is the default of both the target and the schedule, so either may ask for the vendor's compiler.
  const Compiler compiler = target.compiler() == Compiler::vendor ? Compiler::vendor : schedule.compiler;
  const TargetInfo architecture = describe_target(target.name(), compiler);

  const Plan plan(program, convert_constants(program, constants, "compile()"), schedule.fusion,
                  architecture.kind);
  const Module module = schedule_plan({plan, architecture, {}}, schedule);
  jit::Output output = jit::compile_module(module, architecture, jit::Listings::all);

  Binary binary;
  binary.llvm_ir_ = std::move(output.llvm_ir);
  binary.source_ = std::move(output.source);
  binary.assembly_ = std::move(output.assembly);
  binary.image_ = std::move(output.image);
  return binary;
}

}  // namespace sublet
