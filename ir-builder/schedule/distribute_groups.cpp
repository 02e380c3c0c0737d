// Maps parallel_groups to threads. On a GPU a group is a block, all of whose threads run the code between
// phases; on the CPU each phase is a nest of plain loops.
#include <algorithm>

#include "schedule/distributor.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class GroupDistributor : public Distributor {
 public:
  using Distributor::Distributor;

 private:
  Value emit_loop(const ir::Op& loop) override {
    reads_between_phases_ = reads_between_phases(loop.blocks[0]);
    unchecked_ = (loop.immediate & ir::mark::unchecked) != 0;
    const Values counts = counts_of(loop);
    return for_each_piece(product(counts),
                          [&](Value group) { emit_items(loop, {coordinates(group, counts, width())}); });
  }

  bool is_register(Value memory) const {
    return team.is_gpu() && source[memory].code == Opcode::array &&
           source[memory].as<Space>() == Space::per_item;
  }
  /// Whether another thread of the group may reach the same memory, with a write on either side.
  bool is_shared_access(const ir::Op& op) const {
    if (op.code < Opcode::load || op.code > Opcode::atomic) return false;
    const ir::Op& memory = source[op.operands[0]];
    if (memory.code == Opcode::array) return memory.as<Space>() == Space::shared;
    return std::ranges::any_of(source.ops, [&](const ir::Op& other) {
      return (other.code == Opcode::store || other.code == Opcode::atomic) &&
             other.operands[0] == op.operands[0];
    });
  }

  bool reads_between_phases(const ir::Block& block) const {
    return std::ranges::any_of(block.ops, [&](Value value) {
      const ir::Op& op = source[value];
      return is_shared_access(op) ||
             (op.code != Opcode::parallel && std::ranges::any_of(op.blocks, [&](const ir::Block& inner) {
                return reads_between_phases(inner);
              }));
    });
  }

  Value rewrite(Value value, const ir::Op& op) override {
    if (op.code == Opcode::parallel) {
      emit_phase(op);
      return ir::no_value;
    }
    if (op.code == Opcode::array && is_register(value)) return b.variable(b.constant(op.type, 0));
    if (op.code == Opcode::array && !team.is_gpu())
      return b.emit({op.code, op.type, mapped(op).operands, static_cast<ir::Bits>(Space::local)});
    if (op.code == Opcode::load && is_register(op.operands[0])) return b.get(map[op.operands[0]]);
    if (op.code == Opcode::store && is_register(op.operands[0])) {
      b.set(map[op.operands[0]], map[op.operands[3]]);
      return ir::no_value;
    }
    if (!in_phase_ && (op.code == Opcode::feed || op.code == Opcode::print)) {
      b.when(team.is_first(), [&] { Distributor::rewrite(value, op); });
      return ir::no_value;
    }
    return Distributor::rewrite(value, op);
  }

  void emit_phase(const ir::Op& phase) {
    const bool synchronizes =
        ir::any_of(source, phase.blocks[0], [&](const ir::Op& op) { return is_shared_access(op); });
    if (synchronizes && reads_between_phases_) team.barrier();
    in_phase_ = true;
    const Values counts = counts_of(phase);
    if (team.is_gpu()) {
      const Value total = product(counts);
      const std::int64_t known = b.constant_of(total).value_or(INT64_MAX);
      const bool small = known < INT32_MAX || (setting.narrow && (phase.immediate & ir::mark::bounded) != 0);
      const auto item = [&](Value position) {
        emit_items(phase, {coordinates(position, counts, small ? Width::narrow : Width::wide)});
      };
      const Value thread = thread_id();
      if (known <= team.threads()) {
        b.when(known == team.threads() ? b.boolean(true) : b.lt(thread, total), [&] { item(thread); });
      } else {
        b.loop(thread, total, b.index(team.threads()), item);
      }
    } else {
      const Values zeros(counts.size(), b.index(0)), ones(counts.size(), b.index(1));
      nested_loops(
          zeros, counts, ones, [&](const Values& item) { emit_items(phase, {item}); },
          unchecked_ ? ir::Rounds::ordered : rounds_of(phase));
    }
    in_phase_ = false;
    if (synchronizes) team.barrier();
  }

  bool in_phase_ = false, reads_between_phases_ = false, unchecked_ = false;
};

}  // namespace

Distributed distribute_groups(const Setting& setting, const ir::Function& function) {
  const ir::Op& loop = *parallel_loop_of(function);
  std::int64_t items = 1;
  for (const Value extent : std::span(loop.operands).subspan(3 * loop.blocks[0].counters.size())) {
    items *= function.constant(extent).value_or(1);
  }
  return GroupDistributor(setting, function, whole_warps(setting.machine, items)).distribute();
}

}  // namespace sublet::detail
