#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

/// In operations. No loop is unrolled past this size, and none that holds loops past a quarter of it.
constexpr std::int64_t largest_unrolled = 8192;

class Unroller : public ir::Rewriter {
 public:
  Unroller(const ir::Function& function, const LoopSchedule& schedule)
      : Rewriter(function), schedule_(schedule) {}

 private:
  struct Shape {
    std::int64_t size = 0;
    /// Whether any loop is left in it after unrolling.
    bool has_loops = false;
  };

  static bool is_users(const ir::Op& loop) { return loop.is_marked(ir::mark::written_by_user); }
  static bool is_hot(const ir::Op& loop) { return is_users(loop) && !loop.is_marked(ir::mark::rare); }

  std::optional<std::int64_t> whole_count(const ir::Op& loop, Shape body) const {
    if (loop.code != Opcode::loop || !is_hot(loop) || body.has_loops || ir::jumps_out(source, loop.body()))
      return std::nullopt;
    const auto begin = source.constant(loop.begin()), end = source.constant(loop.end()),
               step = source.constant(loop.step());
    if (!begin || !end || !step || *step == 0) return std::nullopt;
    const Wide count = std::max<Wide>((Wide{*end} - *begin + *step - (*step > 0 ? 1 : -1)) / *step, 0);
    const bool nested =
        ir::any_of(source, loop.body(), [](const ir::Op& op) { return op.code == Opcode::loop; });
    const bool fits =
        count <= schedule_.whole_unroll && count * body.size <= largest_unrolled / (nested ? 4 : 1);
    return fits ? std::optional(static_cast<std::int64_t>(count)) : std::nullopt;
  }

  Shape shape_of(const ir::Block& block) const {
    Shape shape;
    for (const Value value : block.ops) {
      const ir::Op& op = source[value];
      ++shape.size;
      for (const ir::Block& inner : op.blocks) {
        const Shape body = shape_of(inner);
        const auto whole = whole_count(op, body);
        shape.size += body.size * whole.value_or(1);
        shape.has_loops = shape.has_loops || body.has_loops || (ir::is_loop(op.code) && !whole);
      }
      // Copies of a body that holds a barrier would gain nothing, and multiply its shared arrays.
      shape.has_loops = shape.has_loops || op.code == Opcode::barrier || op.code == Opcode::allocate;
    }
    return shape;
  }

  Value rewrite(Value /*value*/, const ir::Op& op) override {
    // The schedule's own loops count up, and end far from overflow.
    if (op.code != Opcode::loop || !is_users(op)) return copy(op);
    const ir::Op bounds = mapped(op);
    const Value begin = bounds.begin(), step = bounds.step();
    const auto round = [&](Value number) {
      map[op.body().counters[0]] = b.add(b.mul(number, step), begin);
      rewrite_block(op.blocks[0]);
    };
    const auto rounds = [&](Value first, std::int64_t count) {
      for (std::int64_t k = 0; k < count; ++k) round(b.add(first, Imm{k}));
    };
    const auto loop = [&](Value from, Value to, FunctionRef<void(Value)> body) {
      ir::Op counted{Opcode::loop, Type::none, {from, to, b.index(1)}, op.immediate & ir::mark::bounded};
      counted.blocks.push_back(b.block([&] { body(b.counter(Type::i64)); }));
      b.emit(std::move(counted));
    };

    const Shape body = shape_of(op.blocks[0]);
    const Value zero = b.index(0);
    if (const auto whole = whole_count(op, body)) {
      rounds(zero, *whole);
      return ir::no_value;
    }
    const Value count = b.any_trip_count(begin, bounds.end(), step);
    const bool plain = !is_hot(op) || body.has_loops || ir::jumps_out(source, op.blocks[0]);
    const std::int64_t factor =
        plain ? 1 : std::min(schedule_.unroll, largest_unrolled / std::max<std::int64_t>(body.size, 1));
    if (factor <= 1) {
      loop(zero, count, round);
      return ir::no_value;
    }

    const Value trips = b.div(count, Imm{factor});
    loop(zero, trips, [&](Value trip) { rounds(b.mul(trip, Imm{factor}), factor); });
    const Value done = b.mul(trips, Imm{factor});
    if (const auto known = b.constant_of(count)) {
      rounds(done, *known % factor);
    } else {
      loop(done, count, round);
    }
    return ir::no_value;
  }

  const LoopSchedule& schedule_;
};

}  // namespace

ir::Function unroll_loops(ir::Function function, const LoopSchedule& schedule) {
  if (!function.has(Opcode::loop)) return function;
  return Unroller(function, schedule).run();
}

}  // namespace sublet::detail
