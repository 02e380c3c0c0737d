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
  const auto divide = [&](Value x, Value divisor) {
    if (width == Width::wide || b.constant_of(divisor) || !team_.is_gpu()) return b.div(x, divisor);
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

Value Grid::resident_blocks() {
  return b.min(b.emit({Opcode::argument, Type::i64, {}, fixed_register::resident}), Imm{most_partials});
}

/// A launch that starts where the last one ended finds that data still in the GPU's cache, so the runtime
/// has launches take turns in direction.
Value Grid::in_running_order(Value turn, Value count) {
  reversible_ = !keeps_order;
  if (!reversible_) return turn;
  const Type type = setting_.narrow ? Type::u32 : Type::i64;
  const Value direction = b.emit({Opcode::argument, Type::i64, {}, fixed_register::direction});
  const Value last = b.sub(count, Imm{1});
  const Value start = b.convert(type, b.select(b.lt(direction, Imm{0}), last, b.index(0)));
  const Value own = b.convert(type, turn);
  return b.convert(Type::i64, b.add(b.mul(own, b.convert(type, direction)), start));
}

Value Grid::for_each_piece(Value count, FunctionRef<void(Value)> body) {
  if (team_.is_gpu() && setting_.narrow && !has_fixed_cost) {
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
