#include "jit/plan/placement.hpp"

#include <algorithm>

namespace sublet::detail {

using ir::Value;

Placement::Placement(const Symbols& symbols, std::span<const PendingTest> tests, Steering steering)
    : symbols_(symbols),
      function_(symbols.function()),
      steering_(steering),
      host_control_(function_.size()),
      on_device_(function_.size()),
      needed_(function_.size()) {
  find_host_control(function_.body);
  while (spread(function_.body)) {
  }

  std::vector<Value> wanted;
  ir::walk(function_, function_.body, [&](Value value, const ir::Op& op) {
    if (!is_top_level(value)) return;
    const bool for_host = !on_device_[value] && (ir::is_statement(op.code) || op.code == Opcode::variable);
    if (for_host || op.code == Opcode::parallel)
      wanted.insert(wanted.end(), op.operands.begin(), op.operands.end());
    if (symbols.is_rounded_argument(value)) wanted.push_back(value);
  });
  for (const PendingTest& test : tests) {
    for (const Probe& probe : test.probes) wanted.push_back(probe.value);
  }
  need(std::move(wanted));
}

bool Placement::is_top_level(Value op) const {
  const Value owner = symbols_.place(op).owner;
  return owner == ir::no_value || host_control_[owner];
}

bool Placement::fetches() const {
  for (Value value = 0; value < function_.size(); ++value) {
    if (needed_[value] && on_device_[value] && is_top_level(value)) return true;
  }
  return false;
}

bool Placement::is_recomputed(Value value) const {
  const ir::Op& op = function_[value];
  if (!ir::is_pure(op.code)) return false;
  return !needed_[value] || is_floating(op.type) || !is_floating(function_.input_type(op));
}

void Placement::find_host_control(const ir::Block& block) {
  for (const Value value : block.ops) {
    const ir::Op& op = function_[value];
    if (op.code == Opcode::parallel) continue;
    host_control_[value] = std::ranges::any_of(op.blocks, [&](const ir::Block& inner) {
      return ir::any_of(function_, inner, [](const ir::Op& each) { return each.code == Opcode::parallel; }) ||
             (op.code == Opcode::branch && ir::jumps_out(function_, inner));
    });
    if (!host_control_[value]) continue;
    for (const ir::Block& inner : op.blocks) find_host_control(inner);
  }
}

/// Returns whether a variable has moved to the device, which may move earlier reads of it.
bool Placement::spread(const ir::Block& block) {
  bool changed = false;
  const auto move_assigned = [&](Value, const ir::Op& op) {
    if (op.code != Opcode::set || on_device_[op.variable()]) return;
    on_device_[op.variable()] = true;
    changed = true;
  };
  for (const Value value : block.ops) {
    const ir::Op& op = function_[value];
    if (host_control_[value]) {
      for (const ir::Block& inner : op.blocks) changed = spread(inner) || changed;
      if (steering_ == Steering::host || on_device_[value] || !depends_on_device(op)) continue;
      on_device_[value] = changed = true;
      for (const ir::Block& inner : op.blocks) {
        for (const Value counter : inner.counters) on_device_[counter] = true;
        ir::walk(function_, inner, move_assigned);
      }
      continue;
    }
    if (op.code == Opcode::report && Report::of(op).on_host) continue;
    const bool inherent = !op.blocks.empty() || op.code == Opcode::buffer || op.code == Opcode::allocate ||
                          op.code == Opcode::accumulator || op.code == Opcode::print ||
                          op.code == Opcode::foreign;
    if (inherent || std::ranges::any_of(op.operands, [&](Value operand) { return on_device_[operand]; })) {
      on_device_[value] = true;
      move_assigned(value, op);
      for (const ir::Block& inner : op.blocks) ir::walk(function_, inner, move_assigned);
    }
  }
  return changed;
}

bool Placement::depends_on_device(const ir::Op& control) const {
  return std::ranges::any_of(control.operands, [&](Value operand) { return on_device_[operand]; }) ||
         (ir::is_loop(control.code) && has_steered_jump(control.body()));
}

bool Placement::has_steered_jump(const ir::Block& block) const {
  return std::ranges::any_of(block.ops, [&](Value value) {
    return function_[value].code == Opcode::branch &&
           std::ranges::any_of(function_[value].blocks, [&](const ir::Block& arm) {
             return is_steered(value) ? ir::jumps_out(function_, arm) : has_steered_jump(arm);
           });
  });
}

void Placement::need(std::vector<Value> work) {
  while (!work.empty()) {
    const Value value = work.back();
    work.pop_back();
    if (needed_[value]) continue;
    needed_[value] = true;
    const ir::Op& op = function_[value];
    if (ir::is_pure(op.code)) work.insert(work.end(), op.operands.begin(), op.operands.end());
    if (op.code == Opcode::counter) {
      const auto [begin, end, step] = symbols_.bounds(value);
      work.insert(work.end(), {begin, end, step});
    }
  }
}

}  // namespace sublet::detail
