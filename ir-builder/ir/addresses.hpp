// Offsets at the nest level, which keep a subscript for each axis until a schedule has been applied.
#pragma once

#include "ir/builder.hpp"

namespace sublet::detail::ir {

struct Axis {
  Value subscript;
  /// In units of the accessed type, if the later axes' extents are constants.
  std::optional<std::int64_t> stride;
};

/// The axes of a `load`, a `store` or an `atomic`. The last has the stride 1.
std::vector<Axis> axes_of(const Function& function, const Op& access);

/// The arithmetic that an `address` with these operands stands for.
Value flat_offset(Builder& b, std::span<const Value> operands);

/// Replaces each `address` by its arithmetic.
Function flatten_addresses(Function function);

}  // namespace sublet::detail::ir
