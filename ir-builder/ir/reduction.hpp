// The algebra of reducers.
#pragma once

#include "ir/builder.hpp"

namespace sublet::detail::ir {

/// A reduced value, and for MinLoc and MaxLoc its index.
struct Partial {
  Value value = no_value, index = no_value;
};

constexpr bool has_index(Reduction reduction) { return reduction >= Reduction::min_loc; }

Partial identity(Builder& b, Reduction reduction, Type type);
Partial combine(Builder& b, Reduction reduction, Partial x, Partial y, Grouping grouping = Grouping::fixed);

/// Applies `function` to the value, and to the index if there is one.
template <class F>
Partial each_part(Partial partial, F function) {
  const Value value = function(partial.value);
  return {value, partial.index == no_value ? no_value : function(partial.index)};
}

/// `variables = combine(variables, x)`
void accumulate(Builder& b, Reduction reduction, Partial variables, Partial x,
                Grouping grouping = Grouping::fixed);

}  // namespace sublet::detail::ir
