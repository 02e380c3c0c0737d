#include "jit/schedule/jammer.hpp"

#include <set>

namespace sublet::detail {

using ir::Value;

std::vector<Jammer::Map> Jammer::enter(const ir::Op& loop, const std::vector<std::vector<Value>>& items) {
  std::vector<Map> maps(items.size(), map);
  for (std::size_t k = 0; k < items.size(); ++k) {
    for (std::size_t axis = 0; axis < items[k].size(); ++axis) {
      const ir::Bounds bounds = loop.bounds(axis);
      maps[k][loop.body().counters[axis]] = b.add(b.mul(items[k][axis], map[bounds.step]), map[bounds.begin]);
    }
  }
  return maps;
}

Value Jammer::recompute(Map& item, Value value) {
  // Operands have lower numbers, so the set is in an order in which they can be emitted.
  std::set<Value> missing;
  for (std::vector work{value}; !work.empty();) {
    const Value next = work.back();
    work.pop_back();
    if (item[next] == ir::no_value && missing.insert(next).second)
      work.insert(work.end(), source[next].operands.begin(), source[next].operands.end());
  }
  map.swap(item);
  for (const Value each : missing) map[each] = copy(source[each]);
  map.swap(item);
  return item[value];
}

void Jammer::emit_items(const ir::Op& loop, const std::vector<std::vector<Value>>& items) {
  std::vector<Map> maps = enter(loop, items);
  if (items.size() > 1) return jam(loop.body(), maps);
  map.swap(maps[0]);
  rewrite_block(loop.body());
  map.swap(maps[0]);
}

void Jammer::emit_rare_item(const ir::Op& loop, const std::vector<Value>& item) {
  rare_ = true;
  emit_items(loop, {item});
  rare_ = false;
}

Value Jammer::rewrite(Value /*value*/, const ir::Op& op) {
  if (!rare_ || op.code != Opcode::loop) return copy(op);
  ir::Op plain = op;
  plain.immediate |= ir::mark::rare;
  return copy(plain);
}

void Jammer::jam(const ir::Block& block, std::vector<Map>& items) {
  for (const Value value : block.ops) {
    const ir::Op& op = source[value];
    if (rewrite_together(op, items)) continue;
    const bool agree = std::ranges::all_of(op.operands, [&](Value operand) {
      return std::ranges::all_of(items, [&](const Map& each) { return each[operand] == items[0][operand]; });
    });
    const bool together = agree && (op.code == Opcode::branch ||
                                    (op.code == Opcode::loop && !ir::jumps_out(source, op.blocks[0])));
    if (!together) {
      for (current_item = 0; current_item < items.size(); ++current_item) {
        map.swap(items[current_item]);
        map[value] = rewrite(value, op);
        map.swap(items[current_item]);
      }
      continue;
    }
    ir::Op joint{op.code, op.type, op.operands, op.immediate, op.site};
    for (Value& operand : joint.operands) operand = items[0][operand];
    for (const ir::Block& inner : op.blocks) {
      joint.blocks.push_back(b.block([&] {
        for (const Value counter : inner.counters) {
          const Value shared = b.counter(Type::i64);
          for (Map& each : items) each[counter] = shared;
        }
        jam(inner, items);
      }));
    }
    b.emit(std::move(joint));
  }
}

}  // namespace sublet::detail
