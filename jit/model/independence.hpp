// Whether the rounds of an inner loop may run in any order, and so on many threads.
#pragma once

#include "ir/reduction.hpp"
#include "jit/model/nest.hpp"

namespace sublet::detail {

/// A variable that each round only adds to, lowers or raises.
struct Carried {
  Reduction reduction{};
  ir::Partial variables;
};

/// What a loop hands from round to round, if that is all that orders them.
std::optional<std::vector<Carried>> independent_rounds(const Nest& nest, ir::Value loop);
/// The same for one variable that the loop sets.
std::optional<Carried> as_carried(const Nest& nest, ir::Value loop, ir::Value variable);

/// A subscript from which the round that makes an access can be told: the Region rule, on a lowered loop.
struct Pin {
  std::size_t axis = 0;
  /// Of the `address`.
  std::vector<ir::Value> extents;
  Wide factor = 0;
  /// The subscript is `factor * counter + rest`, plus up to `spread`.
  Affine rest;
  Wide spread = 0;

  bool operator==(const Pin&) const = default;
};
/// One that holds for all accesses of `loop` to `memory`, and so keeps apart the values of its counter
/// `axis`.
std::optional<Pin> pin_of(const Nest& nest, ir::Value loop, std::size_t axis, ir::Value memory);

/// The `break` by which an item that has had a fault leaves a loop.
bool is_stop_test(const ir::Function& function, const ir::Op& op);
bool is_stop_variable(const ir::Op& op);
/// Whether a loop has a `break` or a `continue` of the user's.
bool has_jumps(const ir::Function& function, const ir::Op& loop);

}  // namespace sublet::detail
