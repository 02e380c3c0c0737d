#include "jit/schedule/reducers.hpp"

namespace sublet::detail {

using ir::Imm;
using ir::Partial;
using ir::Value;

void Reducers::declare(Value accumulator, const ir::Op& op) {
  accumulators_[accumulator] = new_accumulator(op.as<Reduction>(), op.type);
}

void Reducers::feed(Value accumulator, Partial x) {
  const Accumulator& fed = accumulators_.at(accumulator);
  if (!team_.is_gpu() && ir::has_index(fed.reduction)) {
    // Few terms can win, so a branch is well predicted, where a select would have to wait for the term
    // before.
    const Value best = b.get(fed.variables.value);
    const Value may_win = fed.reduction == Reduction::min_loc ? b.le(x.value, best) : b.le(best, x.value);
    return b.when(may_win, [&] {
      const Value place = b.get(fed.variables.index);
      const Value is_earlier = b.either(b.lt(x.index, place), b.eq(place, ir::Imm{-1}));
      b.when(b.either(b.ne(x.value, best), is_earlier),
             [&] { ir::accumulate(b, fed.reduction, fed.variables, x); });
    });
  }
  // Only the CPU's vectoriser needs leave to regroup a sum.
  ir::accumulate(b, fed.reduction, fed.variables, x,
                 team_.is_gpu() ? ir::Grouping::fixed : ir::Grouping::free);
}

Partial Reducers::total(Value accumulator) {
  const Accumulator& fed = accumulators_.at(accumulator);
  return fed.total ? *fed.total : team_.reduce(fed.reduction, current(fed));
}

Reducers::Accumulator Reducers::new_accumulator(Reduction reduction, Type type) {
  const Partial nothing = ir::identity(b, reduction, ir::running_type(reduction, type));
  return {reduction, type, ir::each_part(nothing, [&](Value part) { return b.variable(part); })};
}

Partial Reducers::current(const Accumulator& accumulator) {
  Partial own = ir::each_part(accumulator.variables, [&](Value variable) { return b.get(variable); });
  own.value = b.convert(accumulator.type, own.value);
  return own;
}

Value Reducers::partials() {
  return b.emit({Opcode::buffer, Type::none, {}, setting_.plan.memory_of(Reserved::partials)});
}

Value Reducers::partial_offset(std::size_t part, Value block, Type type) {
  const Value word = b.add(block, Imm{partials_header + static_cast<std::int64_t>(part) * most_partials});
  return b.mul(word, Imm{8 / size_of(type)});
}

Partial Reducers::gather_partials(std::size_t which, Reduction reduction, Type type, Value end) {
  const Accumulator gathered = new_accumulator(reduction, type);
  const Value first = grid_.thread_id();
  b.loop(first, end, b.index(team_.threads()), [&](Value block) {
    const auto load = [&](std::size_t part, Type held) {
      const Value memory = partials();
      return b.load(held, memory, partial_offset(2 * which + part, block, held), ir::Coherence::coherent);
    };
    const Partial stored{load(0, type), ir::has_index(reduction) ? load(1, Type::i64) : ir::no_value};
    ir::accumulate(b, reduction, gathered.variables, stored);
  });
  return team_.reduce(reduction, current(gathered));
}

/// Each block leaves its results, and takes a ticket. The last to do so combines them all, in block order.
void Reducers::finish(const Values& accumulators, Value blocks, FunctionRef<void()> epilogue) {
  std::vector<Partial> results;
  for (const Value each : accumulators)
    results.push_back(team_.reduce(accumulators_[each].reduction, current(accumulators_[each])));

  const Value memory = partials();
  const Value ticket = b.variable(b.constant(Type::u32, 0));
  b.when(team_.is_first(), [&] {
    for (std::size_t k = 0; k < results.size(); ++k) {
      std::size_t part = 2 * k;
      ir::each_part(results[k], [&](Value result) {
        b.store(memory, partial_offset(part++, grid_.block_id(), b.type(result)), result);
        return result;
      });
    }
    b.statement(Opcode::fence);
    const Value one = b.constant(Type::u32, 1);
    b.set(ticket, b.emit({Opcode::atomic,
                          Type::u32,
                          {memory, b.index(0), b.boolean(true), one, one},
                          static_cast<Bits>(AtomicOp::add)}));
  });

  const Value finished = b.add(b.convert(Type::i64, team_.broadcast(b.get(ticket))), Imm{1});
  b.when(b.eq(finished, blocks), [&] {
    b.statement(Opcode::fence);
    for (std::size_t k = 0; k < results.size(); ++k) {
      Accumulator& accumulator = accumulators_[accumulators[k]];
      accumulator.total = gather_partials(k, accumulator.reduction, b.type(results[k].value), blocks);
    }
    b.when(team_.is_first(), [&] {
      b.store(memory, b.index(0), b.constant(Type::u32, 0));
      epilogue();
    });
  });
}

}  // namespace sublet::detail
