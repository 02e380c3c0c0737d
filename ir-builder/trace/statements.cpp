// Records loops, branches and the statements that report.
#include <fmt/format.h>

#include "support/site.hpp"
#include "trace/revisions.hpp"
#include "trace/storage.hpp"
#include "trace/tracer.hpp"

namespace sublet::detail {
namespace {

using ir::Value;
using ScopeKind = Tracer::ScopeKind;

Value record_branch(Tracer& t, Value condition, FunctionRef<void()> body) {
  ir::Op op{Opcode::branch, Type::none, {condition}, 0, t.site({})};
  op.blocks.push_back(t.nest({ScopeKind::branch}, body));
  op.blocks.emplace_back();
  return t.b.emit(std::move(op));
}

void record_requirement(Tracer& t, Value condition, ir::SiteId site) {
  const Value zero = t.b.index(0);
  t.b.emit({Opcode::report, Type::none, {t.b.negate(condition), zero, zero}, 0, site});
}

/// Records a loop, under a test of each traced step.
void record_loop(Tracer& t, ir::Op loop, std::size_t rank, Tracer::Scope scope, trace::LoopBody body) {
  const auto record = [&] {
    Tracer::Scope ended;
    loop.blocks.push_back(t.nest(scope, [&] {
      std::vector<Handle> indices;
      for (std::size_t axis = 0; axis < rank; ++axis) {
        indices.push_back(t.handle(t.b.counter(Type::i64)));
        t.scopes().back().axes.emplace_back(indices.back().id, loop.bounds(axis));
      }
      if (loop.code == Opcode::parallel && loop.as<LoopKind>() == LoopKind::whole_phase) {
        t.scopes().back().shape = t.use(indices);
      }
      body(indices);
      ended = t.scopes().back();
    }));
    t.b.emit(std::move(loop));
    collect_reducers(t, ended);
  };

  Value moves = t.b.boolean(true);
  for (std::size_t axis = 0; axis < rank; ++axis) {
    const Value step = loop.bounds(axis).step;
    if (t.b.constant_of(step) == 0)
      t.fail("the step of a Range is 0", "Give a step that moves towards the end.");
    if (t.b.constant_of(step)) continue;
    moves =
        t.b.both(moves, revise(t.b, t.b.lt(t.b.index(0), step), [&] { return t.b.ne(step, ir::Imm{0}); }));
  }
  if (t.b.constant_of(moves)) return record();
  record_requirement(t, moves, t.site({}, "the step of a Range is 0"));
  record_branch(t, moves, record);
}

std::vector<Value> ranges_of(const Tracer& t, std::span<const Bounds> axes) {
  std::vector<Value> operands;
  for (const Bounds& axis : axes)
    operands.insert(operands.end(), {t.use(axis.begin), t.use(axis.end), t.use(axis.step)});
  return operands;
}

/// The kind that a loop has where it stands. Throws if it cannot stand there.
LoopKind kind_in_place(const Tracer& t, LoopKind asked) {
  const ScopeKind around = t.innermost_parallel();
  if (ir::is_phase(asked)) {
    if (around == ScopeKind::groups) return asked;
    t.fail("a phase is nested in another phase, or is outside its group",
           "Call group.each from the group's own body.");
  }
  if (around == ScopeKind::kernel) return asked;
  if (asked == LoopKind::scan) {
    t.fail("a scan stands between the phases of a group",
           "Put it in a phase: group.each(1, ...) runs once. Items can scan together with "
           "<sublet/subgroup.hpp>.");
  }
  if (asked == LoopKind::groups) {
    t.fail("parallel_groups is nested in another parallel loop",
           "Give parallel_groups the outer loop's axes too, as in parallel_groups({n, m}, ...).");
  }
  if (around == ScopeKind::groups) {
    t.fail("a parallel_for stands between the phases of a group",
           "Make it a phase, with group.each(extents, body).");
  }
  return LoopKind::inner;
}

}  // namespace

void trace::parallel(LoopKind kind, std::span<const Bounds> axes, LoopBody body, Location where) {
  Tracer& t = Tracer::current();
  ir::Op loop{Opcode::parallel, Type::none, ranges_of(t, axes), 0, t.site(where)};
  loop.immediate = static_cast<Bits>(kind_in_place(t, kind));
  for (const Tracer::Scope& scope : t.scopes()) {
    if (kind != LoopKind::whole_phase || scope.kind != ScopeKind::groups) continue;
    for (const Value extent : scope.shape)
      loop.operands.insert(loop.operands.end(), {t.b.index(0), extent, t.b.index(1)});
  }
  const std::size_t rank = loop.operands.size() / 3;
  record_loop(t, std::move(loop), rank, {ir::is_phase(kind) ? ScopeKind::phase : ScopeKind::items}, body);
}

void trace::groups(std::span<const Bounds> axes, std::span<const Bounds> shape, LoopBody body,
                   Location where) {
  Tracer& t = Tracer::current();
  ir::Op loop{Opcode::parallel, Type::none, ranges_of(t, axes), 0, t.site(where)};
  loop.immediate = static_cast<Bits>(kind_in_place(t, LoopKind::groups));
  Tracer::Scope scope{ScopeKind::groups};
  for (const Bounds& axis : shape) {
    if (t.b.constant_of(t.use(axis.begin)) != 0 || t.b.constant_of(t.use(axis.step)) != 1) {
      t.fail("the shape of a group holds a Range", "Give plain extents, and pass the Range to group.each.");
    }
    scope.shape.push_back(t.use(axis.end));
    loop.operands.push_back(t.use(axis.end));
  }
  record_loop(t, std::move(loop), axes.size(), std::move(scope), body);
}

void trace::serial(Bounds bounds, LoopBody body, Location where) {
  Tracer& t = Tracer::current();
  const ir::SiteId site = t.site(where);
  record_loop(t, {Opcode::loop, Type::none, ranges_of(t, {&bounds, 1}), 0, site}, 1, {ScopeKind::serial},
              body);
}

void trace::repeat(FunctionRef<Handle()> condition, Body body, Location where) {
  Tracer& t = Tracer::current();
  ir::Op loop{Opcode::repeat, Type::none, {}, 0, t.site(where)};
  loop.blocks.push_back(t.nest({ScopeKind::serial}, [&] {
    t.b.when(t.b.negate(t.use(condition())), [&] { t.b.statement(Opcode::break_); });
    body();
  }));
  t.b.emit(std::move(loop));
}

Handle trace::when(Handle condition, Body body, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  return t.handle(record_branch(t, t.use(condition), body));
}

void trace::otherwise(Handle branch, Body body, Location where) {
  Tracer& t = Tracer::current();
  t.site(where);
  if (t.b.last() != t.use(branch)) {
    t.fail("`otherwise` does not follow its `when` directly",
           "Write when(c, body).otherwise(body) as one statement.");
  }
  // The branch goes back in last, behind whatever the body places ahead of it.
  ir::Op op = t.b.retract();
  op.blocks[1] = t.nest({ScopeKind::branch}, body);
  t.b.emit(std::move(op));
}

void trace::jump(Operation operation, Location where) {
  const Opcode code = opcode_of(operation);
  Tracer& t = Tracer::current();
  const ir::SiteId site = t.site(where);
  auto scope = t.scopes().rbegin();
  while (scope->kind == ScopeKind::branch) ++scope;
  if (scope->kind != ScopeKind::serial) {
    t.fail(fmt::format("{}_loop() is not in a serial loop of its own item",
                       code == Opcode::break_ ? "break" : "continue"),
           "Use it in serial_for or while_loop. To skip the rest of an item, use when.");
  }
  t.b.emit({code, Type::none, {}, 0, site});
}

void trace::scan(ScanKind kind, Handle in, Handle out, Location where) {
  Tracer& t = Tracer::current();
  const Bounds all{t.handle(t.b.index(0)), extent(in, 0, where), t.handle(t.b.index(1))};
  const Type type = t.b.type(t.use(out)), sum_type = is_half(type) ? Type::f32 : type;
  const auto term = [&](Handles i, Type as) {
    return t.convert(as, t.use(access(Operation::read, in, i, where)));
  };
  const auto put = [&](Handles i, Value before, Value x) {
    const Value sum = t.convert(type, kind == ScanKind::inclusive ? t.b.add(before, x) : before);
    assign(access(Operation::read, out, i, where), t.handle(sum), where);
  };

  const ScopeKind around = t.innermost_parallel();
  if (around == ScopeKind::items || around == ScopeKind::phase) {
    const Type running = ir::running_type(Reduction::sum, sum_type);
    const Value total = t.use(variable(t.handle(t.b.constant(running, 0)), where));
    const auto round = [&](Handles i) {
      const Value x = term(i, running), before = t.get(total);
      put(i, before, x);
      t.set(total, t.b.add(before, x));
    };
    return serial(all, round, where);
  }
  const auto item = [&](Handles i) {
    const Value x = term(i, sum_type);
    put(i, t.b.emit({Opcode::prefix, sum_type, {x}}), x);
  };
  parallel(LoopKind::scan, {&all, 1}, item, where);
}

void trace::print(std::string_view format, Handles values, Location where) {
  Tracer& t = Tracer::current();
  std::vector<Value> operands = t.use(values);
  std::vector<Type> types;
  for (const Value operand : operands) types.push_back(t.b.type(operand));
  const ir::SiteId site = t.site(where, std::string(format), types);
  try {
    format_values(t.program().sites[site], std::vector<Bits>(types.size()));
  } catch (const fmt::format_error& error) {
    t.fail(fmt::format("the format \"{}\" does not suit print's values: {}", format, error.what()),
           "Give one {} for each value, in fmt's syntax.");
  }
  t.b.emit({Opcode::print, Type::none, std::move(operands), 0, site});
}

void trace::require(Handle condition, std::string_view message, Location where) {
  Tracer& t = Tracer::current();
  const ir::SiteId site = t.site(where, fmt::format("requirement failed: {}", message));
  record_requirement(t, t.use(condition), site);
}

void trace::check_arity(std::size_t body, std::size_t axes, Location where) {
  if (body == axes) return;
  Tracer& t = Tracer::current();
  t.site(where);
  t.fail(fmt::format("a body takes {} indices, but its loop has {} axes", body, axes),
         "Take one Index for each axis.");
}

}  // namespace sublet::detail
