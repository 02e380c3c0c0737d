#include <algorithm>
#include <iostream>
#include <sublet/sublet.hpp>
using namespace sublet;

Kernel plain() {
  return Kernel("plain", [](In<float, 2> a, In<float, 2> b, Mut<float, 2> c) {
    parallel_for(c.shape(), [&](Index i, Index j) {
      Var<float> dot;
      serial_for(a.extent(1), [&](Index k) { dot += a(i, k) * b(k, j); });
      c(i, j) = dot;
    });
  });
}

Kernel tiled(int side) {
  return Kernel("tiled", [side](In<float, 2> a, In<float, 2> b, Mut<float, 2> c) {
    const auto out = c.tiles(side, side);  // out(row of tiles, column of tiles, i, j)
    parallel_groups({out.extent(0), out.extent(1)}, {side, side}, [&](Group group, Index row, Index column) {
      Shared<float, 2> left(side, side), right(side, side);
      PerItem<float> dot;
      serial_for(Range(0, a.extent(1), side), [&](Index first) {
        group.each([&](Index i, Index j) {  // past the edge of a matrix, load zeros
          left(i, j) = a.get_or({row * side + i, first + j}, 0);
          right(i, j) = b.get_or({first + i, column * side + j}, 0);
        });
        group.each([&](Index i, Index j) {
          serial_for(side, [&](Index k) { dot += left(i, k) * right(k, j); });
        });
      });
      group.each([&](Index i, Index j) {
        when(out.contains(row, column, i, j), [&] { out(row, column, i, j) = dot; });
      });
    });
  });
}

int main() {
  constexpr int n = 100;
  Buffer<float, 2> a({n, n}), b({n, n}), c({n, n});
  std::ranges::fill(a.write(), 2.0f);
  std::ranges::fill(b.write(), 3.0f);

  Device device = Device::best();
  TuneReport report = device.choose({plain(), tiled(8), tiled(16)}, a, b, c);
  std::cout << report;

  device.launch(report.kernel, a, b, c);
  return std::ranges::count(c.read(), 6.0f * n) == n * n ? 0 : 1;
}
