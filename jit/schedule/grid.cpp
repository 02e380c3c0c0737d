#include "jit/schedule/grid.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

/// Keeps blocks times threads under 2^32, which HIP needs.
constexpr std::int64_t most_gpu_blocks = (std::int64_t{1} << 22) - 1;
/// Enough to balance any CPU. It does not depend on the number of threads, so neither do sums.
constexpr std::int64_t most_cpu_blocks = 1024;

}  // namespace

Value Grid::product(const Values& factors) {
  Value result = b.index(1);
  for (const Value factor : factors) result = b.mul(result, factor);
  return result;
}

Values Grid::coordinates(Value position, const Values& extents, Width width) {
  const Type type = width == Width::narrow ? Type::u32 : Type::u64;
  const auto division = static_cast<Bits>(width == Width::narrow ? ir::Division::small : ir::Division::any);
  Values result(extents.size());
  Value rest = b.convert(type, position);
  for (std::size_t axis = extents.size(); axis-- > 1;) {
    const Value extent = b.convert(type, extents[axis]);
    const Value quotient = b.emit({Opcode::div, type, {rest, extent}, division});
    result[axis] = b.convert(Type::i64, b.sub(rest, b.mul(quotient, extent)));
    rest = quotient;
  }
  result[0] = extents.size() == 1 ? position : b.convert(Type::i64, rest);
  return result;
}

Value Grid::is_below(Value position, Value count) {
  const Type type = team_.is_gpu() && setting_.known.narrow ? Type::i32 : Type::i64;
  const Value left = b.convert(type, position);
  return b.lt(left, b.convert(type, count));
}

Value Grid::least(Value x, Value y, const ir::Op& loop) {
  const bool narrow =
      setting_.known.narrow && (loop.code == Opcode::parallel || loop.is_marked(ir::mark::bounded));
  const Value left = b.convert(narrow ? Type::i32 : Type::i64, x);
  return b.convert(Type::i64, b.min(left, b.convert(b.type(left), y)));
}

void Grid::loop_like(const ir::Op& loop, Value begin, Value end, Value step, FunctionRef<void(Value)> body) {
  if (begin == end) return;
  ir::Op op{Opcode::loop, Type::none, {begin, end, step}, loop.immediate & ir::mark::bounded};
  op.blocks.push_back(b.block([&] { body(b.counter(Type::i64)); }));
  b.emit(std::move(op));
}

void Grid::for_each_run(Value count, const Share& share, const ir::Op& loop,
                        FunctionRef<void(const std::vector<Values>&)> body) {
  const auto trip = [&](Value first, std::int64_t depth) {
    std::vector<Values> positions;
    for (std::int64_t k = 0; k < depth * share.run; ++k)
      positions.push_back({b.add(b.mul(first, Imm{share.run}),
                                 Imm{(k / share.run * share.members * share.run) + k % share.run})});
    body(positions);
  };
  // A count is never negative, so it can be divided as an unsigned number.
  const auto quotient = [&](Value x, std::int64_t divisor) {
    return b.convert(Type::i64, b.div(b.convert(Type::u64, x), Imm{divisor}));
  };
  const Value runs = quotient(count, share.run);
  Value done = b.index(0);
  if (const std::int64_t stride = share.members * share.depth; share.depth > 1) {
    done = b.mul(quotient(runs, stride), Imm{stride});
    loop_like(loop, share.member, done, b.index(stride), [&](Value first) { trip(first, share.depth); });
  }
  loop_like(loop, b.add(done, share.member), runs, b.index(share.members),
            [&](Value first) { trip(first, 1); });
}

Value Grid::resident_blocks() {
  return b.min(b.emit({Opcode::argument, Type::i64, {}, fixed_register::resident}), Imm{most_partials});
}

/// A launch that starts where the last one ended finds that data still in the GPU's cache, so the runtime
/// has launches take turns in direction.
Value Grid::in_running_order(Value turn, Value count) {
  reversible_ = !keeps_order;
  if (!reversible_) return turn;
  const Type type = setting_.known.narrow ? Type::u32 : Type::i64;
  const Value direction = b.emit({Opcode::argument, Type::i64, {}, fixed_register::direction});
  const Value last = b.sub(count, Imm{1});
  const Value start = b.convert(type, b.select(b.lt(direction, Imm{0}), last, b.index(0)));
  const Value own = b.convert(type, turn);
  return b.convert(Type::i64, b.add(b.mul(own, b.convert(type, direction)), start));
}

Value Grid::for_each_piece(Value count, FunctionRef<void(Value)> body) {
  if (team_.is_gpu() && setting_.known.narrow && !has_fixed_cost) {
    body(in_running_order(block_id(), count));
    return count;
  }
  const Value most = !team_.is_gpu()  ? b.index(most_cpu_blocks)
                     : has_fixed_cost ? resident_blocks()
                                      : b.index(most_gpu_blocks);
  const Value blocks = b.max(b.min(count, most), Imm{has_fixed_cost ? 1 : 0});
  if (team_.is_gpu()) {
    b.loop(block_id(), count, blocks, [&](Value turn) { body(in_running_order(turn, count)); });
  } else {
    const auto start = [&](Value block) { return b.div(b.mul(count, block), blocks); };
    const Value begin = start(block_id());
    b.loop(begin, start(b.add(block_id(), Imm{1})), b.index(1), body);
  }
  return blocks;
}

void Grid::nested_loops(const Values& begins, const Values& ends, const Values& steps,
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

}  // namespace sublet::detail
