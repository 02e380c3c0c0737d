#include "program.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include <cstdlib>

namespace sublet::detail {

const std::type_info* pointee_thrown_by(void (*thrower)()) {
  try {
    thrower();
  } catch (...) {
    return static_cast<const abi::__pointer_type_info*>(abi::__cxa_current_exception_type())->__pointee;
  }
  return nullptr;
}

std::string type_name(const ElementType& element) {
  if (element.structure == nullptr) return std::string(ir::name_of(element.type));
  const std::unique_ptr<char, decltype(&std::free)> readable(
      abi::__cxa_demangle(element.structure->name(), nullptr, nullptr, nullptr), &std::free);
  return readable ? readable.get() : element.structure->name();
}

std::string type_name(const Parameter& parameter) {
  return type_name(parameter, type_name(parameter.element));
}

std::string type_name(const Parameter& parameter, std::string_view element) {
  const bool ranked = parameter.is_buffer() && parameter.rank != 1;
  return fmt::format("{}<{}{}>", parameter_kinds[static_cast<std::size_t>(parameter.kind)], element,
                     ranked ? fmt::format(", {}", parameter.rank) : "");
}

bool operator==(const ElementType& a, const ElementType& b) {
  if (a.type != b.type || a.size != b.size) return false;
  return a.type != Type::none || *a.structure == *b.structure;
}

std::string heading(std::string_view error, const Program& program) {
  return fmt::format("{} in kernel \"{}\": ", error, program.name);
}

std::string place_of(const Site& site) {
  if (site.line == 0) return "(no line)";
  return fmt::format("{}:{}", site.file.substr(site.file.find_last_of('/') + 1), site.line);
}

}  // namespace sublet::detail
