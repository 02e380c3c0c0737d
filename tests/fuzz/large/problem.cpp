#include "fuzz/large/problem.hpp"

#include <numeric>

namespace fuzz::large {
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
  dice.shuffle(list);
}

}  // namespace fuzz::large
