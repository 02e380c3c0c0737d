// How the tracer holds a struct. The IR has only scalars, so nothing after the tracer knows of these.
#pragma once

#include <map>
#include <sublet/detail/trace.hpp>

#include "ir/ir.hpp"

namespace sublet::detail {

/// A struct or a member of one: some bytes of an element in memory, or of a list of scalars.
struct StructBytes {
  struct Piece {
    std::size_t offset;
    ir::Value value;
    /// Whether the kernel has given these bytes this type. If not, it is only a way to carry them.
    bool typed = false;
  };
  /// Where in a variable an assignment lands, if the condition holds.
  struct Target {
    ir::Value condition;
    std::size_t offset;
  };

  StructLayout layout;
  /// Where they begin, in the element or among the pieces.
  std::size_t start = 0;
  /// Of memory: a `read` of the whole element. It only marks the time and the place, and is never used.
  ir::Value read = ir::no_value;
  /// Of anything else. They cover all the bytes, perhaps several times.
  std::vector<Piece> pieces{};

  /// Of a variable, or of what was just taken from one: the number of the `StructBytes` whose pieces are
  /// `variable`s.
  std::optional<std::uint32_t> variable{};
  std::vector<Target> targets{};
};

/// All that a kernel has made. A handle to one holds its number here.
struct StructTable {
  std::vector<StructBytes> all;
  /// The members that have been read, by the `read` of their element, their offset and their type.
  std::map<std::tuple<ir::Value, std::size_t, Type>, ir::Value> members;
};

class Tracer;

/// The value of the `Val` parameter `index`, which is a struct.
Handle struct_parameter(Tracer& t, std::size_t index);

}  // namespace sublet::detail
