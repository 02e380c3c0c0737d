// Structs that are large enough for a GPU's block to store them together, through shared memory.
#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

/// Its members have two sizes, and the first is too long for one exchange.
struct Cell {
  int counts[36];
  double weights[8];

  bool operator==(const Cell&) const = default;
};

std::vector<Cell> some_cells(int count) {
  std::vector<Cell> cells(count);
  for (int i = 0; i < count; ++i) {
    std::iota(std::begin(cells[i].counts), std::end(cells[i].counts), 100 * i);
    std::iota(std::begin(cells[i].weights), std::end(cells[i].weights), 0.5 - i);
  }
  return cells;
}

/// The last block is never full, and one shape has no whole subgroups.
void for_each_layout(const Kernel& kernel, const std::function<void(const Kernel&)>& check) {
  for (const int threads : {64, 24}) check(kernel.with({.block = {threads}, .items = {1}}));
}

template <class... X>
bool is_exchanged(const Kernel& kernel, X&&... arguments) {
  const Kernel plain = kernel.with({.block = {64}, .items = {1}});
  return Device::open("simulator:sm_90").explain(plain, arguments...).find("structs together") !=
         std::string::npos;
}

}  // namespace

TEST_CASE("large structs are updated in place, where a condition holds") {
  const Kernel kernel("k", [](Mut<Cell> cells, Mut<double, 0> total) {
    Sum<double> sum;
    parallel_for(cells.size(), [&](Index i) {
      const auto counts = cells[i].field(&Cell::counts);
      const auto weights = cells[i].field(&Cell::weights);
      for (int k = 0; k < 8; ++k) sum += weights[k];
      when(i % 3 != 1, [&] {
        for (int k = 0; k < 36; ++k) cells[i].field(&Cell::counts)[k] = counts[35 - k];
      });
      for (int k = 0; k < 8; ++k) cells[i].field(&Cell::weights)[k] = 2 * weights[7 - k];
    });
    total() = sum.value();
  });
  std::vector<Cell> expected = some_cells(70);
  for (int i = 0; i < 70; ++i) {
    if (i % 3 != 1) std::ranges::reverse(expected[i].counts);
    std::ranges::reverse(expected[i].weights);
    for (double& weight : expected[i].weights) weight *= 2;
  }
  for_each_layout(kernel, [&](const Kernel& laid_out) {
    Buffer<Cell> cells(some_cells(70));
    Buffer<double, 0> total;
    CHECK(is_exchanged(kernel, cells, total));
    device().launch(laid_out, cells, total);
    CHECK((cells.to_vector() == expected));
    CHECK(total.read()[0] == 70 * 32 - 8 * 35 * 69);
  });
}

TEST_CASE("large structs are scattered through a list, and none outside the buffer") {
  const Kernel kernel("k", [](In<Cell> from, In<int> places, Mut<Cell> to) {
    const auto scattered = to.through(places);
    parallel_for(from.size(), [&](Index i) { scattered[i] = from[i]; });
  });
  const Buffer<Cell> from(some_cells(70));
  const auto places = filled<int>(70, [](int i) { return i * 9 % 71; });
  std::vector<Cell> expected(71);
  for (int i = 0; i < 70; ++i) expected[i * 9 % 71] = from.read()[i];
  for_each_layout(kernel, [&](const Kernel& laid_out) {
    Buffer<Cell> to(71);
    CHECK(is_exchanged(kernel, from, places, to));
    device().launch(laid_out, from, places, to);
    CHECK((to.to_vector() == expected));
  });

  const Kernel shifted("k", [](In<Cell> from, In<int, 0> shift, Mut<Cell> to) {
    const Index by = shift();
    parallel_for(from.size(), [&](Index i) { to[i + by] = from[i]; });
  });
  Buffer<Cell> to(72);
  auto inner = to.slice(1, 71);
  for (const int shift : {-1, 1}) fails(shifted, from, filled<int, 0>({}, [=](int) { return shift; }), inner);
  CHECK((to.read()[0] == Cell{} && to.read()[71] == Cell{}));
}

TEST_CASE("an item sees its own stores to a large struct, in their order") {
  const Kernel kernel("k", [](In<int> pick, Mut<int, 2> rows, Mut<int> seen) {
    parallel_for(seen.size(), [&](Index i) {
      rows(i, pick[i]) = -7;
      Var<int> sum;
      for (int k = 0; k < 32; ++k) sum += rows(i, k);
      for (int k = 0; k < 32; ++k) rows(i, k) = k;
      seen[i] = sum + rows(i, 31 - pick[i]);
      rows(i, pick[i]) = -1;
    });
  });
  for_each_layout(kernel, [](const Kernel& laid_out) {
    auto rows = filled<int, 2>({70, 32}, [](int) { return 1; });
    Buffer<int> seen(70);
    device().launch(laid_out, filled<int>(70, [](int i) { return i % 32; }), rows, seen);
    check_each(seen, [](int i) { return 24 + 31 - i % 32; });
    check_each(rows, [](int at) { return at % 32 == at / 32 % 32 ? -1 : at % 32; });
  });
}

TEST_CASE("an explanation names a struct's borrow once, and not for each member") {
  const Kernel kernel(
      "k", [](In<Cell> from, Mut<Cell> to) { parallel_for(from.size(), [&](Index i) { to[i] = from[i]; }); });
  const std::string text = kernel.explain();
  REQUIRE(text.find("only read") != std::string::npos);
  CHECK(text.find("only read") == text.rfind("only read"));
}
