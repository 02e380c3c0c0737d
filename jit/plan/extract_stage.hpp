// Makes a function of its own from some of a kernel's top-level operations.
#pragma once

#include <unordered_map>

#include "jit/plan/placement.hpp"
#include "jit/plan/plan.hpp"

namespace sublet::detail {

/// Where top-level values live between stages.
struct Homes {
  /// Values that the host holds.
  std::unordered_map<ir::Value, Register> registers;
  /// Variables of the device, and values that one stage leaves for a later one or for the host: the index
  /// of an 8-byte word in the `Reserved::slots`.
  std::unordered_map<ir::Value, std::size_t> slots;
  /// Arrays, by their place in `Plan::memories`.
  std::unordered_map<ir::Value, std::size_t> arrays;

  std::size_t slot_for(ir::Value value) { return slots.try_emplace(value, slots.size()).first->second; }
};

/// Gives a slot to each value that the stage takes from an earlier one, and stores those of its own that
/// have a slot. So stages are extracted from the last to the first.
ir::Function extract_stage(const Plan& plan, const ir::Function& function, const Placement& placement,
                           std::span<const ir::Value> members, Homes& homes);

}  // namespace sublet::detail
