// Answers the questions of the algorithms' headers.
#include <fmt/format.h>

#include <algorithm>
#include <sublet/detail/algorithm/trace.hpp>

#include "ir/views.hpp"
#include "trace/tracer.hpp"

namespace sublet::detail {
namespace {

using ir::Value;
using ScopeKind = Tracer::ScopeKind;

bool is_known_at_launch(const Tracer& t, Value value) {
  const ir::Op& op = t[value];
  return (ir::is_leaf(op.code) || ir::is_arithmetic(op.code) || op.code == Opcode::expect) &&
         std::ranges::all_of(op.operands, [&](Value operand) { return is_known_at_launch(t, operand); });
}

/// No view has more elements than its parent, unless a list or an array member multiplies them.
Value most_elements(Tracer& t, Value view) {
  const ir::Op op = t[view];
  if (!ir::is_view(op.code)) {
    Value count = t.b.index(1);
    for (const Value extent : op.repeated()) count = t.b.mul(count, extent);
    return count;
  }
  if (op.code == Opcode::through && ir::rank_of(t.b.function(), view) == 1)
    return most_elements(t, op.list());
  const Value of_parent = most_elements(t, op.parent());
  if (op.code == Opcode::through) return t.b.mul(of_parent, most_elements(t, op.list()));
  return op.code == Opcode::field && op.has(ir::Role::count) ? t.b.mul(of_parent, op.count()) : of_parent;
}

}  // namespace

Handle trace::extent_bound(Handle view, Location where) {
  Tracer& t = Tracer::current();
  const Handle exact = extent(view, 0, where);
  return is_known_at_launch(t, t.use(exact)) ? exact : t.handle(most_elements(t, t.use(view)));
}

Handle trace::on_gpu() {
  Tracer& t = Tracer::current();
  return t.handle(t.b.emit({Opcode::on_gpu, Type::boolean}));
}

bool trace::is_in_item(std::string_view algorithm, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  if (t.innermost_parallel() == ScopeKind::groups) {
    t.fail(fmt::format("algorithm::{} stands between the phases of a group", algorithm),
           "Put it in a phase: group.each(1, ...) runs once.");
  }
  return t.innermost_parallel() != ScopeKind::kernel;
}

void trace::expect_outside_loops(std::string_view algorithm, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  if (t.innermost_parallel() == ScopeKind::kernel) return;
  t.fail(fmt::format("algorithm::{} is nested in a parallel loop", algorithm),
         "It is parallel itself. Call it outside the loop or, for each row of a matrix, in a serial_for.");
}

bool trace::stands_alone(Handle view, Handles others) {
  const Tracer& t = Tracer::current();
  const ir::Function& function = t.b.function();
  const Value root = ir::root_of(function, t.use(view));
  // A view reaches its own root, and those of its lists.
  const auto reaches_root = [&](const auto& self, Value other) -> bool {
    const ir::Op& op = function[other];
    if (!ir::is_view(op.code)) return other == root;
    return self(self, op.parent()) || (op.has(ir::Role::list) && self(self, op.list()));
  };
  return !ir::has_list(function, t.use(view)) &&
         std::ranges::none_of(others, [&](Handle other) { return reaches_root(reaches_root, t.use(other)); });
}

}  // namespace sublet::detail
