#include "jit/model/forms.hpp"

#include <algorithm>
#include <set>

#include "ir/canonicalize.hpp"
#include "ir/rewriter.hpp"
#include "jit/model/independence.hpp"
#include "jit/model/tables.hpp"
#include "support/limits.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

/// An axis of a loop in the source.
struct Axis {
  const ir::Op* loop;
  std::size_t number;

  Value counter() const { return loop->body().counters[number]; }
};

/// Gives the stage's parallel loop other axes, and perhaps another body.
class AxisRewriter : public ir::Rewriter {
 public:
  AxisRewriter(const ir::Function& function, std::vector<Axis> axes)
      : Rewriter(function), root_(parallel_loop_of(function)), axes_(std::move(axes)) {}

 protected:
  virtual void emit_item(const ir::Block& body) { rewrite_block(body); }

  Value rewrite(Value value, const ir::Op& op) override {
    if (value != root_) return copy(op);
    ir::Op loop{op.code, op.type, {}, op.immediate, op.site};
    for (const Axis& axis : axes_) {
      const auto [begin, end, step] = axis.loop->bounds(axis.number);
      loop.operands.insert(loop.operands.end(), {map[begin], map[end], map[step]});
    }
    loop.blocks.push_back(b.block([&] {
      for (const Axis& axis : axes_) map[axis.counter()] = b.counter(Type::i64);
      emit_item(op.body());
    }));
    return b.emit(std::move(loop));
  }

 private:
  Value root_;
  std::vector<Axis> axes_;
};

class Lifter : public AxisRewriter {
 public:
  using AxisRewriter::AxisRewriter;

 private:
  void emit_item(const ir::Block& body) override {
    rewrite_block({.ops = {body.ops.begin(), body.ops.end() - 1}});
    rewrite_block(source[body.ops.back()].body());
  }
};

class Sinker : public AxisRewriter {
 public:
  Sinker(const Nest& nest, std::vector<Axis> kept, std::vector<Axis> sunk, Dims sunk_dims)
      : AxisRewriter(nest.function, std::move(kept)), sunk_(std::move(sunk)) {
    for (const Value value : nest.loop().body().ops) {
      const bool inside = (nest.motion(value).depends & sunk_dims) != 0;
      (nest[value].code == Opcode::atomic ? atomics_ : inside ? inner_ : outer_).ops.push_back(value);
    }
  }

 private:
  void emit_item(const ir::Block& /*body*/) override {
    rewrite_block(outer_);
    for (const Value atomic : atomics_.ops) {
      const Reduction reduction = reduction_of(source[atomic].as<AtomicOp>());
      const Value start = ir::neutral(b, reduction, source[atomic].type).value;
      map[atomic] = b.emit({Opcode::variable, b.type(start), {start}, ir::Purpose{reduction}.immediate()});
    }
    emit_loops(sunk_);
    for (const Value atomic : atomics_.ops) {
      ir::Op update = mapped(source[atomic]);
      update.operand(ir::Role::value) = update.operand(ir::Role::expected) = b.get(map[atomic]);
      b.emit(std::move(update));
    }
  }

  void emit_loops(std::span<const Axis> axes) {
    if (axes.empty()) {
      rewrite_block(inner_);
      for (const Value atomic : atomics_.ops)
        ir::accumulate(b, reduction_of(source[atomic].as<AtomicOp>()), {map[atomic]},
                       {map[source[atomic].value()]});
      return;
    }
    const auto [begin, end, step] = axes[0].loop->bounds(axes[0].number);
    ir::Op loop{Opcode::loop,
                Type::none,
                {map[begin], map[end], map[step]},
                ir::mark::written_by_user | ir::mark::bounded,
                axes[0].loop->site};
    loop.blocks.push_back(b.block([&] {
      map[axes[0].counter()] = b.counter(Type::i64);
      emit_loops(axes.subspan(1));
    }));
    b.emit(std::move(loop));
  }

  std::vector<Axis> sunk_;
  ir::Block outer_, inner_, atomics_;
};

class Settler : public ir::Rewriter {
 public:
  Settler(const ir::Function& function, std::set<Value> memories)
      : Rewriter(function), memories_(std::move(memories)) {}

 private:
  Value rewrite(Value /*value*/, const ir::Op& op) override {
    if (op.code != Opcode::atomic || !memories_.contains(op.memory())) return copy(op);
    const ir::Op atomic = mapped(op);
    const Value old =
        b.emit({Opcode::load, op.type, {atomic.memory(), atomic.offset(), atomic.enabled()}, 0, op.site});
    const Value next = op.as<AtomicOp>() == AtomicOp::exchange
                           ? atomic.value()
                           : b.apply(ir::arithmetic_of(op.as<AtomicOp>()), old, atomic.value());
    b.emit({Opcode::store,
            Type::none,
            {atomic.memory(), atomic.offset(), atomic.enabled(), next},
            ir::bits_of(ir::Evidence::proved),
            op.site});
    return old;
  }

  std::set<Value> memories_;
};

std::vector<Axis> axes_of(const ir::Op& loop) {
  std::vector<Axis> axes;
  for (std::size_t axis = 0; axis < loop.rank(); ++axis) axes.push_back({&loop, axis});
  return axes;
}

}  // namespace

std::optional<ir::Function> lift_inner_loop(const Nest& nest) {
  const std::vector<Value>& item = nest.loop().body().ops;
  if (item.empty()) return std::nullopt;
  const Value inner = item.back();
  const auto carried = independent_rounds(nest, inner);
  const auto is_recomputable = [&](Value value) { return nest.is_recomputable(value); };
  const auto varies = [&](Value bound) { return nest.is_inside(bound, nest.root); };
  // The host counts the items, so it must know the bounds. An item's first fault would no longer end the
  // rest.
  const auto reports = [](const ir::Op& op) { return op.code == Opcode::report; };
  if (!carried || !carried->empty() || !std::all_of(item.begin(), item.end() - 1, is_recomputable) ||
      !nest[inner].is_marked(ir::mark::bounded) || std::ranges::any_of(nest[inner].operands, varies) ||
      ir::any_of(nest.function, nest[inner].body(), reports))
    return std::nullopt;

  std::vector<Axis> axes = axes_of(nest.loop());
  double items = static_cast<double>(nest.count(inner).range.high);
  for (const Axis& axis : axes) items *= static_cast<double>(nest.count(nest.root, axis.number).range.high);
  if (items > static_cast<double>(nest.setting.known.narrow ? 2 * narrow_bound : limit::items))
    return std::nullopt;
  axes.push_back({&nest[inner], 0});
  return Lifter(nest.function, std::move(axes)).run();
}

std::optional<ir::Function> sink_axes(const Nest& nest) {
  Dims targets = 0;
  for (const Value value : nest.loop().body().ops) {
    const ir::Op& op = nest[value];
    if (nest.is_recomputable(value)) continue;
    if (op.code != Opcode::atomic || op.as<AtomicOp>() > AtomicOp::max || nest.uses(value) != 0)
      return std::nullopt;
    targets |= nest.motion(op.offset()).depends | nest.motion(op.enabled()).depends;
  }
  std::vector<Axis> kept, sunk;
  for (const Axis& axis : axes_of(nest.loop())) {
    // Along an empty axis nothing may be loaded or updated at all.
    const bool sinks =
        (targets & bit_of(axis.number)) == 0 && nest.count(nest.root, axis.number).range.low > 0;
    (sinks ? sunk : kept).push_back(axis);
    if (!sinks) targets |= bit_of(axis.number);
  }
  if (kept.empty() || sunk.empty() || nest.loop().is_marked(ir::mark::unchecked)) return std::nullopt;
  return settle_atomics(nest.setting, canonicalize(Sinker(nest, kept, sunk, nest.axes() & ~targets).run()));
}

ir::Function settle_atomics(const Setting& setting, ir::Function function) {
  const Value root = parallel_loop_of(function);
  if (root == ir::no_value || !function.has(Opcode::atomic) ||
      function[root].as<LoopKind>() != LoopKind::items || function[root].is_marked(ir::mark::unchecked))
    return function;
  const Nest nest(setting, function);
  std::set<Value> memories, kept;
  ir::walk(function, nest.loop().body(), [&](Value, const ir::Op& op) {
    // The rounds of an inner parallel loop may meet in an element, as items do.
    if (op.code == Opcode::loop && op.as<ir::Rounds>() == ir::Rounds::independent) {
      ir::walk(function, op.body(), [&](Value, const ir::Op& inner) {
        if (inner.code == Opcode::atomic) kept.insert(inner.memory());
      });
    }
    if (op.code != Opcode::atomic || function[op.memory()].code != Opcode::buffer) return;
    (op.as<AtomicOp>() == AtomicOp::compare_exchange ? kept : memories).insert(op.memory());
  });
  std::erase_if(memories, [&](Value memory) {
    return kept.contains(memory) || std::ranges::any_of(axes_of(nest.loop()), [&](const Axis& axis) {
             return !pin_of(nest, root, axis.number, memory);
           });
  });
  return memories.empty() ? std::move(function) : Settler(function, std::move(memories)).run();
}

ir::Function reorder_axes(const ir::Function& function, const Extents& order) {
  if (std::ranges::is_sorted(order)) return function;
  std::vector<Axis> axes;
  for (const std::int64_t axis : order)
    axes.push_back({&function[parallel_loop_of(function)], static_cast<std::size_t>(axis)});
  return AxisRewriter(function, std::move(axes)).run();
}

}  // namespace sublet::detail
