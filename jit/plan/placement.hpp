// Decides what the host does, and what the device does, of the code outside a kernel's parallel loops.
#pragma once

#include "analysis/symbols.hpp"
#include "jit/lower/lowered.hpp"

namespace sublet::detail {

/// Who decides a loop or a branch around parallel loops, if that depends on the device's data.
enum class Steering : std::uint8_t { host, device };

class Placement {
 public:
  Placement(const Symbols& symbols, std::span<const PendingTest> tests, Steering steering = Steering::host);

  /// A loop or branch that holds a parallel loop, or that jumps out of such a loop.
  bool is_host_control(ir::Value op) const { return host_control_[op]; }
  /// Host control that the device steers. All variables that it assigns are the device's.
  bool is_steered(ir::Value op) const { return host_control_[op] && on_device_[op]; }
  /// Whether the host must wait for any value from the device.
  bool fetches() const;
  /// Whether an operation stands directly in the kernel's body or in the host's control.
  bool is_top_level(ir::Value op) const;
  /// A value that depends on memory, a variable that may hold one, or a statement for the device.
  bool is_on_device(ir::Value op) const { return on_device_[op]; }
  /// A value that the host computes, or fetches if it comes straight from the device.
  bool is_needed_by_host(ir::Value value) const { return needed_[value]; }

  /// Whether each stage that wants a value computes it again. An integer or a bool that the host has made
  /// from floating values is passed in instead, since a device might round them otherwise.
  bool is_recomputed(ir::Value value) const;

 private:
  void find_host_control(const ir::Block& block);
  bool spread(const ir::Block& block);
  bool depends_on_device(const ir::Op& control) const;
  bool has_steered_jump(const ir::Block& block) const;
  void need(std::vector<ir::Value> work);

  const Symbols& symbols_;
  const ir::Function& function_;
  Steering steering_;
  std::vector<bool> host_control_, on_device_, needed_;
};

}  // namespace sublet::detail
