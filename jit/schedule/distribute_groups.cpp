// Maps parallel_groups to threads. On a GPU a group is a block, all of whose threads run the code between
// phases; on the CPU each phase is a nest of plain loops.
#include <algorithm>

#include "jit/schedule/distributor.hpp"

namespace sublet::detail {
namespace {

using ir::Value;

class GroupDistributor : public Distributor {
 public:
  GroupDistributor(const Nest& given, unsigned threads, std::int64_t unroll)
      : Distributor(given, threads), unroll_(unroll) {}

 private:
  Value emit_loop(const ir::Op& loop) override {
    reads_between_phases_ = reads_between_phases(loop.body());
    unchecked_ = loop.is_marked(ir::mark::unchecked);
    const Values counts = counts_of(loop);
    return grid.for_each_piece(grid.product(counts), [&](Value group) {
      emit_items(loop, {grid.coordinates(group, counts, grid.width())});
    });
  }

  bool is_register(Value memory) const {
    return team.is_gpu() && source[memory].code == Opcode::allocate &&
           source[memory].as<Space>() == Space::per_item;
  }
  /// Whether another thread of the group may reach the same memory, with a write on either side.
  bool is_shared_access(const ir::Op& op) const {
    if (!ir::is_memory_access(op.code)) return false;
    const ir::Op& memory = source[op.memory()];
    if (memory.code == Opcode::allocate) return memory.as<Space>() == Space::shared;
    return std::ranges::any_of(source.ops, [&](const ir::Op& other) {
      return ir::writes_memory(other.code) && other.memory() == op.memory();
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
      emit_phase(value);
      return ir::no_value;
    }
    if (op.code == Opcode::allocate && is_register(value)) return b.variable(b.constant(op.type, 0));
    if (op.code == Opcode::allocate && !team.is_gpu())
      return b.emit({op.code, op.type, mapped(op).operands, static_cast<Bits>(Space::local)});
    if (op.code == Opcode::load && is_register(op.memory())) return b.get(map[op.memory()]);
    if (op.code == Opcode::store && is_register(op.memory())) {
      b.set(map[op.memory()], map[op.value()]);
      return ir::no_value;
    }
    if (in_phase_ && ir::crosses_lanes(op) && team.subgroup_width() > ir::subgroup_items)
      return within_wavefront(op);
    if (!in_phase_ && (op.code == Opcode::feed || op.code == Opcode::print)) {
      b.when(team.is_first(), [&] { Distributor::rewrite(value, op); });
      return ir::no_value;
    }
    return Distributor::rewrite(value, op);
  }

  /// A wavefront of 64 lanes holds two of a phase's subgroups.
  Value within_wavefront(const ir::Op& op) {
    const Value first = b.both(team.lane(), ir::Imm{ir::subgroup_items});
    if (op.code == Opcode::shuffle)
      return b.emit({op.code, op.type, {map[op.value()], b.either(map[op.lane()], first)}});
    return b.convert(Type::i64, b.convert(Type::u32, b.shr(copy(op), b.convert(Type::i64, first))));
  }

  /// A thread takes several items of a long phase at once, so that its loads are wide and many are on their
  /// way.
  Grid::Share share_of(Value phase) {
    constexpr std::size_t most_operations = 512;
    Grid::Share share{grid.thread_id(), team.threads()};
    std::size_t operations = 0;
    bool loops = false, shares = false, crosses = false;
    ir::walk(source, source[phase].body(), [&](Value, const ir::Op& op) {
      ++operations;
      loops = loops || ir::is_loop(op.code);
      crosses = crosses || ir::crosses_lanes(op);
      shares = shares || (ir::is_memory_access(op.code) && source[op.memory()].code == Opcode::allocate);
    });
    if (loops || crosses || unchecked_ || source[phase].rank() > 1 ||
        !source[phase].is_marked(ir::mark::written_by_user))
      return share;
    const auto each = std::min(static_cast<std::int64_t>(nest.count(phase).typical / team.threads()),
                               static_cast<std::int64_t>(most_operations / (operations + 1)));
    if (!shares && each >= run_along(nest, phase)) share.run = run_along(nest, phase);
    share.depth = std::clamp<std::int64_t>(each / share.run, 1, unroll_);
    return share;
  }

  void emit_phase(Value value) {
    const ir::Op& phase = source[value];
    const bool synchronizes =
        ir::any_of(source, phase.body(), [&](const ir::Op& op) { return is_shared_access(op); });
    if (synchronizes && reads_between_phases_) team.barrier();
    in_phase_ = true;
    const Values counts = counts_of(phase);
    if (team.is_gpu()) {
      const Value total = grid.product(counts);
      const std::int64_t known = b.constant_of(total).value_or(INT64_MAX);
      const bool small = known < INT32_MAX || (setting.known.narrow && phase.is_marked(ir::mark::bounded));
      const auto item = [&](Value position) {
        emit_items(phase,
                   {grid.coordinates(position, counts, small ? Grid::Width::narrow : Grid::Width::wide)});
      };
      const Value thread = grid.thread_id();
      if (known <= team.threads()) {
        b.when(known == team.threads() ? b.boolean(true) : b.lt(thread, total), [&] { item(thread); });
      } else if (const Grid::Share share = share_of(value); share.run * share.depth > 1) {
        grid.for_each_run(total, share, phase,
                          [&](const std::vector<Values>& items) { emit_items(phase, items); });
      } else {
        b.loop(thread, total, b.index(team.threads()), item);
      }
    } else {
      const Values zeros(counts.size(), b.index(0)), ones(counts.size(), b.index(1));
      grid.nested_loops(
          zeros, counts, ones, [&](const Values& item) { emit_items(phase, {item}); },
          unchecked_ ? ir::Rounds::ordered : rounds_of(phase));
    }
    in_phase_ = false;
    if (synchronizes) team.barrier();
  }

  std::int64_t unroll_;
  bool in_phase_ = false, reads_between_phases_ = false, unchecked_ = false;
};

}  // namespace

Distributed distribute_groups(const Nest& nest, const LoopSchedule& schedule) {
  std::int64_t items = 1;
  for (const Value extent : nest.loop().group_shape()) items *= nest.function.constant(extent).value_or(1);
  return GroupDistributor(nest, whole_warps(nest.setting.target, items), schedule.unroll).distribute();
}

}  // namespace sublet::detail
