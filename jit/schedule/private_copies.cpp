#include "jit/schedule/private_copies.hpp"

#include <algorithm>

namespace sublet::detail {

using ir::Imm;
using ir::Value;

PrivateCopies::PrivateCopies(std::span<const Table> tables) {
  for (const Table& table : tables) buffers_.emplace(table.memory, Copied{table, reduction_of(table.op)});
}

void PrivateCopies::open(ir::Builder& b, Cooperation& team) {
  std::vector<Table> tables;
  for (const auto& [memory, copied] : buffers_) tables.push_back(copied);
  const std::int64_t copies = copies_in_block(tables, team.threads());
  for (auto& [memory, copied] : buffers_) {
    copied.copies = copies;
    const Value count = b.index(copied.elements * copied.copies);
    const Value array = copied.array = team.shared_array(copied.type, copied.elements * copied.copies);
    const Value nothing = ir::identity(b, copied.reduction, copied.type).value;
    const Value first = b.convert(Type::i64, team.thread());
    b.loop(first, count, b.index(team.threads()), [&](Value k) { b.store(array, k, nothing); });
  }
  if (!empty()) team.barrier();
}

void PrivateCopies::update(ir::Builder& b, Cooperation& team, Value memory, const ir::Op& atomic) {
  const Copied& copied = buffers_.at(memory);
  const Value copy = b.convert(Type::i64, b.apply(Opcode::rem, team.thread(), Imm{copied.copies}));
  const Value offset = b.add(b.mul(atomic.offset(), Imm{copied.copies}), copy);
  const Value enabled = atomic.enabled(), x = atomic.value();
  if (copied.copies < team.threads()) {
    b.emit({Opcode::atomic, copied.type, {copied.array, offset, enabled, x, x}, atomic.immediate});
    return;
  }
  b.when(enabled, [&] {
    const Value before = b.load(copied.type, copied.array, offset);
    b.store(copied.array, offset, ir::combine(b, copied.reduction, {before}, {x}).value);
  });
}

void PrivateCopies::flush(ir::Builder& b, Cooperation& team, std::span<const Value> map) {
  if (!empty()) team.barrier();
  const Value thread = b.convert(Type::i64, team.thread());
  for (const auto& entry : buffers_) {
    const Copied& copied = entry.second;
    const Value nothing = ir::identity(b, copied.reduction, copied.type).value;
    const auto load = [&](Value element, Value copy) {
      return b.load(copied.type, copied.array, b.add(b.mul(element, Imm{copied.copies}), copy));
    };
    // An element that no item has updated is not touched: it may lie outside the launch's footprint, or
    // past the buffer's end.
    const auto publish = [&](Value element, Value total) {
      b.emit({Opcode::atomic,
              copied.type,
              {map[entry.first], element, b.ne(total, nothing), total, total},
              static_cast<Bits>(copied.op)});
    };

    const auto combined = [&](Value element, Value first, std::int64_t step) {
      ir::Partial total{nothing};
      for (std::int64_t copy = 0; copy < copied.copies; copy += step)
        total = ir::combine(b, copied.reduction, total, {load(element, b.add(first, Imm{copy}))});
      return total;
    };

    // An element with a copy for each thread is summed by a warp, and any other by one thread.
    const Value end = b.index(copied.elements);
    if (copied.copies == team.threads()) {
      const Value warp = b.convert(Type::i64, team.warp()), lane = b.convert(Type::i64, team.lane());
      b.loop(warp, end, b.index(team.warps()), [&](Value element) {
        const ir::Partial own = combined(element, lane, team.subgroup_width());
        const Value total = team.reduce_warp(copied.reduction, own, team.subgroup_width()).value;
        b.when(b.eq(lane, Imm{0}), [&] { publish(element, total); });
      });
    } else {
      b.loop(thread, end, b.index(team.threads()),
             [&](Value element) { publish(element, combined(element, b.index(0), 1).value); });
    }
  }
}

}  // namespace sublet::detail
