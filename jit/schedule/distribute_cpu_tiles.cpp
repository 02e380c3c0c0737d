// Tiles on the stack of a CPU's thread. They are packed in the order in which they are read, so they stay in
// the caches whatever the strides of the buffers. The block's items take turns, a register tile at a time,
// and put their variables aside until the next rounds have been packed.
#include <algorithm>

#include "jit/schedule/tile_distributor.hpp"

namespace sublet::detail {
namespace {

using ir::Imm;
using ir::Value;

class CpuTileDistributor : public TileDistributor {
 public:
  using TileDistributor::TileDistributor;

 private:
  Sides<std::int64_t> extents() const override {
    return {schedule.block[axis_of(0)], schedule.block[axis_of(1)]};
  }
  /// Of a register tile. The columns of one form a panel.
  std::int64_t rows() const { return schedule.items[axis_of(0)]; }
  std::int64_t vectors() const { return schedule.items[axis_of(1)]; }
  std::int64_t columns() const { return vectors() * schedule.lanes; }

  Value local_array(Type type, std::int64_t count) {
    return b.emit({Opcode::allocate, type, {b.index(count)}, static_cast<Bits>(Space::local)});
  }
  /// Over the first items of the register tiles that reach into the loop's range.
  void for_each_start(std::size_t side, FunctionRef<void(Value)> body) {
    b.loop(b.index(0), b.min(left[side], Imm{extents()[side]}), b.index(side == 0 ? rows() : columns()),
           body);
  }

  void emit_block() override {
    tiles.clear();
    for (const Operand& operand : shape.operands)
      tiles.push_back(local_array(source[operand.value].type,
                                  schedule.depth * (operand.side ? extents()[*operand.side] : 1)));
    std::map<Value, Value> aside;
    ir::walk(source, shape.round, [&](Value, const ir::Op& op) {
      if (op.code == Opcode::set && !nest.is_inside(op.variable(), shape.loop) &&
          !aside.contains(op.variable()))
        aside[op.variable()] = local_array(stored_type(source[op.variable()]), extents()[0] * extents()[1]);
    });

    // Even a loop of no rounds has items to finish.
    b.loop(b.index(0), b.max(rounds, Imm{1}), b.index(schedule.depth), [&](Value first) {
      const Value rest = b.sub(rounds, first), depth = b.min(rest, Imm{schedule.depth});
      for (std::size_t k = 0; k < tiles.size(); ++k) pack(k, first, depth);
      for_each_start(1, [&](Value column) {
        for_each_start(0, [&](Value row) {
          b.loop(
              b.index(schedule.lanes),
              [&](Value lane) {
                emit_register_tile({row, column}, lane, aside, first, depth, b.le(rest, Imm{schedule.depth}));
              },
              ir::Rounds::lockstep);
        });
      });
    });
  }

  /// The rows' operands lie row by row, and those of the columns panel by panel and then round by round.
  void pack(std::size_t k, Value first, Value depth) {
    const Operand& operand = shape.operands[k];
    const auto along_rounds = [&](Value place, Value real_place) {
      b.loop(
          depth,
          [&](Value round) {
            b.store(tiles[k], b.add(b.mul(place, Imm{schedule.depth}), round),
                    compute_operand(operand, real_place, b.add(first, round)));
          },
          ir::Rounds::independent);
    };
    if (!operand.side) return along_rounds(b.index(0), b.index(0));
    if (operand.side == 0) {
      const Value end = b.mul(b.ceil_div(b.min(left[0], Imm{extents()[0]}), b.index(rows())), Imm{rows()});
      return b.loop(end, [&](Value row) { along_rounds(row, b.min(row, b.sub(left[0], Imm{1}))); });
    }
    b.loop(depth, [&](Value round) {
      for_each_start(1, [&](Value column) {
        const Value start = b.add(b.mul(column, Imm{schedule.depth}), b.mul(round, Imm{columns()}));
        const auto pack_lane = [&](Value lane) {
          for (std::int64_t offset = 0; offset < columns(); offset += schedule.lanes) {
            const Value within = b.add(lane, Imm{offset}), place = b.add(column, within);
            const Value value = b.variable(b.constant(source[operand.value].type, 0));
            b.when(b.lt(place, left[1]),
                   [&] { b.set(value, compute_operand(operand, place, b.add(first, round))); });
            b.store(tiles[k], b.add(start, within), b.get(value));
          }
        };
        b.loop(b.index(schedule.lanes), pack_lane, ir::Rounds::lockstep);
      });
    });
  }

  void emit_register_tile(Sides<Value> start, Value lane, const std::map<Value, Value>& aside, Value first,
                          Value depth, Value is_last) {
    Sides<Values> places;
    for (std::int64_t k = 0; k < rows(); ++k) places[0].push_back(b.add(start[0], Imm{k}));
    for (std::int64_t k = 0; k < vectors(); ++k)
      places[1].push_back(b.add(b.add(start[1], lane), Imm{k * schedule.lanes}));
    Items items = start_items(places);
    const auto each_variable = [&](FunctionRef<void(Value variable, Value array, Value offset)> body) {
      const Value base =
          b.add(b.add(b.mul(start[1], Imm{extents()[0]}), b.mul(start[0], Imm{columns()})), lane);
      for (const auto& [variable, array] : aside) {
        for (std::size_t item = 0; item < items.maps.size(); ++item)
          body(items.maps[item][variable], array,
               b.add(base, Imm{static_cast<std::int64_t>(item) * schedule.lanes}));
      }
    };
    b.when(b.lt(b.index(0), first), [&] {
      each_variable([&](Value variable, Value array, Value offset) {
        b.set(variable, b.load(b.type(variable), array, offset));
      });
    });
    start_ = start;
    lane_ = lane;
    b.loop(depth, [&](Value round) {
      round_ = round;
      emit_round(items, b.add(first, round));
    });
    b.when(
        is_last, [&] { finish_items(items, 1); },
        [&] {
          each_variable(
              [&](Value variable, Value array, Value offset) { b.store(array, offset, b.get(variable)); });
        });
  }

  Value offset_in_tile(std::size_t operand, std::size_t item) override {
    const auto side = shape.operands[operand].side;
    if (!side) return round_;
    const auto number = static_cast<std::int64_t>(item);
    const Value start = b.mul(start_[*side], Imm{schedule.depth});
    if (*side == 0) return b.add(b.add(start, round_), Imm{number / vectors() * schedule.depth});
    return b.add(b.add(b.add(start, b.mul(round_, Imm{columns()})), lane_),
                 Imm{number % vectors() * schedule.lanes});
  }

  // Of the register tile and the round that are being emitted.
  Sides<Value> start_{};
  Value lane_ = ir::no_value, round_ = ir::no_value;
};

}  // namespace

Distributed distribute_cpu_tiles(const Nest& nest, const LoopSchedule& schedule) {
  return CpuTileDistributor(nest, schedule).distribute();
}

}  // namespace sublet::detail
