#include "jit/schedule/merged_atomics.hpp"

#include <algorithm>
#include <set>

#include "ir/addresses.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

/// Each is held in three or four registers until the item ends.
constexpr std::size_t most_held = 32;

/// The memories on which some access may not be put off until the end of the item.
std::set<Value> order_matters(const ir::Function& function, const ir::Block& body) {
  std::set<Value> memories;
  ir::walk(function, body, [&](Value, const ir::Op& op) {
    for (const Value operand : op.operands) {
      if (function[operand].code == Opcode::atomic) memories.insert(function[operand].memory());
    }
    if (!ir::is_memory_access(op.code)) return;
    const bool adds = op.code == Opcode::atomic && op.as<AtomicOp>() == AtomicOp::add;
    if (!adds || function[op.memory()].code != Opcode::buffer) memories.insert(op.memory());
  });
  return memories;
}

void find_unrepeated(const ir::Function& function, const ir::Block& block, std::vector<Value>& atomics) {
  for (const Value value : block.ops) {
    const ir::Op& op = function[value];
    if (op.code == Opcode::atomic) atomics.push_back(value);
    if (op.code != Opcode::branch) continue;
    for (const ir::Block& side : op.blocks) find_unrepeated(function, side, atomics);
  }
}

}  // namespace

MergedAtomics::MergedAtomics(const Nest& nest, std::span<const Table> tables)
    : offset_type_(nest.setting.known.narrow ? Type::i32 : Type::i64) {
  const ir::Function& function = nest.function;
  const ir::Op& loop = nest.loop();
  if (!nest.setting.target.is_gpu() || loop.is_marked(ir::mark::unchecked)) return;
  std::vector<Value> atomics;
  find_unrepeated(function, loop.body(), atomics);
  if (atomics.size() < 2 || atomics.size() > most_held) return;

  std::set<Value> unfit = order_matters(function, loop.body());
  for (const Table& table : tables) unfit.insert(table.memory);
  // Two atomics are neighbours if they differ by one, and only in their last subscript.
  using Row = std::vector<Affine>;
  std::map<std::tuple<Value, Type, Row, Affine>, Value, std::greater<>> targets;
  for (const Value atomic : atomics) {
    const ir::Op& op = function[atomic];
    Row row;
    for (const ir::Axis& axis : ir::axes_of(function, op)) row.push_back(nest.form(axis.subscript));
    const Affine column = row.back();
    row.pop_back();
    const bool can_meet = std::ranges::count(column.terms, Wide{1}, &Affine::Term::factor) != 0;
    if (can_meet && !unfit.contains(op.memory()))
      targets.emplace(std::tuple(op.memory(), op.type, row, column), atomic);
  }
  for (const auto& [target, atomic] : targets) {
    const auto& [memory, type, row, column] = target;
    const auto before = targets.find({memory, type, row, column + Wide{-1}});
    if (before == targets.end()) continue;
    pairs_.emplace_back(atomic, before->second);
    for (const Value each : {atomic, before->second}) held_[each] = {memory, type, function[each].site};
  }
}

void MergedAtomics::open(ir::Builder& b) {
  for (auto& [atomic, held] : held_) {
    held.offset = b.variable(b.constant(offset_type_, -1));
    held.amount = b.variable(b.constant(held.type, 0));
  }
}

void MergedAtomics::hold(ir::Builder& b, Value atomic, const ir::Op& mapped) {
  const Held& held = held_.at(atomic);
  const Value offset = b.convert(offset_type_, mapped.offset());
  b.set(held.offset, b.select(mapped.enabled(), offset, b.constant(offset_type_, -1)));
  b.set(held.amount, mapped.value());
}

void MergedAtomics::flush(ir::Builder& b, Cooperation& team, std::span<const Value> map) {
  for (const auto& [higher, lower] : pairs_) {
    const Held &giver = held_.at(higher), &taker = held_.at(lower);
    const Value given_offset = b.get(giver.offset), own_offset = b.get(taker.offset);
    // Both lanes compare the same two offsets, so they agree on who adds.
    const Value takes = b.eq(team.from_lane(given_offset, -1), own_offset);
    const Value gives = b.eq(team.from_lane(own_offset, 1), given_offset);
    const Value given = team.from_lane(b.get(giver.amount), -1), own = b.get(taker.amount);
    b.set(taker.amount, b.select(takes, b.add(own, given), own));
    b.set(giver.offset, b.select(gives, b.constant(offset_type_, -1), given_offset));
  }
  for (const auto& [atomic, held] : held_) {
    const Value offset = b.get(held.offset), amount = b.get(held.amount);
    const Value enabled = b.lt(b.constant(offset_type_, -1), offset);
    b.emit({Opcode::atomic,
            held.type,
            {map[held.memory], b.convert(Type::i64, offset), enabled, amount, amount},
            static_cast<Bits>(AtomicOp::add),
            held.site});
  }
}

}  // namespace sublet::detail
