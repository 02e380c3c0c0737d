#include "fuzz/problem.hpp"

#include <numeric>

namespace fuzz {
namespace {

std::vector<int> random_values(Dice& dice, std::size_t count) {
  std::vector<int> values(count);
  for (int& value : values) value = dice.between(-1000, 1000);
  return values;
}

std::size_t random_size(Dice& dice, int low, int high) {
  return static_cast<std::size_t>(dice.between(low, high));
}

}  // namespace

Problem::Problem(Dice& dice)
    : n(dice.percent(15) ? dice.between(100, 400) : dice.between(4, 40)),
      k(dice.between(0, 3)),
      c(dice.between(1, 3)),
      x(random_values(dice, 8 * static_cast<std::size_t>(n) + 32)),
      list(x.size()),
      a(random_values(dice, x.size())),
      b(random_values(dice, x.size())),
      rows(random_size(dice, 4, 40)),
      columns(random_size(dice, 4, 40)),
      m(random_values(dice, rows * columns)),
      bins(random_values(dice, 7)),
      totals(random_values(dice, 4)) {
  std::iota(list.begin(), list.end(), 0);
  for (std::size_t i = 1; i < list.size(); ++i)
    std::swap(list[i], list[random_size(dice, 0, static_cast<int>(i))]);
}

sublet::Schedule random_schedule(Dice& dice) {
  sublet::Schedule schedule;
  const int block_axes = dice.between(0, 3);
  const int widest = block_axes == 1 ? 300 : block_axes == 2 ? 32 : 10;
  for (int axis = 0; axis < block_axes; ++axis) schedule.block.push_back(dice.between(1, widest));
  const int item_axes = dice.between(0, 3);
  for (int axis = 0; axis < item_axes; ++axis) schedule.items.push_back(dice.between(1, 5 - item_axes));
  schedule.unroll = dice.between(0, 4);
  if (dice.percent(50)) schedule.layout = sublet::Layout::strided;
  if (dice.percent(25)) schedule.fusion = sublet::Fusion::separate;
  if (dice.percent(30)) schedule.staging = sublet::Staging::shared;
  if (dice.percent(10)) schedule.aliasing = sublet::Aliasing::unknown;
  return schedule;
}

}  // namespace fuzz
