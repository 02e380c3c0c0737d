#include "support/site.hpp"

#include <fmt/args.h>
#include <fmt/format.h>

#include "support/arithmetic.hpp"
#include "support/floating_environment.hpp"

namespace sublet::detail {

std::string place_of(const Site& site) {
  if (site.line == 0) return "(no line)";
  return fmt::format("{}:{}", site.file.substr(site.file.find_last_of('/') + 1), site.line);
}

std::string format_values(const Site& site, std::span<const Bits> values) {
  const DefaultFloatingEnvironment environment;
  fmt::dynamic_format_arg_store<fmt::format_context> arguments;
  for (std::size_t k = 0; k < values.size(); ++k) {
    const Type type = site.types[k];
    if (type == Type::boolean) {
      arguments.push_back(values[k] != 0);
    } else if (type == Type::f64) {
      arguments.push_back(to_double(type, values[k]));
    } else if (is_floating(type)) {
      arguments.push_back(static_cast<float>(to_double(type, values[k])));
    } else if (is_signed(type)) {
      arguments.push_back(static_cast<std::int64_t>(values[k]));
    } else {
      arguments.push_back(values[k]);
    }
  }
  return fmt::vformat(site.text, arguments);
}

}  // namespace sublet::detail
