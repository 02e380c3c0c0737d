#include "jit/plan/launch_queries.hpp"

#include <set>

#include "ir/views.hpp"
#include "jit/plan/ranges.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

bool touches_parameter(const ir::Function& function, const ir::Op& op) {
  return ir::is_memory_access(op.code) && function[op.memory()].code == Opcode::buffer;
}

bool is_decided_report(const ir::Op& op) { return op.code == Opcode::report && !Report::of(op).on_host; }

/// A stage's own loop is always counted in 32 bits in a narrow variant, and others if they are marked.
bool is_counted(const ir::Op& op) {
  if (op.code == Opcode::parallel && !ir::is_nested(op.as<LoopKind>())) return true;
  return (op.code == Opcode::parallel || op.code == Opcode::loop) && op.is_marked(ir::mark::bounded);
}

/// The extents and integer parameters from which some values are computed.
void add_sources(const Plan& plan, const ir::Function& function, std::vector<bool> wanted,
                 std::set<Register>& sources) {
  for (Value value = function.size(); value-- > 0;) {
    const ir::Op& op = function[value];
    if (!wanted[value] || !is_integer(op.type)) continue;
    if (op.code == Opcode::extent || op.code == Opcode::parameter) sources.insert(plan.register_of(op));
    if (!ir::is_arithmetic(op.code)) continue;
    for (const Value operand : op.operands) wanted[operand] = true;
  }
}

/// Finds what is worth knowing about a launch's sizes. A loop of one axis that only streams needs none of it,
/// and has one variant for all lengths.
void find_worthwhile_sizes(const Plan& plan, const Symbols& symbols, LaunchQueries& queries) {
  const ir::Function& function = symbols.function();
  // The bounds of inner loops and inner axes, and the divisors of indices. Then the other bounds.
  std::vector<bool> shapes(function.size()), lengths(function.size());
  std::set<Register> extents;
  bool has_choices = false;
  ir::walk(function, function.body, [&](Value value, const ir::Op& op) {
    const bool in_item = symbols.parallel_around(value) != ir::no_value;
    if (op.code == Opcode::parallel || (in_item && op.code == Opcode::loop)) {
      for (std::size_t k = 0; k < op.operands.size(); ++k)
        (in_item || k >= 3 ? shapes : lengths)[op.operands[k]] = true;
      has_choices = has_choices || in_item || op.rank() > 1;
    } else if (op.code == Opcode::extent && ir::low_half(op.immediate) > 0) {
      shapes[value] = true;
    } else if (op.code == Opcode::parameter &&
               plan.program.parameters[ir::low_half(op.immediate)].is_buffer()) {
      shapes[value] = true;  // a stride
    } else if (op.code == Opcode::atomic && touches_parameter(function, op)) {
      const std::size_t parameter = function[op.memory()].immediate;
      for (Register axis = 0; axis < plan.program.parameters[parameter].rank; ++axis)
        extents.insert(plan.inputs[parameter] + axis);
      has_choices = true;
    } else if ((op.code == Opcode::div || op.code == Opcode::rem) && is_integer(op.type) &&
               symbols.origin(op.lhs()) == Origin::counters &&
               symbols.origin(op.rhs()) == Origin::arguments) {
      shapes[op.rhs()] = has_choices = true;
    }
  });
  add_sources(plan, function, shapes, extents);
  for (const ArgumentLayout& layout : plan.layouts) {
    const Register first = plan.inputs[layout.parameter];
    if (layout.rank > 1 && layout.axes().front().number != 0) extents.insert(first);
  }
  queries.extents.assign(extents.begin(), extents.end());
  if (!has_choices) return;

  add_sources(plan, function, lengths, extents);
  for (std::size_t k = 0; k < plan.inputs.size(); ++k) {
    for (Register axis = 0; axis < plan.program.parameters[k].rank; ++axis)
      extents.insert(plan.inputs[k] + axis);
  }
  for (const ArgumentLayout& layout : plan.layouts)
    extents.insert(plan.inputs[layout.parameter] + layout.span());
  queries.sizes.assign(extents.begin(), extents.end());
}

}  // namespace

LaunchQueries make_queries(const Plan& plan, const Symbols& symbols, std::size_t decisions) {
  const ir::Function& function = symbols.function();
  std::vector<Probe> subscripts, conditions;
  ir::walk(function, function.body, [&](Value value, const ir::Op& op) {
    if (op.code == Opcode::check) {
      for (const Value operand : op.operands) subscripts.push_back({operand, value});
      conditions.push_back({value, value});
    } else if (touches_parameter(function, op)) {
      subscripts.push_back({op.offset(), value});
      conditions.push_back({op.enabled(), value});
    } else if (is_decided_report(op) || is_counted(op)) {
      for (const Value operand : op.operands) conditions.push_back({operand, value});
      for (const ir::Block& block : op.blocks) {
        for (const Value counter : block.counters) conditions.push_back({counter, counter});
      }
    }
  });
  const auto inputs = [&](Value value) -> std::optional<Register> {
    const ir::Op& op = function[value];
    return op.code == Opcode::parameter || op.code == Opcode::extent ? std::optional(plan.register_of(op))
                                                                     : std::nullopt;
  };
  RangeExtractor ranges(plan.program, symbols, inputs, subscripts, conditions);

  LaunchQueries result;
  result.decisions.resize(decisions);
  std::size_t statement = 0;
  ir::walk(function, function.body, [&](Value value, const ir::Op& op) {
    const auto here = [&](Value operand) { return ranges.values({operand, value}); };
    if (symbols.place(value).owner == ir::no_value) ++statement;
    if (op.code == Opcode::check) {
      result.decisions[op.immediate] = {ranges.values({value, value}), ranges.reach(value), 1};
    } else if (is_decided_report(op)) {
      const Report report = Report::of(op);
      const ir::Op& failed = function[op.failed()];
      const bool of_check = failed.code == Opcode::bit_not &&
                            function[failed.input()].code == Opcode::check &&
                            !plan.faults[report.fault].subject.empty();
      result.decisions[report.decision] = {here(op.failed()), ranges.reach(value), 0};
      result.early_faults.push_back({report.fault, here(op.failed()), here(op.index()), here(op.extent()),
                                     ranges.reach(value), of_check});
    } else if (touches_parameter(function, op)) {
      bool in_serial_loop = false;
      for (Value owner = symbols.place(value).owner; owner != ir::no_value;
           owner = symbols.place(owner).owner) {
        in_serial_loop = in_serial_loop || runs_as_serial_loop(function[owner]);
      }
      const Type type = ir::accessed_type(function, op);
      using Kind = LaunchQueries::Access::Kind;
      const Kind kind = op.code == Opcode::load    ? Kind::load
                        : op.code == Opcode::store ? Kind::store
                                                   : Kind::atomic;
      result.accesses.push_back({function[op.memory()].immediate, size_of(type), kind, here(op.offset()),
                                 here(op.enabled()), ranges.reach(value), in_serial_loop, statement});
      if (op.code == Opcode::store) result.accesses.back().listed = ranges.as_listed({op.offset(), value});
    } else if (is_counted(op)) {
      LaunchQueries::Loop& loop = result.loops.emplace_back();
      for (const Value counter : op.body().counters) {
        const auto [begin, end, step] = op.bounds(loop.axes.size());
        loop.axes.push_back({here(begin), here(end), here(step), ranges.values({counter, counter})});
      }
    }
  });
  result.ranges = ranges.finish();
  find_worthwhile_sizes(plan, symbols, result);
  return result;
}

}  // namespace sublet::detail
