// What the scheduling of one variant may rest on.
#pragma once

#include "jit/plan/plan.hpp"

namespace sublet::detail {

struct Setting {
  const Plan& plan;
  const TargetInfo& target;
  const Specialization& known;

  /// The entry of `Specialization::extents` for a register, if there is one.
  std::optional<std::int64_t> known_extent(std::size_t source) const;
  /// What a register holds in every launch of the variant.
  Interval range_of(std::size_t source, Type type) const;
  /// A likely value, which 2 and 4 divide only if they are known to.
  std::int64_t typical(std::size_t source) const;

  // Of a parameter.
  /// How many lie in its memory, gaps included. It is a point only if there are none.
  Interval elements_of(std::size_t parameter) const;
  double typical_bytes(std::size_t parameter) const;

  /// A GPU's multiprocessors. A CPU's threads never count, so that its sums do not depend on them.
  double cores() const;

 private:
  /// What a register would hold if it is a stride, and its argument had no gaps.
  std::optional<std::int64_t> tight_stride(std::size_t source) const;
};

/// The stage's own parallel loop, or `no_value`.
ir::Value parallel_loop_of(const ir::Function& function);

}  // namespace sublet::detail
