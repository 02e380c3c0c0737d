// Records what the lanes of a subgroup do together. analysis/subgroups.cpp checks that they stay together.
#include <sublet/subgroup.hpp>

#include "trace/tracer.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

static_assert(subgroup::width == ir::subgroup_items);

ir::SiteId site_in_phase(Tracer& t, Location where) {
  const ir::SiteId site = t.site(where);
  if (t.innermost_parallel() != Tracer::ScopeKind::phase) {
    t.fail(
        "a subgroup operation is outside a phase, or in a parallel_for inside one",
        "Use it in the body of group.each, in parallel_groups. A loop around it there must be a serial_for.");
  }
  return site;
}

Value as_lane(ir::Builder& b, Value position) {
  return b.both(b.convert(Type::u32, position), Imm{ir::subgroup_items - 1});
}

}  // namespace

Handle trace::lane(Location where) {
  Tracer& t = Tracer::current();
  site_in_phase(t, where);
  ir::Builder& b = t.b;
  Value position = b.index(0);
  for (const auto& [index, bounds] :
       std::ranges::find(t.scopes(), Tracer::ScopeKind::phase, &Tracer::Scope::kind)->axes) {
    const Value earlier = b.mul(position, b.any_trip_count(bounds.begin, bounds.end, bounds.step));
    position = b.add(earlier, b.div(b.sub(index, bounds.begin), bounds.step));
  }
  return t.handle(b.convert(Type::i32, as_lane(b, position)));
}

Handle trace::shuffle(Handle value, Handle lane, Location where) {
  Tracer& t = Tracer::current();
  const ir::SiteId site = site_in_phase(t, where);
  return t.handle(t.b.emit({Opcode::shuffle, Type::u32, {t.use(value), as_lane(t.b, t.use(lane))}, 0, site}));
}

Handle trace::ballot(Handle condition, Location where) {
  Tracer& t = Tracer::current();
  const ir::SiteId site = site_in_phase(t, where);
  return t.handle(t.b.convert(Type::u32, t.b.emit({Opcode::ballot, Type::i64, {t.use(condition)}, 0, site})));
}

}  // namespace sublet::detail
