#include "schedule/distributor.hpp"

#include <algorithm>

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Partial;
using ir::Value;

/// Keeps blocks times threads under 2^32, which HIP needs.
constexpr std::int64_t most_gpu_blocks = (std::int64_t{1} << 22) - 1;
/// Enough to balance any CPU. It does not depend on the number of threads, so neither do sums.
constexpr std::int64_t most_cpu_blocks = 1024;

/// Only the CPU's vectoriser needs leave to regroup a sum.
ir::Grouping grouping_for(const Cooperation& team) {
  return team.is_gpu() ? ir::Grouping::fixed : ir::Grouping::free;
}

bool is_widened(const ir::Op& accumulator) {
  return ir::running_type(accumulator.as<Reduction>(), accumulator.type) != accumulator.type;
}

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

unsigned whole_warps(const Machine& machine, std::int64_t threads) {
  if (machine.kind != Machine::Kind::gpu) return 1;
  return (static_cast<unsigned>(threads) + machine.warp_size - 1) / machine.warp_size * machine.warp_size;
}

Distributor::Distributor(const Setting& given, const ir::Function& function, unsigned threads)
    : Rewriter(function), setting(given), team(b, given.machine, threads) {
  merge_loads();
}

Distributed Distributor::distribute() {
  Value blocks = b.index(1);
  for (auto next = source.body.ops.begin(); next != source.body.ops.end(); ++next) {
    const ir::Op& op = source[*next];
    if (op.code != Opcode::parallel) {
      map[*next] = rewrite(*next, op);
      if (accumulators.contains(*next)) outer_accumulators_.push_back(*next);
      continue;
    }
    blocks = emit_loop(op);
    if (outer_accumulators_.empty()) continue;
    finish_reducers(blocks, {next + 1, source.body.ops.end()});
    break;
  }
  b.emit({Opcode::print, Type::none, {blocks}, blocks_marker});
  return {b.finish(), team.threads(), reversible_};
}

Value Distributor::rewrite(Value value, const ir::Op& op) {
  switch (op.code) {
    case Opcode::accumulator:
      accumulators[value] = new_accumulator(op.as<Reduction>(), op.type);
      return ir::no_value;
    case Opcode::feed: {
      const Accumulator& accumulator = accumulators.at(op.operands[0]);
      const Partial x{map[op.operands[1]], op.operands.size() > 2 ? map[op.operands[2]] : ir::no_value};
      ir::accumulate(b, accumulator.reduction, accumulator.variables, x, grouping_for(team));
      return ir::no_value;
    }
    case Opcode::total: {
      Accumulator& accumulator = accumulators.at(op.operands[0]);
      const Partial total =
          accumulator.total ? *accumulator.total : team.reduce(accumulator.reduction, current(accumulator));
      return op.immediate == 0 ? total.value : total.index;
    }
    case Opcode::loop: {
      if (!rare_) return copy(op);
      ir::Op plain = op;
      plain.immediate |= ir::mark::rare;
      return copy(plain);
    }
    default: return copy(op);
  }
}

Distributor::Values Distributor::counts_of(const ir::Op& loop) {
  Values counts;
  const Values bounds = mapped(loop).operands;
  for (std::size_t axis = 0; axis < loop.blocks[0].counters.size(); ++axis) {
    const Value begin = bounds[3 * axis], end = bounds[3 * axis + 1], step = bounds[3 * axis + 2];
    const ir::Op& limit = source[loop.operands[3 * axis + 1]];
    const bool over_extent = b.constant_of(begin) == 0 && b.constant_of(step) == 1 &&
                             limit.code == Opcode::argument && setting.parts.is_extent(limit.immediate);
    counts.push_back(over_extent           ? end
                     : b.constant_of(step) ? b.trip_count(begin, end, step)
                                           : b.any_trip_count(begin, end, step));
  }
  return counts;
}

Value Distributor::product(const Values& factors) {
  Value result = b.index(1);
  for (const Value factor : factors) result = b.mul(result, factor);
  return result;
}

Distributor::Values Distributor::coordinates(Value position, const Values& extents, Width width) {
  const Type type = width == Width::narrow ? Type::u32 : Type::u64;
  const auto divide = [&](Value x, Value divisor) {
    if (width == Width::wide || b.constant_of(divisor) || !team.is_gpu()) return b.div(x, divisor);
    // The host works out the reciprocal, which is exact for any x below 2^31.
    const Value wide = b.max(b.convert(Type::u64, divisor), Imm{1});
    const Value shift =
        b.sub(b.constant(Type::u64, 31 + 64), b.apply(Opcode::leading_zeros, b.sub(wide, Imm{1})));
    const Value reciprocal = b.convert(Type::u32, b.ceil_div(b.shl(b.constant(Type::u64, 1), shift), wide));
    const Value scaled = b.mul(b.convert(Type::u64, x), b.emit({Opcode::convert, Type::u64, {reciprocal}}));
    return b.convert(Type::u32, b.shr(scaled, shift));
  };

  Values result(extents.size());
  Value rest = b.convert(type, position);
  for (std::size_t axis = extents.size(); axis-- > 1;) {
    const Value extent = b.convert(type, extents[axis]);
    const Value quotient = divide(rest, extent);
    result[axis] = b.convert(Type::i64, b.sub(rest, b.mul(quotient, extent)));
    rest = quotient;
  }
  result[0] = extents.size() == 1 ? position : b.convert(Type::i64, rest);
  return result;
}

Value Distributor::resident_blocks() {
  return b.min(b.emit({Opcode::argument, Type::i64, {}, fixed_register::resident}), Imm{most_partials});
}

/// A launch that starts where the last one ended finds that data still in the GPU's cache, so the runtime
/// has launches take turns in direction. Floating reducers keep theirs, and with it their bits.
Value Distributor::in_running_order(Value turn, Value count) {
  reversible_ = std::ranges::none_of(outer_accumulators_,
                                     [&](Value each) { return ir::is_floating(source[each].type); });
  if (!reversible_) return turn;
  const Type type = setting.narrow ? Type::u32 : Type::i64;
  const Value direction = b.emit({Opcode::argument, Type::i64, {}, fixed_register::direction});
  const Value last = b.sub(count, Imm{1});
  const Value start = b.convert(type, b.select(b.lt(direction, Imm{0}), last, b.index(0)));
  const Value own = b.convert(type, turn);
  return b.convert(Type::i64, b.add(b.mul(own, b.convert(type, direction)), start));
}

Value Distributor::for_each_piece(Value count, FunctionRef<void(Value)> body) {
  const bool reduces = has_fixed_cost || !outer_accumulators_.empty();
  if (team.is_gpu() && setting.narrow && !reduces) {
    body(in_running_order(block_id(), count));
    return count;
  }
  const Value most = !team.is_gpu() ? b.index(most_cpu_blocks)
                     : reduces      ? resident_blocks()
                                    : b.index(most_gpu_blocks);
  const Value blocks = b.max(b.min(count, most), Imm{reduces ? 1 : 0});
  if (team.is_gpu()) {
    b.loop(block_id(), count, blocks, [&](Value turn) { body(in_running_order(turn, count)); });
  } else {
    const auto start = [&](Value block) { return b.div(b.mul(count, block), blocks); };
    const Value begin = start(block_id());
    b.loop(begin, start(b.add(block_id(), Imm{1})), b.index(1), body);
  }
  return blocks;
}

void Distributor::nested_loops(const Values& begins, const Values& ends, const Values& steps,
                               FunctionRef<void(const Values&)> body, ir::Rounds rounds) {
  Values position;
  const auto descend = [&](const auto& self) -> void {
    const std::size_t axis = position.size();
    if (axis == begins.size()) return body(position);
    const auto round = [&](Value counter) {
      position.push_back(counter);
      self(self);
      position.pop_back();
    };
    if (ends[axis] == ir::no_value) return round(begins[axis]);
    b.loop(begins[axis], ends[axis], steps[axis], round,
           axis + 1 == begins.size() ? rounds : ir::Rounds::ordered);
  };
  descend(descend);
}

void Distributor::emit_items(const ir::Op& loop, const std::vector<Values>& items) {
  const ir::Block& body = loop.blocks[0];
  const auto enter = [&](Values& values, const Values& item) {
    for (std::size_t axis = 0; axis < item.size(); ++axis) {
      values[body.counters[axis]] =
          b.add(b.mul(item[axis], map[loop.operands[3 * axis + 2]]), map[loop.operands[3 * axis]]);
    }
  };
  if (items.size() == 1) {
    enter(map, items[0]);
    return rewrite_block(body);
  }
  std::vector<Values> lanes(items.size(), map);
  for (std::size_t k = 0; k < items.size(); ++k) enter(lanes[k], items[k]);
  jam(body, lanes);
}

void Distributor::emit_rare_item(const ir::Op& loop, const Values& item) {
  rare_ = true;
  emit_items(loop, {item});
  rare_ = false;
}

void Distributor::jam(const ir::Block& block, std::vector<Values>& lanes) {
  for (const Value value : block.ops) {
    const ir::Op& op = source[value];
    if (op.code == Opcode::feed && is_widened(source[op.operands[0]])) {
      feed_together(op, lanes);
      continue;
    }
    const bool agree = std::ranges::all_of(op.operands, [&](Value operand) {
      return std::ranges::all_of(lanes,
                                 [&](const Values& each) { return each[operand] == lanes[0][operand]; });
    });
    const bool together = agree && (op.code == Opcode::branch ||
                                    (op.code == Opcode::loop && !ir::jumps_out(source, op.blocks[0])));
    if (!together) {
      for (lane = 0; lane < lanes.size(); ++lane) {
        map.swap(lanes[lane]);
        map[value] = rewrite(value, op);
        map.swap(lanes[lane]);
      }
      continue;
    }
    ir::Op joint{op.code, op.type, op.operands, op.immediate, op.site};
    for (Value& operand : joint.operands) operand = lanes[0][operand];
    for (const ir::Block& inner : op.blocks) {
      joint.blocks.push_back(b.block([&] {
        for (const Value counter : inner.counters) {
          const Value shared = b.counter(Type::i64);
          for (Values& each : lanes) each[counter] = shared;
        }
        jam(inner, lanes);
      }));
    }
    b.emit(std::move(joint));
  }
}

/// Many GPUs are slow in `double`, so a thread's few items are summed in their own type first.
void Distributor::feed_together(const ir::Op& feed, const std::vector<Values>& lanes) {
  Value sum = lanes[0][feed.operands[1]];
  for (const Values& each : std::span(lanes).subspan(1)) sum = b.add(sum, each[feed.operands[1]]);
  ir::accumulate(b, Reduction::sum, accumulators.at(feed.operands[0]).variables, {sum}, grouping_for(team));
}

ir::Rounds Distributor::rounds_of(const ir::Op& loop) const {
  // Rounds would share one Local's memory; and what reports or is atomic has an order.
  const bool entangled = ir::any_of(source, loop.blocks[0], [](const ir::Op& op) {
    return op.code == Opcode::array || op.code == Opcode::atomic || op.code == Opcode::report ||
           op.code == Opcode::print;
  });
  return entangled || (loop.immediate & ir::mark::unchecked) != 0 ? ir::Rounds::ordered
                                                                  : ir::Rounds::independent;
}

Distributor::Accumulator Distributor::new_accumulator(Reduction reduction, Type type) {
  const Partial nothing = ir::identity(b, reduction, ir::running_type(reduction, type));
  return {reduction, type, ir::each_part(nothing, [&](Value part) { return b.variable(part); })};
}

Partial Distributor::current(const Accumulator& accumulator) {
  Partial own = ir::each_part(accumulator.variables, [&](Value variable) { return b.get(variable); });
  own.value = b.convert(accumulator.type, own.value);
  return own;
}

Value Distributor::partials() {
  return b.emit({Opcode::buffer, Type::none, {}, setting.parts.memory_of(Reserved::partials)});
}

Value Distributor::partial_offset(std::size_t part, Value block, Type type) {
  const Value word = b.add(block, Imm{partials_header + static_cast<std::int64_t>(part) * most_partials});
  return b.mul(word, Imm{8 / ir::size_of(type)});
}

Partial Distributor::gather_partials(std::size_t which, Reduction reduction, Type type, Value end) {
  const Accumulator gathered = new_accumulator(reduction, type);
  const Value first = thread_id();
  b.loop(first, end, b.index(team.threads()), [&](Value block) {
    const auto load = [&](std::size_t part, Type held) {
      const Value memory = partials();
      return b.load(held, memory, partial_offset(2 * which + part, block, held), ir::Coherence::coherent);
    };
    const Partial stored{load(0, type), ir::has_index(reduction) ? load(1, Type::i64) : ir::no_value};
    ir::accumulate(b, reduction, gathered.variables, stored);
  });
  return team.reduce(reduction, current(gathered));
}

/// Each block leaves its results, and takes a ticket. The last to do so combines them all, in block order.
void Distributor::finish_reducers(Value blocks, std::span<const Value> epilogue) {
  std::vector<Partial> results;
  for (const Value each : outer_accumulators_)
    results.push_back(team.reduce(accumulators[each].reduction, current(accumulators[each])));

  const Value memory = partials();
  const Value ticket = b.variable(b.constant(Type::u32, 0));
  b.when(team.is_first(), [&] {
    for (std::size_t k = 0; k < results.size(); ++k) {
      std::size_t part = 2 * k;
      ir::each_part(results[k], [&](Value result) {
        b.store(memory, partial_offset(part++, block_id(), b.type(result)), result);
        return result;
      });
    }
    b.statement(Opcode::fence);
    const Value one = b.constant(Type::u32, 1);
    b.set(ticket, b.emit({Opcode::atomic,
                          Type::u32,
                          {memory, b.index(0), b.boolean(true), one, one},
                          static_cast<ir::Bits>(AtomicOp::add)}));
  });

  const Value finished = b.add(b.convert(Type::i64, team.broadcast(b.get(ticket))), Imm{1});
  b.when(b.eq(finished, blocks), [&] {
    b.statement(Opcode::fence);
    for (std::size_t k = 0; k < results.size(); ++k) {
      Accumulator& accumulator = accumulators[outer_accumulators_[k]];
      accumulator.total = gather_partials(k, accumulator.reduction, b.type(results[k].value), blocks);
    }
    b.when(team.is_first(), [&] {
      b.store(memory, b.index(0), b.constant(Type::u32, 0));
      for (const Value value : epilogue) map[value] = Distributor::rewrite(value, source[value]);
    });
  });
}

std::vector<Distributed> distribute(const Setting& setting, const ir::Function& function,
                                    const LoopSchedule& schedule) {
  const ir::Op* loop = parallel_loop_of(function);
  // The interpreter takes parallel loops as they are.
  if (loop == nullptr || setting.machine.kind == Machine::Kind::interpreter)
    return {SerialDistributor(setting, function).distribute()};
  switch (loop->as<LoopKind>()) {
    case LoopKind::scan: return distribute_scan(setting, function, schedule);
    case LoopKind::groups: return {distribute_groups(setting, function)};
    default: return {distribute_items(setting, function, schedule)};
  }
}

}  // namespace sublet::detail
