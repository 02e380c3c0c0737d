// What tiles have in common on a GPU and on the CPU. A block takes a rectangle of items on the loop's last
// two axes, and copies the operands of their inner loop into arrays, a few rounds at a time.
#pragma once

#include "jit/model/tile_shape.hpp"
#include "jit/schedule/distributor.hpp"

namespace sublet::detail {

class TileDistributor : public Distributor {
 public:
  TileDistributor(const Nest& given, const LoopSchedule& chosen);

 protected:
  using Operand = TileShape::Operand;
  /// Of the rows, and of the columns.
  template <class T>
  using Sides = std::array<T, 2>;

  /// The items of a block on each side.
  virtual Sides<std::int64_t> extents() const = 0;
  virtual void emit_block() = 0;
  /// Where in an operand's array the item with this number in `Items` finds it.
  virtual ir::Value offset_in_tile(std::size_t operand, std::size_t item) = 0;

  /// Those that go through the inner loop together, row by row.
  struct Items {
    std::vector<Map> maps;
    /// For each: whether it lies within the loop's range.
    Values inside;
  };
  /// Takes their places in the block, and runs them up to the inner loop.
  Items start_items(const Sides<Values>& places);
  /// `number` counts from the loop's start.
  void emit_round(Items& items, ir::Value number);
  /// Runs the rest of the items. Each `run` neighbours must be all inside or all outside.
  void finish_items(Items& items, std::size_t run);

  /// Of the item at `place` on its side of the block, and of any on the other. That item must exist.
  ir::Value compute_operand(const Operand& operand, ir::Value place, ir::Value round);

  std::size_t axis_of(std::size_t side) const { return schedule.order.size() - 2 + side; }

  const LoopSchedule& schedule;
  const TileShape shape;
  /// The array of each operand.
  Values tiles;
  /// The rounds of the inner loop; and on each side, the items from the block's first to the end of the axis.
  ir::Value rounds = ir::no_value;
  Sides<ir::Value> left{};

 private:
  ir::Value emit_loop(const ir::Op& loop) override;
  ir::Value rewrite(ir::Value value, const ir::Op& op) override;

  /// The position of the block's first item.
  Values corner_;
  /// Set while items are jammed that may not exist.
  const Values* inside_ = nullptr;
};

}  // namespace sublet::detail
