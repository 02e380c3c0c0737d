// Records variables, arrays, reducers, and accesses to memory.
#include "trace/storage.hpp"

#include <fmt/format.h>

#include <sublet/detail/algorithm/trace.hpp>

#include "ir/views.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;
using ScopeKind = Tracer::ScopeKind;

bool is_per_item(const ir::Op& op) { return op.code == Opcode::array && op.as<Space>() == Space::per_item; }

/// The operands that reach the current item's element of a PerItem.
std::vector<Value> own_element(Tracer& t, Value array) {
  for (const Tracer::Scope& scope : t.scopes()) {
    if (scope.kind != ScopeKind::phase || scope.shape.empty()) continue;
    std::vector<Value> operands{array};
    operands.insert(operands.end(), scope.shape.begin(), scope.shape.end());
    return operands;
  }
  t.fail("a PerItem is used outside a phase in its group's own shape",
         "Use it inside group.each(body), or keep the values in a Shared array.");
}

Value declare_array(Tracer& t, Space space, std::vector<Value> operands, Location where, Bits marks = 0) {
  const ir::SiteId site = t.site(where, "an array has a negative extent, or more than 2^48 elements");
  if (space != Space::local && t.innermost_parallel() != ScopeKind::groups) {
    t.fail(fmt::format("a {} is declared outside a group, or inside a phase",
                       space == Space::shared ? "Shared" : "PerItem"),
           "Declare it in the body of parallel_groups, between phases.");
  }
  const Type type = t.b.type(operands.front());
  return t.declare({Opcode::array, type, std::move(operands), static_cast<Bits>(space) | marks, site});
}

/// Whether it is a Local that only the items of one loop, or the code of one group, can reach.
bool is_private(Tracer& t, Value root) {
  if (t[root].code != Opcode::array || t[root].as<Space>() != Space::local) return false;
  const auto outermost = t.parallel_below(0);
  return outermost && t.declaration(root).depth >= *outermost;
}

bool follows_launch(const Tracer& t, Value value) {
  const ir::Op& op = t[value];
  if (op.code == Opcode::parameter) return t.program().parameters[op.immediate].kind == ParameterKind::value;
  return op.code == Opcode::extent ||
         std::ranges::any_of(op.operands, [&](Value operand) { return follows_launch(t, operand); });
}

/// Whether an array may be too large for one thread to copy.
bool may_be_large(const Tracer& t, Value array) {
  double bytes = size_of(t[array].type);
  for (const Value extent : t[array].repeated()) {
    if (follows_launch(t, extent)) return true;
    bytes *= static_cast<double>(t.b.constant_of(extent).value_or(1));
  }
  return bytes > limit::local_bytes;
}

void add_to_reducer(Tracer& t, Value variable, ir::Partial x) {
  const Tracer::Declaration reducer = t.declaration(variable);
  const ir::Partial before =
      ir::each_part({variable, reducer.index_variable}, [&](Value v) { return t.get(v); });
  const ir::Partial after = ir::combine(t.b, reducer.reduction, before, x);
  t.set(variable, after.value);
  if (ir::has_index(reducer.reduction)) t.set(reducer.index_variable, after.index);
}

void check_fed_or_read(const Tracer& t, const Tracer::Scope& loop, Value reducer) {
  if (!loop.fed.contains(reducer) || !loop.read.contains(reducer)) return;
  t.refuse("a reducer is read inside the parallel loop that feeds it",
           fmt::format("  {}  items feed it\n  {}  items read it\n", t.place(loop.fed.at(reducer).second),
                       t.place(loop.read.at(reducer))),
           "Read it after the loop, or use a scan for running totals.");
}

/// Enters the reducer among the `uses` of each serial loop below its declaration.
void note_in_serial_loops(Tracer& t, Value reducer, std::set<Value> Tracer::Scope::* uses) {
  Tracer::Declaration& declaration = t.declaration(reducer);
  for (Tracer::Scope& scope : t.scopes().subspan(declaration.depth + 1)) {
    if (scope.kind != ScopeKind::serial) continue;
    (scope.*uses).insert(reducer);
    if (scope.fed_in_order.contains(reducer) && scope.read_in_order.contains(reducer))
      declaration.may_regroup = false;
  }
}

Value read_reducer(Tracer& t, Value reducer, Value variable, Location where) {
  const ir::SiteId site = t.site(where);
  note_in_serial_loops(t, reducer, &Tracer::Scope::read_in_order);
  if (const auto depth = t.parallel_below(t.declaration(reducer).depth)) {
    t.scopes()[*depth].read.emplace(reducer, site);
    check_fed_or_read(t, t.scopes()[*depth], reducer);
  }
  return t.get(variable);
}

void copy_elements(Tracer& t, Value from, Value to, std::vector<Value>& subscripts, ir::SiteId site) {
  const std::size_t axis = subscripts.size() - 1;
  if (axis == ir::rank_of(t.b.function(), from)) {
    ir::Op access{Opcode::read, t.b.type(from), subscripts, 0, site};
    access.operand(ir::Role::view) = from;
    access.operands.push_back(record_access(t, access));
    access.operand(ir::Role::view) = to;
    record_access(t, {Opcode::write, Type::none, access.operands, 0, site});
    return;
  }
  t.b.loop(t[from].repeated()[axis], [&](Value i) {
    subscripts.push_back(i);
    copy_elements(t, from, to, subscripts, site);
    subscripts.pop_back();
  });
}

}  // namespace

Value current_value(Tracer& t, Value value) {
  if (t[value].code == Opcode::variable) return t.get(value);
  if (is_per_item(t[value]))
    return t.b.emit({Opcode::read, t[value].type, own_element(t, value), 0, t.site({})});
  return value;
}

Value record_access(Tracer& t, ir::Op op) {
  // A row is its parent with the first subscript given.
  while (t[op.view()].code == Opcode::row) {
    const ir::Op& row = t[op.view()];
    op.operand(ir::Role::view) = row.parent();
    op.operands.insert(op.operands.begin() + 1, row.subscript());
  }
  if (ir::is_statement(op.code)) {
    const Value root = ir::root_of(t.b.function(), op.view());
    if (is_private(t, root)) {
      t.check_private(root, "Local");
    } else if (t.innermost_parallel() == ScopeKind::groups) {
      t.refuse("code between phases writes memory, but may only read it",
               fmt::format("  {}  writes\n", t.place(op.site)),
               "Put the write in a phase: group.each(1, ...) runs once.");
    }
  }
  return t.b.emit(std::move(op));
}

void collect_reducers(Tracer& t, const Tracer::Scope& loop) {
  for (const auto& [variable, feed] : loop.fed) {
    ir::Partial total{t.b.emit({Opcode::total, t.b.type(variable), {feed.first}, 0})};
    if (ir::has_index(t.declaration(variable).reduction)) {
      total.index = t.b.emit({Opcode::total, Type::i64, {feed.first}, 1});
    }
    add_to_reducer(t, variable, total);
  }
}

Handle trace::variable(Handle initial, Location where) {
  Tracer& t = Tracer::current();
  const Value value = t.use(initial);
  return t.handle(t.declare({Opcode::variable, t.b.type(value), {value}, 0, t.site(where)}));
}

Handle trace::per_item(Handle initial, Location where) {
  Tracer& t = Tracer::current();
  std::vector<Value> operands{t.use(initial)};
  for (const Tracer::Scope& scope : t.scopes()) {
    if (scope.kind == ScopeKind::groups)
      operands.insert(operands.end(), scope.shape.begin(), scope.shape.end());
  }
  return t.handle(declare_array(t, Space::per_item, std::move(operands), where));
}

void trace::assign(Handle place, Handle value, Location where) {
  Tracer& t = Tracer::current();
  const ir::SiteId line = t.site(where);
  const Value target = t.use(place);
  if (t[target].code == Opcode::variable) {
    t.check_private(target, "Var");
    t.set(target, t.use(value));
    return;
  }
  const bool element = t[target].code == Opcode::read;
  ir::Op write{Opcode::write, Type::none, element ? t[target].operands : own_element(t, target), 0,
               element ? t[target].site : line};
  write.operands.push_back(t.use(value));
  record_access(t, std::move(write));
}

Handle trace::access(Operation operation, Handle view, Handles operands, Location where) {
  const Opcode code = opcode_of(operation);
  Tracer& t = Tracer::current();
  const ir::SiteId site = t.site(where);
  std::vector<Value> values = t.use(operands);
  values.insert(values.begin(), t.use(view));
  const Type type = code == Opcode::contains ? Type::boolean : t.b.type(values[0]);
  return t.handle(record_access(t, {code, type, std::move(values), 0, site}));
}

Handle trace::update(AtomicOp op, Handle element, Handle value, Handle expected) {
  Tracer& t = Tracer::current();
  ir::Op update = t[t.use(element)];
  update.code = Opcode::update;
  update.immediate = static_cast<Bits>(op);
  update.operands.insert(update.operands.end(), {t.use(value), t.use(expected)});
  return t.handle(record_access(t, std::move(update)));
}

Handle trace::array(Space space, Type type, Handles extents, Location where) {
  Tracer& t = Tracer::current();
  std::vector<Value> operands = t.use(extents);
  operands.insert(operands.begin(), t.b.constant(type, 0));
  return t.handle(declare_array(t, space, std::move(operands), where));
}

Handle trace::unset_array(Space space, Type type, Handles extents, Location where) {
  Tracer& t = Tracer::current();
  std::vector<Value> operands = t.use(extents);
  operands.insert(operands.begin(), t.b.constant(type, 0));
  return t.handle(declare_array(t, space, std::move(operands), where, ir::unset_array));
}

Handle trace::array_like(Handle array, Location where) {
  Tracer& t = Tracer::current();
  ir::Op like = t[t.use(array)];
  const Value copy =
      declare_array(t, Space::local, t[ir::root_of(t.b.function(), t.use(array))].operands, where);
  if (!ir::makes_structs(t.b.function(), like)) return t.handle(copy);
  like.operand(ir::Role::parent) = copy;
  return t.handle(t.b.emit(std::move(like)));
}

void trace::copy_array(Handle from, Handle to, Location where) {
  Tracer& t = Tracer::current();
  const ir::SiteId site = t.site(where);
  // Structs are copied as their words.
  for (Handle* array : {&from, &to}) *array = t.handle(ir::root_of(t.b.function(), t.use(*array)));
  if (t[t.use(from)].operands != t[t.use(to)].operands) {
    t.fail("a Local is assigned one of another shape", "Copy the elements that you want in a loop.");
  }
  if (t.innermost_parallel() == ScopeKind::kernel && may_be_large(t, t.use(from))) {
    const Handle zero = t.handle(t.b.index(0)), one = t.handle(t.b.index(1));
    std::vector<Bounds> axes;
    for (const Value extent : t[t.use(from)].repeated()) axes.push_back({zero, t.handle(extent), one});
    const auto copy = [&](Handles at) {
      const Handle element = access(Operation::read, from, at, where);
      assign(access(Operation::read, to, at, where), element, where);
    };
    return parallel(LoopKind::items, axes, copy, where);
  }
  std::vector<Value> subscripts{ir::no_value};
  copy_elements(t, t.use(from), t.use(to), subscripts, site);
}

Handle trace::reducer(Reduction reduction, Type type, Location where) {
  Tracer& t = Tracer::current();
  const ir::SiteId site = t.site(where);
  const ir::Partial variables = ir::each_part(
      ir::identity(t.b, reduction, is_half(type) ? Type::f32 : type),
      [&](Value initial) { return t.declare({Opcode::variable, t.b.type(initial), {initial}, 0, site}); });
  Tracer::Declaration& declaration = t.declaration(variables.value);
  declaration.reduction = reduction;
  declaration.index_variable = variables.index;
  declaration.may_regroup = true;
  return t.handle(variables.value);
}

void trace::feed(Handle reducer, Handle value, Handle index, Location where) {
  Tracer& t = Tracer::current();
  const ir::SiteId site = t.site(where);
  const Value variable = t.use(reducer);
  const Reduction reduction = t.declaration(variable).reduction;
  const ir::Partial x{t.convert(t.b.type(variable), t.use(value)),
                      ir::has_index(reduction) ? t.use(index) : ir::no_value};
  note_in_serial_loops(t, variable, &Tracer::Scope::fed_in_order);

  const auto depth = t.parallel_below(t.declaration(variable).depth);
  if (!depth) return add_to_reducer(t, variable, x);

  Tracer::Scope& loop = t.scopes()[*depth];
  if (!loop.fed.contains(variable)) {
    const ir::Op accumulator{Opcode::accumulator, t.b.type(variable), {}, static_cast<Bits>(reduction)};
    loop.fed.emplace(variable, std::pair(t.b.emit_at(*depth - 1, accumulator), site));
  }
  check_fed_or_read(t, loop, variable);
  ir::Op op{Opcode::feed, Type::none, {loop.fed.at(variable).first, x.value}, 0, site};
  if (ir::has_index(reduction)) op.operands.push_back(x.index);
  t.b.emit(std::move(op));
}

Handle trace::reduced_value(Handle reducer, Type type, Location where) {
  Tracer& t = Tracer::current();
  return t.handle(t.convert(type, read_reducer(t, t.use(reducer), t.use(reducer), where)));
}

Handle trace::reduced_index(Handle reducer, Location where) {
  Tracer& t = Tracer::current();
  return t.handle(read_reducer(t, t.use(reducer), t.declaration(t.use(reducer)).index_variable, where));
}

}  // namespace sublet::detail
