#include "jit/schedule/distributor.hpp"

#include "ir/tiles.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class SerialDistributor : public Distributor {
 public:
  explicit SerialDistributor(const Nest& given) : Distributor(given, 1) {}

 private:
  Value emit_loop(const ir::Op& loop) override {
    copy(loop);
    return b.index(1);
  }
  Value rewrite(Value /*value*/, const ir::Op& op) override { return copy(op); }
};

}  // namespace

unsigned whole_warps(const TargetInfo& target, std::int64_t threads) {
  if (!target.is_gpu()) return 1;
  return (static_cast<unsigned>(threads) + target.subgroup_width - 1) / target.subgroup_width *
         target.subgroup_width;
}

Distributor::Distributor(const Nest& given, unsigned threads, std::span<const Table> tables)
    : Jammer(given.function),
      nest(given),
      setting(given.setting),
      team(b, setting.target, threads),
      copies_(tables) {
  merge_loads();
  grid.has_fixed_cost = !copies_.empty();
}

Distributed Distributor::distribute() {
  Value blocks = b.index(1);
  // Those of the stage itself, as opposed to those of its groups.
  Values accumulators;
  for (auto next = source.body.ops.begin(); next != source.body.ops.end(); ++next) {
    const ir::Op& op = source[*next];
    if (op.code != Opcode::parallel) {
      map[*next] = rewrite(*next, op);
      // The interpreter's stay as they are, and so have a value.
      if (op.code != Opcode::accumulator || map[*next] != ir::no_value) continue;
      accumulators.push_back(*next);
      grid.has_fixed_cost = true;
      grid.keeps_order |= is_floating(op.type);
      continue;
    }
    copies_.open(b, team);
    blocks = emit_loop(op);
    copies_.flush(b, team, map);
    if (accumulators.empty()) continue;
    reducers.finish(accumulators, blocks, [&] {
      for (const Value value : std::span(next + 1, source.body.ops.end()))
        map[value] = Distributor::rewrite(value, source[value]);
    });
    break;
  }
  b.emit({Opcode::grid, Type::none, {blocks}});
  return {b.finish(), team.threads(), grid.is_reversible()};
}

Value Distributor::rewrite(Value value, const ir::Op& op) {
  switch (op.code) {
    case Opcode::accumulator: reducers.declare(value, op); return ir::no_value;
    case Opcode::feed:
      reducers.feed(op.accumulator(),
                    {map[op.value()], op.has(ir::Role::index) ? map[op.index()] : ir::no_value});
      return ir::no_value;
    case Opcode::total: {
      const ir::Partial total = reducers.total(op.accumulator());
      return op.immediate == 0 ? total.value : total.index;
    }
    case Opcode::atomic:
      if (!copies_.holds(op.memory())) break;
      copies_.update(b, team, op.memory(), mapped(op));
      return ir::no_value;
    case Opcode::variable:
      if (!ir::Purpose::of(op).precise) break;
      return b.variable(b.convert(ir::running_type(Reduction::sum, op.type), map[op.initial()]));
    case Opcode::get:
      if (!is_widened(op.variable())) break;
      return b.convert(op.type, b.get(map[op.variable()]));
    case Opcode::set: {
      if (!is_widened(op.variable())) break;
      const ir::Op& sum = source[op.value()];
      ir::accumulate(b, Reduction::sum, {map[op.variable()]}, {map[sum.rhs()]}, sum.as<ir::Grouping>());
      return ir::no_value;
    }
    default: break;
  }
  return Jammer::rewrite(value, op);
}

bool Distributor::is_widened(Value variable) const { return b.type(map[variable]) != source[variable].type; }

Value Distributor::copy_if(Value condition, const ir::Op& op) {
  ir::Op guarded = mapped(op);
  Value& guard = guarded.operand(op.code == Opcode::report ? ir::Role::failed : ir::Role::enabled);
  guard = b.both(guard, condition);
  return b.emit(std::move(guarded));
}

/// Many GPUs are slow in `double`, so a thread's few items are summed in their own type first.
bool Distributor::rewrite_together(const ir::Op& op, const std::vector<Map>& items) {
  if (op.code != Opcode::feed) return false;
  const ir::Op& accumulator = source[op.accumulator()];
  if (ir::running_type(accumulator.as<Reduction>(), accumulator.type) == accumulator.type) return false;
  Value sum = items.front()[op.value()];
  for (const Map& item : std::span(items).subspan(1)) sum = b.add(sum, item[op.value()]);
  reducers.feed(op.accumulator(), {sum});
  return true;
}

Values Distributor::counts_of(const ir::Op& loop) {
  Values counts;
  const ir::Op bounded = mapped(loop);
  for (std::size_t axis = 0; axis < loop.rank(); ++axis) {
    const auto [begin, end, step] = bounded.bounds(axis);
    const ir::Op& limit = source[loop.bounds(axis).end];
    const bool over_extent = b.constant_of(begin) == 0 && b.constant_of(step) == 1 &&
                             limit.code == Opcode::argument && setting.plan.is_extent(limit.immediate);
    counts.push_back(over_extent           ? end
                     : b.constant_of(step) ? b.trip_count(begin, end, step)
                                           : b.any_trip_count(begin, end, step));
  }
  return counts;
}

ir::Rounds Distributor::rounds_of(const ir::Op& loop) const {
  // Rounds would share one Local's memory; and what reports or is atomic has an order.
  const bool entangled = ir::any_of(source, loop.body(), [](const ir::Op& op) {
    return op.code == Opcode::allocate || op.code == Opcode::atomic || op.code == Opcode::report ||
           op.code == Opcode::print;
  });
  return entangled || loop.is_marked(ir::mark::unchecked) ? ir::Rounds::ordered : ir::Rounds::independent;
}

std::vector<Distributed> distribute(const Setting& setting, const ir::Function& function,
                                    const LoopSchedule& schedule) {
  const Nest nest(setting, function);
  // The interpreter takes parallel loops as they are.
  if (nest.root == ir::no_value || setting.target.is_interpreter())
    return {SerialDistributor(nest).distribute()};
  if (nest.loop().as<LoopKind>() == LoopKind::scan) return distribute_scan(nest, schedule);
  if (setting.target.is_gpu() && ir::has_tiles(function))
    return {distribute_tile_groups(setting, function, schedule)};
  if (nest.loop().as<LoopKind>() == LoopKind::groups) return {distribute_groups(nest, schedule)};
  switch (schedule.kind) {
    case LoopSchedule::Kind::teams: return distribute_teams(Summary(nest), schedule);
    case LoopSchedule::Kind::tiles:
      return {(setting.target.is_gpu() ? distribute_gpu_tiles : distribute_cpu_tiles)(nest, schedule)};
    case LoopSchedule::Kind::matrices: return distribute_matrices(nest, schedule);
    case LoopSchedule::Kind::items: break;
  }
  return {distribute_items(nest, schedule)};
}

}  // namespace sublet::detail
