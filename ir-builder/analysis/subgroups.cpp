#include "analysis/subgroups.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <sublet/error.hpp>

#include "ir/views.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// Finds the values that may differ among the lanes of a subgroup, and the control that depends on them.
class LaneChecker {
 public:
  LaneChecker(const Program& program, const Symbols& symbols, Value phase)
      : program_(program),
        symbols_(symbols),
        function_(symbols.function()),
        phase_(function_[phase]),
        varies_(function_.size()) {}

  void check() {
    if (std::ranges::any_of(phase_.operands, [&](Value bound) { return symbols_.awaits_constant(bound); }))
      return;
    check_shape();
    // Memory that changes in the phase may look different to each lane.
    ir::walk(function_, phase_.body(), [&](Value, const ir::Op& op) {
      if (ir::is_view_access(op.code) && ir::is_statement(op.code)) mark(ir::root_of(function_, op.view()));
    });
    do {
      changed_ = false;
      visit(phase_.body(), ir::no_value, ir::no_value);
    } while (changed_);
  }

 private:
  void check_shape() {
    Wide items = 1;
    for (std::size_t axis = phase_.rank(); axis-- > 0;) {
      const ir::Bounds bounds = phase_.bounds(axis);
      const auto begin = symbols_.constant(bounds.begin), end = symbols_.constant(bounds.end),
                 step = symbols_.constant(bounds.step);
      if (!begin || !end || !step)
        fail_shape("a number of items that is not known when the kernel is compiled");
      const Interval values = counter_values(Interval::between(*begin, *begin), Interval::between(*end, *end),
                                             Interval::between(*step, *step));
      const Wide count = values.empty() ? 0 : (values.high - values.low) / std::max<Wide>(*step, -*step) + 1;
      const Value index = phase_.body().counters[axis];
      if (items % ir::subgroup_items != 0 && count != 1) mark(index);
      if (items == 1 && *step == 1 && *begin >= 0 && *begin % ir::subgroup_items == 0 &&
          count % ir::subgroup_items == 0)
        aligned_index_ = index;
      items = std::min<Wide>(items, INT64_MAX - ir::subgroup_items + 1) * count;
    }
    if (items % ir::subgroup_items != 0)
      fail_shape(fmt::format("{} items", static_cast<std::int64_t>(items)));
  }

  /// `t / 32` and `t < 64` are the same in all lanes, if each subgroup starts at a multiple of 32 in `t`.
  bool tells_only_subgroup(const ir::Op& op) const {
    const auto is_multiple = [&](Value value) {
      return symbols_.constant(value).value_or(1) % ir::subgroup_items == 0;
    };
    switch (op.code) {
      case Opcode::div:
      case Opcode::lt: return op.lhs() == aligned_index_ && is_multiple(op.rhs());
      case Opcode::le: return op.rhs() == aligned_index_ && is_multiple(op.lhs());
      case Opcode::shr:
        return op.lhs() == aligned_index_ &&
               Wide{1} << (symbols_.constant(op.rhs()).value_or(0) & 63) >= ir::subgroup_items;
      default: return false;
    }
  }

  bool may_differ(const ir::Op& op) const {
    if (op.code == Opcode::ballot || tells_only_subgroup(op)) return false;
    if (op.code == Opcode::shuffle) return varies_[op.value()] && varies_[op.lane()];
    if (ir::is_view_access(op.code) && op.code != Opcode::contains &&
        varies_[ir::root_of(function_, op.view())])
      return true;
    return op.code == Opcode::array || op.code == Opcode::accumulator || op.code == Opcode::parallel ||
           std::ranges::any_of(op.operands,
                               [&](Value operand) { return varies_[operand] && !is_memory(operand); });
  }

  /// The shape of a buffer or an array is the same for all lanes, even where its contents are not.
  bool is_memory(Value value) const {
    return function_[value].code == Opcode::buffer || function_[value].code == Opcode::array;
  }

  /// `parting` is the outermost branch or loop around the block at which lanes may go separate ways.
  void visit(const ir::Block& block, Value parting, Value loop) {
    for (const Value value : block.ops) {
      const ir::Op& op = function_[value];
      if (may_differ(op)) mark(value);
      if (op.code == Opcode::set && (parting != ir::no_value || varies_[value])) mark(op.variable());
      if (ir::is_jump(op.code) && parting != ir::no_value) mark(loop);
      if (ir::crosses_lanes(op) && parting != ir::no_value) fail_parted(op, function_[parting]);
      for (const ir::Block& inner : op.blocks) {
        for (const Value counter : inner.counters) {
          if (varies_[value]) mark(counter);
        }
        visit(inner, parting == ir::no_value && varies_[value] ? value : parting,
              ir::is_loop(op.code) ? value : loop);
      }
    }
  }

  void mark(Value value) {
    changed_ = changed_ || !varies_[value];
    varies_[value] = true;
  }

  [[noreturn]] void fail_shape(std::string_view items) const {
    throw BuildError(
        fmt::format("{}a phase with subgroup operations has {}\n  {}\n"
                    "Give it a multiple of 32, as a host number or a Const, and let the extra items take "
                    "part with a neutral value.",
                    heading("BuildError", program_), items, place_of(program_.sites[phase_.site])));
  }

  [[noreturn]] void fail_parted(const ir::Op& op, const ir::Op& parting) const {
    const bool is_branch = parting.code == Opcode::branch;
    throw BuildError(fmt::format(
        "{}only some lanes of a subgroup may reach a subgroup operation\n  {}  {}\n  {}  needs them all\n{}",
        heading("BuildError", program_), place_of(program_.sites[parting.site]),
        is_branch ? "lanes may differ on this condition"
                  : "lanes may leave this loop, or a round of it, at different times",
        place_of(program_.sites[op.site]),
        is_branch ? "Move it out of the branch, and let the other lanes pass a neutral value with select."
                  : "Loop while subgroup::any(condition) holds, and put each lane's own work in "
                    "when(condition, ...)."));
  }

  const Program& program_;
  const Symbols& symbols_;
  const ir::Function& function_;
  const ir::Op& phase_;
  /// For a loop or a branch, whether lanes may part at it; for a memory, whether they may find different
  /// contents.
  std::vector<bool> varies_;
  Value aligned_index_ = ir::no_value;
  bool changed_ = false;
};

}  // namespace

void check_subgroups(const Program& program, const Symbols& symbols, Value phase) {
  const ir::Function& function = symbols.function();
  if (ir::any_of(function, function[phase].body(), ir::crosses_lanes))
    LaneChecker(program, symbols, phase).check();
}

}  // namespace sublet::detail
