// The algebra of reducers.
#pragma once

#include "ir/builder.hpp"

namespace sublet::detail::ir {

/// A reduced value, and for MinLoc and MaxLoc its index.
struct Partial {
  Value value = no_value, index = no_value;
};

constexpr bool has_index(Reduction reduction) { return reduction >= Reduction::min_loc; }

/// The type in which a long run of values is combined one by one. A running sum in `float` drifts, and stands
/// still once it is 2^24 times its terms. In `double`, the longest run of any loop loses less than 1e-6.
constexpr Type running_type(Reduction reduction, Type type) {
  return reduction == Reduction::sum && type == Type::f32 ? Type::f64 : type;
}

Partial identity(Builder& b, Reduction reduction, Type type);
/// What changes no bit of any value that it is combined with, not even a zero's sign or a NaN.
Partial neutral(Builder& b, Reduction reduction, Type type);
Partial combine(Builder& b, Reduction reduction, Partial x, Partial y, Grouping grouping = Grouping::fixed);

/// Applies `function` to the value, and to the index if there is one.
template <class F>
Partial each_part(Partial partial, F function) {
  const Value value = function(partial.value);
  return {value, partial.index == no_value ? no_value : function(partial.index)};
}

/// `variables = combine(variables, x)`, in the type of the variables.
void accumulate(Builder& b, Reduction reduction, Partial variables, Partial x,
                Grouping grouping = Grouping::fixed);

}  // namespace sublet::detail::ir
