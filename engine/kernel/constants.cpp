#include "engine/kernel/constants.hpp"

#include <fmt/format.h>

#include <sublet/error.hpp>

#include "support/arithmetic.hpp"

namespace sublet::detail {

std::vector<Bits> convert_constants(const Signature& kernel, std::span<const Number> constants,
                                    std::string_view call) {
  std::vector<const Parameter*> parameters;
  for (const Parameter& parameter : kernel.parameters) {
    if (parameter.kind == ParameterKind::constant) parameters.push_back(&parameter);
  }
  if (parameters.size() != constants.size()) {
    throw ArgumentError(
        fmt::format("{}it has {} Const parameter(s), and {} was given {} value(s)\n"
                    "Pass one value for each, in order.",
                    heading("ArgumentError", kernel), parameters.size(), call, constants.size()));
  }

  std::vector<Bits> values;
  for (const Parameter* parameter : parameters) {
    const Number given = constants[values.size()];
    const auto value = convert_number(given, parameter->element.type);
    if (!value) {
      throw ArgumentError(fmt::format(
          "{}parameter \"{}\" is a {}, which cannot hold the {} {}", heading("ArgumentError", kernel),
          parameter->name, type_name(*parameter), name_of(given.type), to_text(given.type, given.bits)));
    }
    values.push_back(*value);
  }
  return values;
}

}  // namespace sublet::detail
