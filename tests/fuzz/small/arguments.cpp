// The arguments of a sketch, and its numbers.
#include <algorithm>
#include <numeric>

#include "fuzz/small/generator.hpp"

namespace fuzz::small {

constexpr std::size_t list_length = 24;

Int wrapping_product(Int a, Int b) { return static_cast<Int>(Wide{a} * b); }

Int inverse(Int odd) {
  // Each round of Newton's method doubles the bits that are right.
  Int result = odd;
  for (int round = 0; round < 5; ++round)
    result = wrapping_product(result, static_cast<Int>(Wide{2} - wrapping_product(odd, result)));
  return result;
}

/// Near an end of some type or near a limit, or small once it is multiplied by the stride.
Int Generator::extreme() {
  if (leans(Theme::remainders, 20)) return wrapping_product(inverse(stride_ | 1), dice_.between(1, 9));
  const Wide power = Wide{1} << dice_.pick<int>({7, 8, 30, 31, 32, 40, 48, 62, 63, 63, 63});
  const Wide sign = dice_.percent(50) ? 1 : -1;
  return static_cast<Int>(sign * power + dice_.between(-3, 3));
}

Int Generator::any_number() { return dice_.percent(daring_) ? extreme() : dice_.between(-2, 8); }

std::vector<int> Generator::permutation() {
  std::vector<int> list(list_length);
  std::iota(list.begin(), list.end(), 0);
  dice_.shuffle(list);
  return list;
}

std::vector<int> Generator::offsets() {
  std::vector<int> list(list_length);
  const int shortest = leans(Theme::lists, 40) ? 0 : 1, longest = dice_.between(1, 3);
  for (std::size_t k = 1; k < list.size(); ++k) list[k] = list[k - 1] + dice_.between(shortest, longest);
  return list;
}

/// It may get a duplicate or an entry that leads nowhere, or lose nearly all its entries.
std::vector<int> Generator::perhaps_flawed(std::vector<int> list) {
  if (leans(Theme::fusion, 25)) {
    const int flaw = dice_.percent(85) ? list[dice_.below(6)] : dice_.pick<int>({-1, 100});
    list[dice_.below(8)] = flaw;
  }
  if (dice_.percent(3)) list.resize(dice_.below(3));
  return list;
}

std::vector<int> Generator::contents(int size) {
  std::vector<int> values(static_cast<std::size_t>(size));
  for (int& value : values) value = dice_.between(-1000, 1000);
  return values;
}

Arguments Generator::arguments() {
  Arguments arguments;
  for (Int& scalar : arguments.scalars) scalar = any_number();

  // The exact product misses a whole number by less than its rounding error.
  const double whole = dice_.between(1, 3), divisor = dice_.pick<double>({3, 7, 10, 10, 4});
  arguments.floats = {whole / divisor, divisor, dice_.percent(70) ? -whole : 1 - whole};

  // Without elements, a buffer can have an extent that no memory would hold.
  const int bits = leans(Theme::extents, daring_) ? dice_.pick<int>({30, 45, 47, 47, 55}) : 0;
  arguments.empty_shape = {0, Int{dice_.between(0, 7)} << bits};
  if (dice_.percent(25)) std::ranges::reverse(arguments.empty_shape);

  arguments.x.resize(dice_.percent(3) ? 0 : 8);
  const std::optional<Int> common = leans(Theme::remainders, 25) ? std::optional(extreme()) : std::nullopt;
  for (Int& entry : arguments.x) entry = common ? *common : any_number();
  arguments.lists[0] = perhaps_flawed(leans(Theme::lists, 60) ? offsets() : permutation());
  arguments.lists[1] = perhaps_flawed(dice_.percent(85) ? permutation() : offsets());

  const auto size = [&] { return dice_.percent(8) ? dice_.between(0, 9) : 48; };
  arguments.y = contents(size());
  arguments.z = contents(size());
  arguments.records = contents(size() * static_cast<int>(Arguments::record_words));
  return arguments;
}

}  // namespace fuzz::small
