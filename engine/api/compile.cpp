#include <fmt/format.h>

#include <algorithm>
#include <sublet/compile.hpp>
#include <sublet/error.hpp>

#include "jit/codegen/backend.hpp"
#include "jit/schedule/schedule_plan.hpp"
#include "support/arithmetic.hpp"
#include "support/floating_environment.hpp"

namespace sublet {
namespace {

std::vector<detail::Bits> bind_constants(const detail::Program& program,
                                         std::span<const detail::Number> constants) {
  std::vector<const detail::Parameter*> parameters;
  for (const detail::Parameter& parameter : program.parameters) {
    if (parameter.kind == detail::ParameterKind::constant) parameters.push_back(&parameter);
  }
  if (parameters.size() != constants.size()) {
    throw ArgumentError(
        fmt::format("{}it has {} Const parameter(s), and compile() was given {} value(s)\n"
                    "Pass one value for each, in order, after the target.",
                    heading("ArgumentError", program), parameters.size(), constants.size()));
  }

  std::vector<detail::Bits> values;
  for (const detail::Parameter* parameter : parameters) {
    const detail::Number given = constants[values.size()];
    const auto value = detail::convert_number(given, parameter->element.type);
    if (!value) {
      throw ArgumentError(fmt::format("{}parameter \"{}\" is a {}, which cannot hold the {} {}",
                                      heading("ArgumentError", program), parameter->name,
                                      type_name(*parameter), detail::name_of(given.type),
                                      detail::to_text(given.type, given.bits)));
    }
    values.push_back(*value);
  }
  return values;
}

}  // namespace

Binary compile(const Kernel& kernel, const Target& target, std::span<const detail::Number> constants) {
  using namespace detail;
  const DefaultFloatingEnvironment environment;
  const Program& program = *Program::of(kernel);
  const Schedule* fixed = Program::schedule_of(kernel);
  const Schedule schedule = fixed ? *fixed : Schedule{};

  // `llvm` is the default of both the target and the schedule, so either may ask for the vendor's compiler.
  const Compiler compiler = target.compiler() == Compiler::vendor ? Compiler::vendor : schedule.compiler;
  const TargetInfo architecture = describe_target(target.name(), compiler);

  const Plan plan(program, bind_constants(program, constants), schedule.fusion, architecture.kind);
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
