// A kernel with its views turned into offsets, and its faults made explicit.
#pragma once

#include <array>
#include <string>

#include "executable/launch_plan.hpp"
#include "ir/program.hpp"
#include "ir/rewriter.hpp"

namespace sublet::detail {

/// The immediate of a lowered `report`.
struct Report {
  std::size_t fault = 0;
  /// Whether it ends the item's loops, as all but a failed store do.
  bool stops = false;
  /// Its place in `Specialization::kept_checks`. That of a `check` is its whole immediate.
  std::size_t decision = 0;
  /// Whether the host must test it, before the next loop starts. It then has no decision.
  bool on_host = false;

  static Report of(const ir::Op& op) {
    return {(op.immediate & 0xffffffff) >> 2, (op.immediate & 1) != 0, op.immediate >> 32,
            (op.immediate & 2) != 0};
  }
  Bits immediate() const { return decision << 32 | fault << 2 | (on_host ? 2 : 0) | (stops ? 1 : 0); }
};

inline bool is_inner_loop(const ir::Op& op) {
  return op.code == Opcode::parallel && op.as<LoopKind>() == LoopKind::inner;
}

/// Whether one thread may run its rounds in turn, and so leave it after a fault.
inline bool runs_as_serial_loop(const ir::Op& op) { return ir::is_loop(op.code) || is_inner_loop(op); }

/// A value, as it is where the operation `at` runs.
struct Probe {
  ir::Value value = ir::no_value, at = ir::no_value;
};

/// A launch test, while what it probes are still values of the IR.
struct PendingTest {
  LaunchTest test;
  ir::Value loop = ir::no_value;
  std::vector<Probe> probes{};
  /// For a list: its memory, that which is written through it, and `LaunchTest::OnDevice::extent`.
  ir::Value list = ir::no_value, target = ir::no_value;
  std::optional<Probe> extent{};
};

struct Lowered {
  ir::Function function;
  std::vector<Fault> faults;
  /// Indexed by the immediate of a `print`.
  std::vector<ir::SiteId> prints;
  std::vector<PendingTest> tests;
  /// The checks and reports that are left for a launch to decide.
  std::size_t decisions = 0;

  /// Replaces the function by what a pass makes of it. The pass must keep the loops and the probed values.
  void apply(ir::Rewriter& pass) {
    ir::Function result = pass.run();
    for (PendingTest& test : tests) {
      test.loop = pass[test.loop];
      for (Probe& probe : test.probes) probe = {pass[probe.value], pass[probe.at]};
      if (test.extent) test.extent = Probe{pass[test.extent->value], pass[test.extent->at]};
      if (test.list == ir::no_value) continue;
      test.list = pass[test.list];
      test.target = pass[test.target];
    }
    function = std::move(result);
  }
};

}  // namespace sublet::detail
