// A kernel as its caller sees it.
#pragma once

#include <array>
#include <string>
#include <vector>

#include "support/scalar.hpp"

namespace sublet::detail {

struct Parameter {
  std::string name;
  ParameterKind kind{};
  /// That of a kernel which was read from bytes points to no `type_info`.
  ElementType element;
  std::size_t rank = 0;
  /// The mangled name of the elements' struct, if they are one.
  std::string structure{};

  bool is_buffer() const { return kind == ParameterKind::in || kind == ParameterKind::mut; }
  /// A struct that is passed by value takes a register for each of its words.
  static constexpr std::size_t word_size = 4;
  /// How many registers a launch fills from its argument.
  std::size_t registers() const {
    if (is_buffer()) return rank;
    return element.type == Type::none ? (element.size + word_size - 1) / word_size : 1;
  }
  bool holds(const ElementType& given) const;
};

struct Signature {
  std::string name;
  std::vector<Parameter> parameters;
};

/// In the order of `ParameterKind`.
constexpr std::array<std::string_view, 4> parameter_kinds{"Val", "Const", "In", "Mut"};

/// "Mut<float, 2>"
std::string type_name(const Parameter& parameter);
std::string type_name(const Parameter& parameter, std::string_view element);
/// "float", or a struct's name.
std::string type_name(const ElementType& element);

/// `BoundsError in kernel "name": `, and so on: how each message about a kernel starts.
std::string heading(std::string_view error, const Signature& kernel);

}  // namespace sublet::detail
