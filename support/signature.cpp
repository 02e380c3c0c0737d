#include "support/signature.hpp"

#include <cxxabi.h>
#include <fmt/format.h>

#include "support/demangle.hpp"

namespace sublet::detail {

const std::type_info* pointee_thrown_by(void (*thrower)()) {
  try {
    thrower();
  } catch (...) {
    return static_cast<const abi::__pointer_type_info*>(abi::__cxa_current_exception_type())->__pointee;
  }
  return nullptr;
}

namespace {

std::string element_name(Type type, const char* structure) {
  return type != Type::none ? std::string(name_of(type)) : demangle(structure);
}

}  // namespace

std::string type_name(const ElementType& element) {
  return element_name(element.type, element.structure != nullptr ? element.structure->name() : "struct");
}

std::string type_name(const Parameter& parameter) {
  return type_name(parameter, element_name(parameter.element.type, parameter.structure.c_str()));
}

std::string type_name(const Parameter& parameter, std::string_view element) {
  const bool ranked = parameter.is_buffer() && parameter.rank != 1;
  return fmt::format("{}<{}{}>", parameter_kinds[static_cast<std::size_t>(parameter.kind)], element,
                     ranked ? fmt::format(", {}", parameter.rank) : "");
}

bool Parameter::holds(const ElementType& given) const {
  if (element.type != given.type || element.size != given.size) return false;
  // A struct from C has no type information, and need only be of the right size.
  if (element.type != Type::none || given.structure == nullptr) return true;
  return element.structure != nullptr ? *element.structure == *given.structure
                                      : structure == given.structure->name();
}

std::string heading(std::string_view error, const Signature& kernel) {
  return fmt::format("{} in kernel \"{}\": ", error, kernel.name);
}

}  // namespace sublet::detail
