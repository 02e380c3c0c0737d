// What a Kernel points to: the traced IR, and all that messages about it need.
#pragma once

#include <array>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <sublet/kernel.hpp>
#include <vector>

#include "ir/ir.hpp"
#include "support/hash.hpp"

namespace sublet::detail {

struct Parameter {
  std::string name;
  ParameterKind kind{};
  ElementType element;
  std::size_t rank = 0;

  bool is_buffer() const { return kind == ParameterKind::in || kind == ParameterKind::mut; }
};

/// A place in the user's source that the IR refers to. Lines are kept here, outside the IR and its hash.
struct Site {
  std::string file{};
  std::uint32_t line = 0;
  /// What failed, for an `expect` or a `require`; the format of a `print`.
  std::string text{};
  /// What a `print` is given.
  std::vector<Type> types{};
};

/// What the runtime keeps with a kernel, for as long as the kernel lives.
struct Attachment {
  virtual ~Attachment() = default;
};

struct Program {
  std::string name;
  Math math = Math::standard;
  std::vector<Parameter> parameters;
  std::vector<Site> sites;
  ir::Function function;
  /// Covers the name, the math mode, the parameters' types and the IR.
  Digest digest;

  mutable std::once_flag attached;
  mutable std::unique_ptr<Attachment> attachment;

  static const std::shared_ptr<const Program>& of(const Kernel& kernel) { return kernel.program_; }
  static Kernel as_kernel(std::shared_ptr<const Program> program) { return Kernel(std::move(program)); }
  /// Null unless the kernel came from `Kernel::with`, which has validated it.
  static const Schedule* schedule_of(const Kernel& kernel) { return kernel.schedule_.get(); }
};

/// In the order of `ParameterKind`.
inline constexpr std::array<std::string_view, 4> parameter_kinds{"Val", "Const", "In", "Mut"};

/// "Mut<float, 2>"
std::string type_name(const Parameter& parameter);
std::string type_name(const Parameter& parameter, std::string_view element);
/// "float", or a struct's name.
std::string type_name(const ElementType& element);
bool operator==(const ElementType& a, const ElementType& b);

/// `BoundsError in kernel "name": `, and so on: how each message about a kernel starts.
std::string heading(std::string_view error, const Program& program);
/// "file.cpp:12"
std::string place_of(const Site& site);

}  // namespace sublet::detail
