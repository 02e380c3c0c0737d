#include "jit/schedule/distributor.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class SerialDistributor : public Distributor {
 public:
  SerialDistributor(const Setting& given, const ir::Function& function) : Distributor(given, function, 1) {}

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

Distributor::Distributor(const Setting& given, const ir::Function& function, unsigned threads)
    : Jammer(function), setting(given), team(b, given.target, threads) {
  merge_loads();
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
    blocks = emit_loop(op);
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
    default: return Jammer::rewrite(value, op);
  }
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
  const ir::Op* loop = parallel_loop_of(function);
  // The interpreter takes parallel loops as they are.
  if (loop == nullptr || setting.target.is_interpreter())
    return {SerialDistributor(setting, function).distribute()};
  switch (loop->as<LoopKind>()) {
    case LoopKind::scan: return distribute_scan(setting, function, schedule);
    case LoopKind::groups: return {distribute_groups(setting, function)};
    default: return {distribute_items(setting, function, schedule)};
  }
}

}  // namespace sublet::detail
