// Follows subscripts down a chain of views, to an offset in the root.
#pragma once

#include "executable/layouts.hpp"
#include "ir/builder.hpp"
#include "ir/program.hpp"

namespace sublet::detail {

struct BoundsCheck {
  ir::Value holds, index, extent;
  std::string subject;
};

struct Address {
  ir::Value memory, offset;
  /// Whether all of `checks` hold.
  ir::Value valid;
  std::vector<BoundsCheck> checks;
};

/// An entry of an index list that an access depends on.
struct ListUse {
  /// The `through` or `segments`.
  ir::Value view;
  /// Of the entry, with the subscript clamped to the list.
  ir::Value memory, offset;
  Type type;
};

/// Emits the arithmetic, the checks and the list loads for `view(subscripts...)`, all values of `b`. If
/// `uses` is not null, it receives the list entries on the way.
Address locate(ir::Builder& b, const Program& program, const Layouts& layouts, ir::Value view,
               const std::vector<ir::Value>& subscripts, std::vector<ListUse>* uses);

/// The offset of `list[position]` in its memory, as the arithmetic that a launch can follow.
ir::Value flat_offset_of(ir::Builder& b, const Program& program, const Layouts& layouts, ir::Value list,
                         ir::Value position);

}  // namespace sublet::detail
