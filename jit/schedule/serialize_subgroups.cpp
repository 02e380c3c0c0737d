// A phase with shuffles or ballots becomes a phase over its subgroups. Each run of code between two meetings
// of the lanes becomes a loop over them, and what one run hands to another goes through an array with an
// element for each lane. The lanes agree on the branches and loops around a meeting, so lane 0 decides those.
#include <algorithm>
#include <map>
#include <set>

#include "ir/rewriter.hpp"
#include "jit/schedule/passes.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

class SubgroupSerializer : public ir::Rewriter {
 public:
  SubgroupSerializer(const ir::Function& function, bool keeps_items)
      : Rewriter(function), keeps_items_(keeps_items) {}

 private:
  /// Neighbouring operations that each lane runs on its own, or one that the subgroup runs once.
  struct Piece {
    std::vector<Value> ops;
    bool is_joint = false;
  };

  Value rewrite(Value value, const ir::Op& op) override {
    if (op.code == Opcode::parallel && ir::is_phase(op.as<LoopKind>()) &&
        ir::any_of(source, op.body(), ir::crosses_lanes))
      return emit_phase(op);
    if (op.code == Opcode::shuffle) return in_lane(op.value(), map[op.lane()]);
    if (op.code == Opcode::allocate && homes_.contains(value)) return homes_.at(value);
    if (op.code == Opcode::get && homes_.contains(op.variable())) return in_lane(op.variable(), lane_);
    if (op.code == Opcode::variable && homes_.contains(value)) return keep(value, map[op.initial()]);
    if (op.code == Opcode::set && homes_.contains(op.variable())) return keep(op.variable(), map[op.value()]);
    if (!ir::is_memory_access(op.code) || !homes_.contains(op.memory())) return copy(op);

    ir::Op access = mapped(op);
    // An array of structs counts words, and an access counts in units of its member.
    const ir::Op& array = source[op.memory()];
    const Imm units{size_of(array.type) / size_of(ir::accessed_type(source, op))};
    const Value start = b.mul(lane_, b.mul(map[array.count()], units));
    access.operand(ir::Role::offset) = b.add(start, access.offset());
    return b.emit(std::move(access));
  }

  bool is_joint(Value value) const {
    const ir::Op& op = source[value];
    const auto meets = [&](const ir::Block& block) { return ir::any_of(source, block, ir::crosses_lanes); };
    return op.code == Opcode::ballot || std::ranges::any_of(op.blocks, meets) ||
           ir::jumps_out(source, {.ops = {value}});
  }

  std::vector<Piece> pieces_of(const ir::Block& block) const {
    std::vector<Piece> pieces;
    for (const Value value : block.ops) {
      const bool joint = is_joint(value);
      if (pieces.empty() || joint || pieces.back().is_joint || source[value].code == Opcode::shuffle)
        pieces.push_back({{}, joint});
      pieces.back().ops.push_back(value);
    }
    return pieces;
  }

  /// What a run uses and does not make itself.
  std::set<Value> inputs_of(const Piece& run) const {
    std::set<Value> inputs;
    ir::walk(source, {.ops = run.ops},
             [&](Value, const ir::Op& op) { inputs.insert(op.operands.begin(), op.operands.end()); });
    for (const Value own : run.ops) inputs.erase(own);
    return inputs;
  }

  /// Gives an array to each value of a run that is used outside it.
  void find_homes(const ir::Block& block, std::set<Value>& of_lanes) {
    for (const Piece& piece : pieces_of(block)) {
      const ir::Op& first = source[piece.ops.front()];
      for (const Value input :
           piece.is_joint ? std::set(first.operands.begin(), first.operands.end()) : inputs_of(piece)) {
        if (!of_lanes.contains(input) || homes_.contains(input)) continue;
        const ir::Op& op = source[input];
        const Value each = op.code == Opcode::allocate ? map[op.count()] : b.index(1);
        homes_[input] = b.emit({Opcode::allocate,
                                op.type,
                                {b.mul(each, Imm{ir::subgroup_items})},
                                static_cast<Bits>(Space::local)});
      }
      if (!piece.is_joint) {
        of_lanes.insert(piece.ops.begin(), piece.ops.end());
        continue;
      }
      for (const ir::Block& inner : first.blocks) find_homes(inner, of_lanes);
    }
  }

  Value emit_phase(const ir::Op& phase) {
    phase_ = &phase;
    counts_.clear();
    Value items = b.index(1);
    for (std::size_t axis = 0; axis < phase.rank(); ++axis) {
      const auto [begin, end, step] = phase.bounds(axis);
      items = b.mul(items, counts_.emplace_back(b.trip_count(map[begin], map[end], map[step])));
    }
    const Bits marks = phase.immediate & ~Bits{0xff};
    ir::Op subgroups{Opcode::parallel,
                     Type::none,
                     {b.index(0), b.div(items, Imm{ir::subgroup_items}), b.index(1)},
                     static_cast<Bits>(LoopKind::phase) | marks,
                     phase.site};
    subgroups.blocks.push_back(b.block([&] {
      first_item_ = b.mul(b.counter(Type::i64), Imm{ir::subgroup_items});
      std::set<Value> of_lanes;
      find_homes(phase.body(), of_lanes);
      emit_pieces(phase.body());
    }));
    homes_.clear();
    return b.emit(std::move(subgroups));
  }

  void emit_pieces(const ir::Block& block) {
    for (const Piece& piece : pieces_of(block)) {
      if (piece.is_joint) {
        map[piece.ops.front()] = emit_joint(source[piece.ops.front()]);
      } else {
        emit_run(piece);
      }
    }
  }

  void emit_run(const Piece& run) {
    // As items of their own, the lanes are watched for races by the interpreter.
    ir::Op lanes{keeps_items_ ? Opcode::parallel : Opcode::loop,
                 Type::none,
                 {b.index(0), b.index(ir::subgroup_items), b.index(1)},
                 keeps_items_ ? static_cast<Bits>(LoopKind::inner) : 0,
                 phase_->site};
    lanes.blocks.push_back(b.block([&] {
      enter_lane(b.counter(Type::i64));
      for (const Value input : inputs_of(run)) {
        if (is_plain_value(input)) map[input] = in_lane(input, lane_);
      }
      for (const Value value : run.ops) {
        map[value] = rewrite(value, source[value]);
        if (is_plain_value(value)) keep(value, map[value]);
      }
    }));
    b.emit(std::move(lanes));
  }

  Value emit_joint(const ir::Op& op) {
    if (op.code == Opcode::ballot) {
      const Value votes = b.variable(b.constant(Type::u32, 0));
      b.loop(b.index(ir::subgroup_items), [&](Value lane) {
        const Value vote = b.convert(Type::u32, in_lane(op.condition(), lane));
        b.set(votes, b.either(b.get(votes), b.shl(vote, b.convert(Type::u32, lane))));
      });
      return b.convert(Type::i64, b.get(votes));
    }
    enter_lane(b.index(0));
    ir::Op joint{op.code, op.type, {}, op.immediate, op.site};
    for (const Value operand : op.operands) joint.operands.push_back(in_lane(operand, lane_));
    for (const ir::Block& block : op.blocks) {
      joint.blocks.push_back(b.block([&] {
        for (const Value counter : block.counters) map[counter] = b.counter(Type::i64);
        emit_pieces(block);
      }));
    }
    return b.emit(std::move(joint));
  }

  /// Finds the phase's indices for one lane.
  void enter_lane(Value lane) {
    lane_ = lane;
    Value rest = b.add(first_item_, lane);
    for (std::size_t axis = counts_.size(); axis-- > 0; rest = b.div(rest, counts_[axis])) {
      const Value position = axis == 0 ? rest : b.apply(Opcode::rem, rest, counts_[axis]);
      const ir::Bounds bounds = phase_->bounds(axis);
      map[phase_->body().counters[axis]] = b.add(b.mul(position, map[bounds.step]), map[bounds.begin]);
    }
  }

  /// Whether it has a home, and is neither a variable nor an array, which are reached there at each use.
  bool is_plain_value(Value value) const {
    return homes_.contains(value) && source[value].code != Opcode::variable &&
           source[value].code != Opcode::allocate;
  }
  Value in_lane(Value value, Value lane) {
    return homes_.contains(value) ? b.load(source[value].type, homes_.at(value), lane) : map[value];
  }
  Value keep(Value value, Value contents) {
    b.store(homes_.at(value), lane_, contents);
    return ir::no_value;
  }

  bool keeps_items_;
  const ir::Op* phase_ = nullptr;
  /// The phase's items on each axis.
  std::vector<Value> counts_;
  Value first_item_ = ir::no_value, lane_ = ir::no_value;
  std::map<Value, Value> homes_;
};

}  // namespace

ir::Function serialize_subgroups(const Setting& setting, ir::Function function) {
  if (std::ranges::none_of(function.ops, ir::crosses_lanes)) return function;
  return SubgroupSerializer(function, setting.target.is_interpreter()).run();
}

}  // namespace sublet::detail
