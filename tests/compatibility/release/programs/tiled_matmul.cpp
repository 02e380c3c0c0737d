// A matrix product in which each group stages tiles of the factors in shared memory.
#include <iostream>
#include <sublet/sublet.hpp>

using namespace sublet;

namespace {

constexpr int tile = 16;

void multiply(In<float, 2> a, In<float, 2> b, Mut<float, 2> c) {
  const auto tiles = c.tiles(tile, tile);  // tile row, tile column, row, column
  parallel_groups({tiles.extent(0), tiles.extent(1)}, {tile, tile}, [&](Group group, Index gy, Index gx) {
    Shared<float, 2> as(tile, tile), bs(tile, tile);
    PerItem<float> sum(0);
    serial_for(ceil_div(a.extent(1), tile), [&](Index k) {
      // There is no barrier to forget: one stands between any two phases.
      group.each([&](Index y, Index x) {
        as(y, x) = a.get_or({gy * tile + y, k * tile + x}, 0);
        bs(y, x) = b.get_or({k * tile + y, gx * tile + x}, 0);
      });
      group.each([&](Index y, Index x) { serial_for(tile, [&](Index j) { sum += as(y, j) * bs(j, x); }); });
    });
    group.each(
        [&](Index y, Index x) { when(tiles.contains(gy, gx, y, x), [&] { tiles(gy, gx, y, x) = sum; }); });
  });
}

/// Small whole numbers, so that every sum is exact.
Buffer<float, 2> pattern(int rows, int columns) {
  Buffer<float, 2> matrix({rows, columns});
  int next = 0;
  for (float& element : matrix.write()) element = static_cast<float>(next++ % 13 - 6);
  return matrix;
}

}  // namespace

int main() {
  // None is a multiple of the tile, so every edge is exercised.
  constexpr int rows = 100, inner = 70, columns = 90;
  const auto a = pattern(rows, inner), b = pattern(inner, columns);
  Buffer<float, 2> c({rows, columns});
  const Device device = Device::best();
  device.launch(Kernel("multiply", {.names = {"a", "b", "c"}}, multiply), a, b, c);

  const auto left = a.read(), right = b.read(), product = c.read();
  int wrong = 0;
  for (int i = 0; i < rows; ++i) {
    for (int j = 0; j < columns; ++j) {
      float sum = 0;
      for (int k = 0; k < inner; ++k) sum += left(i, k) * right(k, j);
      if (product(i, j) != sum) ++wrong;
    }
  }
  std::cout << rows << " x " << columns << " product on " << device.name() << ", " << wrong << " wrong\n";
  return wrong == 0 ? 0 : 1;
}
