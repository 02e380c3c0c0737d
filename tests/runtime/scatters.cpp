#include "runtime/scatters.hpp"

#include <random>

namespace test {
namespace {

using List = In<int>;
using Y = Mut<int>;
/// Large enough to be pinned.
constexpr std::size_t length = std::size_t{1} << 18;
constexpr int row_length = 4096;

std::vector<int> where(const std::function<bool(int)>& wanted) {
  auto list = tabulate<int>(length, std::identity());
  std::erase_if(list, std::not_fn(wanted));
  return list;
}

std::vector<int> shuffled(std::vector<int> list) {
  std::ranges::shuffle(list, std::mt19937(1));
  return list;
}

/// Calls `item` with `y` through the list, and each position.
Kernel through(const std::function<void(const Y&, const Index&)>& item) {
  return Kernel("through", [&](List list, Y y) {
    parallel_for(list.size(), [&](Index i) { item(y.through(list), i); });
  });
}

/// Calls `item` with the listed rows of `y` as a matrix, each position and each of `columns`.
Kernel through_rows(int columns, const std::function<void(const Mut<int, 2>&, Index, Index)>& item) {
  return Kernel("through_rows", [&](List list, Y y) {
    parallel_for({list.size(), columns},
                 [&](Index i, Index j) { item(y.reshape(-1, row_length).through(list), i, j); });
  });
}

}  // namespace

std::vector<int> ScatterCase::result(const Device& on, int before) const {
  Buffer<int> y(std::vector<int>(length, before));
  on.launch(kernel, buffer_of(list), y);
  return y.to_vector();
}

std::vector<ScatterCase> scatter_cases() {
  using enum ScatterCase::Output;
  const Kernel plain = through([](const Y& y, const Index& i) { y[i] = -1; });
  const std::vector<int> grid = where([](int i) { return i % 1024 >= 3; });
  const std::vector<int> rows{63, 3, 43, 23};
  const auto first_half = [](List list, Y y) {
    parallel_for(list.size() / 2, [&](Index i) { y.through(list)[i] = -1; });
  };
  const auto odd_positions = [](List list, Y y) {
    parallel_for(list.size() / 2, [&](Index i) { y.through(list.slice(1, list.size()).strided(2))[i] = -1; });
  };
  const auto shifted = [](List list, Y y) {
    parallel_for(list.size(), [&](Index i) { y.slice(5, y.size()).through(list)[i] = -1; });
  };
  const auto then_one_more = [](List list, Y y) {
    parallel_for(list.size(), [&](Index i) { y.through(list)[i] = -1; });
    y[1024] = -2;
  };
  const auto diagonal = [](List list, Y y) {
    parallel_for(list.size(), [&](Index i) { y.reshape(-1, row_length).through(list)(i, i) = -1; });
  };
  const auto triangle = [](List list, Y y) {
    parallel_for(list.size(), [&](Index i) {
      serial_for(i + 1, [&](Index j) { y.reshape(-1, row_length).through(list)(i, j) = -1; });
    });
  };
  return {
      {"rows that reach the end", spared, grid, plain},
      {"a permutation", spared, shuffled(where([](int i) { return i >= 7; })), plain},
      {"two far runs", spared, where([](int i) { return i < 9 || i > 260'000; }), plain},
      {"part of the list", spared, where([](int i) { return i % 1024 < 512; }),
       Kernel("first_half", first_half)},
      {"every other entry", spared,
       tabulate<int>(20'000, [](int i) { return i % 2 == 0 ? i / 2 : 200'000 + i / 2; }),
       Kernel("odd_positions", odd_positions)},
      {"a slice", spared, where([](int i) { return i % 1024 < 1000; }), Kernel("shifted", shifted)},
      {"rows of a matrix", spared, rows,
       through_rows(row_length, [](auto y, Index i, Index j) { y(i, j) = -1; })},
      {"some of their columns", spared, rows,
       through_rows(100, [](auto y, Index i, Index j) { y(i, j + 7) = -1; })},

      {"every other column", uploaded, rows,
       through_rows(100, [](auto y, Index i, Index j) { y(i, 2 * j) = -1; })},
      {"a diagonal", uploaded, rows, Kernel("diagonal", diagonal)},
      {"a triangle", uploaded, rows, Kernel("triangle", triangle)},
      {"a condition", uploaded, grid,
       through([](const Y& y, const Index& i) { when(i % 3 == 0, [&] { y[i] = -1; }); })},
      {"an update", uploaded, grid, through([](const Y& y, const Index& i) { y[i] = -y[i]; })},
      {"a second store", uploaded, grid, Kernel("then_one_more", then_one_more)},
      {"short runs", uploaded, where([](int i) { return i % 4 != 0; }), plain},
      {"irregular runs", uploaded, where([](int i) { return i % 1024 > noise(i / 1024) + 50; }), plain},
      {"a shuffled list with gaps", uploaded, shuffled(grid), plain},
  };
}

}  // namespace test
