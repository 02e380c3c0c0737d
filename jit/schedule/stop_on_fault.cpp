#include <utility>

#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class Stopper : public ir::Rewriter {
 public:
  explicit Stopper(const ir::Function& function) : Rewriter(function) { item_.stopped = new_flag(); }

 private:
  /// An item, a group, or the serial code around them.
  struct Item {
    Value stopped = ir::no_value;
    bool may_have_faulted = false;
    bool is_in_phase = false;
    /// Whether it may have left a loop that the other lanes of its subgroup have finished.
    bool may_have_parted = false;
    /// Whether the lanes meet in the innermost loop around the present statement.
    bool is_in_joint_loop = false;
  };

  Value new_flag() {
    return b.emit(
        {Opcode::variable, Type::boolean, {b.boolean(false)}, ir::Purpose{.is_stop = true}.immediate()});
  }

  static bool stops(const ir::Op& op) { return op.code == Opcode::report && Report::of(op).stops; }

  /// The interpreter keeps inner loops, whose faults stop the item around them as they do elsewhere.
  static bool has_own_items(const ir::Op& op) { return op.code == Opcode::parallel && !is_inner_loop(op); }

  /// The faults of a phase's items do not stop their group, whose threads must stay together.
  bool can_stop(const ir::Block& block) const {
    for (const Value value : block.ops) {
      const ir::Op& op = source[value];
      if (stops(op)) return true;
      for (const ir::Block& inner : op.blocks) {
        if (!has_own_items(op) && can_stop(inner)) return true;
      }
    }
    return false;
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if (stops(op)) {
      item_.may_have_faulted = true;
      b.set(item_.stopped, b.either(b.get(item_.stopped), map[op.failed()]));
    }
    if (has_own_items(op)) {
      const Item outer = item_;
      const Value loop =
          copy_blocks(op, [&] { item_ = {new_flag(), false, ir::is_phase(op.as<LoopKind>())}; });
      item_ = outer;
      return loop;
    }
    if (op.blocks.empty()) return copy(op);

    const ir::Block whole{.ops = {value}};
    const bool is_joint = item_.is_in_phase && (ir::any_of(source, whole, ir::crosses_lanes) ||
                                                (item_.is_in_joint_loop && ir::jumps_out(source, whole)));
    const auto emit = [&] { return ir::is_loop(op.code) ? emit_loop(op, is_joint) : copy(op); };
    if (!is_joint || !item_.may_have_parted) return emit();
    // A lane that has left a loop early may differ from the others on what they were sure to agree on.
    b.when(b.negate(any_lane_stopped()), [&] { emit(); });
    return ir::no_value;
  }

  /// A subgroup must leave a loop together if its lanes meet in it.
  Value emit_loop(const ir::Op& loop, bool is_joint) {
    item_.may_have_faulted = item_.may_have_faulted || can_stop(loop.body());
    const bool around = std::exchange(item_.is_in_joint_loop, is_joint);
    const Value result = copy_blocks(loop, [&] {
      if (!item_.may_have_faulted) return;
      b.when(is_joint ? any_lane_stopped() : b.get(item_.stopped), [&] { b.statement(Opcode::break_); });
    });
    item_.is_in_joint_loop = around;
    item_.may_have_parted = item_.may_have_parted || (item_.may_have_faulted && !is_joint);
    return result;
  }

  Value any_lane_stopped() {
    return b.ne(b.emit({Opcode::ballot, Type::i64, {b.get(item_.stopped)}}), ir::Imm{0});
  }

  Item item_;
};

}  // namespace

ir::Function stop_on_fault(ir::Function function) {
  if (!function.has(Opcode::report)) return function;
  return Stopper(function).run();
}

}  // namespace sublet::detail
