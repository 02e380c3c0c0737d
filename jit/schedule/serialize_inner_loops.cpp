// A parallel loop inside an item is a serial loop whose rounds are known to be independent. In that form the
// later passes have one kind of inner loop to share among threads, however the user wrote it.
#include <unordered_map>
#include <utility>

#include "ir/reduction.hpp"
#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Serializer : public ir::Rewriter {
 public:
  explicit Serializer(const ir::Function& function) : Rewriter(function) {
    // What depends only on a loop's first axes now has a place between them.
    b.set_hoisting(true);
    for (const ir::Op& op : function.ops) {
      if (op.code == Opcode::variable) pairs_ = std::max(pairs_, ir::Purpose::of(op).pair);
    }
  }

 private:
  Value rewrite(Value value, const ir::Op& op) override {
    if (is_inner_loop(op)) return emit_axis(op, 0);
    if (op.code == Opcode::parallel) {
      const bool before = std::exchange(in_item_, op.as<LoopKind>() != LoopKind::groups);
      const Value loop = copy(op);
      in_item_ = before;
      return loop;
    }
    if (op.code == Opcode::accumulator && in_item_) {
      variables_[value] = declare(op.as<Reduction>(), op.type);
      return ir::no_value;
    }
    if (!op.has(ir::Role::accumulator) || !variables_.contains(op.accumulator())) return copy(op);

    const ir::Partial variables = variables_.at(op.accumulator());
    if (op.code == Opcode::total) return b.get(op.immediate == 0 ? variables.value : variables.index);
    ir::accumulate(b, source[op.accumulator()].as<Reduction>(), variables,
                   {map[op.value()], op.has(ir::Role::index) ? map[op.index()] : ir::no_value});
    return ir::no_value;
  }

  ir::Partial declare(Reduction reduction, Type type) {
    ir::Purpose purpose{.reduction = reduction,
                        .pair = ir::has_index(reduction) ? ++pairs_ : 0,
                        .precise = ir::running_type(reduction, type) != type};
    return ir::each_part(ir::identity(b, reduction, type), [&](Value initial) {
      const Value variable = b.emit({Opcode::variable, b.type(initial), {initial}, purpose.immediate()});
      purpose.is_index = true;
      return variable;
    });
  }

  Value emit_axis(const ir::Op& inner, std::size_t axis) {
    if (axis == inner.rank()) {
      rewrite_block(inner.body());
      return ir::no_value;
    }
    const auto rounds = inner.is_marked(ir::mark::unchecked) ? ir::Rounds::ordered : ir::Rounds::independent;
    const Bits marks = inner.immediate & (ir::mark::written_by_user | ir::mark::bounded);
    const auto [begin, end, step] = inner.bounds(axis);
    ir::Op loop{Opcode::loop,
                Type::none,
                {map[begin], map[end], map[step]},
                static_cast<Bits>(rounds) | marks,
                inner.site};
    loop.blocks.push_back(b.block([&] {
      map[inner.body().counters[axis]] = b.counter(Type::i64);
      emit_axis(inner, axis + 1);
    }));
    return b.emit(std::move(loop));
  }

  /// An accumulator outside all items belongs to the stage's own loop, or to a group's phase.
  bool in_item_ = false;
  std::unordered_map<Value, ir::Partial> variables_;
  std::uint32_t pairs_ = 0;
};

}  // namespace

ir::Function serialize_inner_loops(ir::Function function) {
  if (std::ranges::none_of(function.ops, is_inner_loop)) return function;
  return Serializer(function).run();
}

}  // namespace sublet::detail
