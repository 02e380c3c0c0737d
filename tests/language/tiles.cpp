// <sublet/tile.hpp>. The data are small whole numbers, so every order of a sum gives the same bits.
#include <sublet/subgroup.hpp>
#include <sublet/tile.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

int small(int i) { return noise(i) % 4; }

/// Checks `2 a b + 1`, with tiles of these sizes, on matrices that end inside a tile on every side.
template <class T, int Rows, int Columns, int Depth>
void check_product(int m, int n, int depth) {
  using Total = detail::SumOfProducts<T, T>;
  INFO(m, " x ", n, " x ", depth);
  const auto at = [](int i) { return std::is_unsigned_v<T> ? 130 + small(i) : small(i); };
  const auto a = filled<T, 2>({m, depth}, at), b = filled<T, 2>({depth, n}, [&](int i) { return at(i + 7); });
  Buffer<Total, 2> c({m, n});
  run(
      [](In<T, 2> x, In<T, 2> y, Mut<Total, 2> z) {
        tile::parallel_groups(
            {ceil_div(z.extent(0), Rows), ceil_div(z.extent(1), Columns)}, [&](Group, Index i, Index j) {
              tile::Tile<Total, Rows, Columns> sums;
              serial_for(ceil_div(x.extent(1), Depth), [&](Index k) {
                sums = matmul(tile::load<Rows, Depth>(x, i, k), tile::load<Depth, Columns>(y, k, j), sums);
              });
              tile::store(z, i, j, 2 * sums + 1);
            });
      },
      a, b, c);
  check_each(c, [&](int i) {
    int sum = 0;
    for (int k = 0; k < depth; ++k) sum += at(i / n * depth + k) * at(k * n + i % n + 7);
    return 2 * sum + 1;
  });
}

/// Runs one group, which makes a tile from one that it has loaded, and checks it against `expected(x, row,
/// column)`.
template <int Rows, int Columns, class Make, class Expected>
void check_tile(const Make& make, const Expected& expected) {
  using Result = std::invoke_result_t<Make, tile::Tile<float, Rows, Columns>>;
  const auto [rows, columns] = detail::tile_shape<Result>;
  Buffer<float, 2> out({rows, columns});
  run(
      [&](In<float, 2> x, Mut<float, 2> y) {
        tile::parallel_groups(
            1, [&](Group, Index i) { tile::store(y, i, 0, make(tile::load<Rows, Columns>(x, 0, 0))); });
      },
      filled<float, 2>({Rows, Columns}, small), out);
  const auto x = [](int row, int column) { return small(row * Columns + column); };
  check_each(out, [&, width = columns](int i) { return expected(x, i / width, i % width); });
}

int sum_of(int count, const std::function<int(int)>& term) {
  int sum = 0;
  for (int k = 0; k < count; ++k) sum += term(k);
  return sum;
}

template <class A, class B>
concept Multiply = requires(tile::Tile<A, 16, 16> a, tile::Tile<B, 16, 16> b) { matmul(a, b); };
// No factor is narrowed to the type of the sum.
static_assert(Multiply<int8_t, uint8_t> && Multiply<int16_t, int> && Multiply<int64_t, int64_t>);
static_assert(!Multiply<int, float> && !Multiply<int8_t, int64_t> && !Multiply<int, bool>);

}  // namespace

TEST_CASE_TEMPLATE("tiles multiply, whether or not rows start on 16 bytes", T, bfloat16, half, double, float,
                   int8_t, uint8_t) {
  check_product<T, 64, 32, 32>(70, 48, 208);
  check_product<T, 64, 32, 32>(33, 35, 67);
}

TEST_CASE("tiles of every kind of shape multiply") {
  check_product<bfloat16, 16, 16, 16>(17, 24, 40);
  check_product<bfloat16, 48, 80, 48>(50, 88, 104);
  check_product<bfloat16, 128, 64, 128>(130, 72, 136);
  check_product<bfloat16, 32, 64, 16>(40, 66, 34);
  check_product<half, 1, 32, 16>(2, 40, 24);
  check_product<int, 16, 16, 1>(20, 20, 3);
  check_product<bfloat16, 64, 16, 16>(64, 16, 0);
}

TEST_CASE("a product takes the result of another, on either side") {
  const auto product = [](auto x, int i, int j) {
    return sum_of(32, [&](int k) { return x(i, k) * x(j, k) % 2; });
  };
  const auto gram = [](const auto& x) {
    const auto odd = tile::map([](Val<float> each) { return cast<half>(cast<int>(abs(each)) % 2); }, x);
    return tile::cast<half>(matmul(odd, transpose(odd)));
  };
  const auto parity = [&](auto x) {
    return [=](int i, int j) { return product([=](int r, int c) { return std::abs(x(r, c)); }, i, j); };
  };
  check_tile<64, 32>(
      [&](const auto& x) { return matmul(gram(x), tile::cast<half>(x)); },
      [&](auto x, int i, int j) { return sum_of(64, [&](int k) { return parity(x)(i, k) * x(k, j); }); });
  check_tile<48, 32>(
      [&](const auto& x) { return matmul(tile::cast<half>(transpose(x)), gram(x)); },
      [&](auto x, int i, int j) { return sum_of(48, [&](int k) { return x(k, i) * parity(x)(k, j); }); });
}

TEST_CASE("tiles reduce and broadcast along each axis") {
  const auto both = [](const auto& x) {
    return x * tile::sum<1>(x) - tile::max<0>(x) + tile::min<0>(tile::min<1>(x));
  };
  const auto expected = [](int rows, int columns) {
    return [=](auto x, int i, int j) {
      int top = -9;
      for (int k = 0; k < rows; ++k) top = std::max(top, x(k, j));
      return x(i, j) * sum_of(columns, [&](int k) { return x(i, k); }) - top - 3;
    };
  };
  check_tile<64, 48>(both, expected(64, 48));
  check_tile<16, 128>(both, expected(16, 128));
  check_tile<32, 32>([](const auto& x) { return tile::sum<0>(x); },
                     [](auto x, int, int j) { return sum_of(32, [&](int k) { return x(k, j); }); });
}

TEST_CASE("an element can read any other, and a tile keeps its value when its source changes") {
  check_tile<32, 16>(
      [](const auto& given) {
        auto x = given;
        const auto before = x;
        serial_for(3, [&](Index) {
          x = tile::generate<32, 16>([&](Index i, Index j) { return x((i + 1) % 32, 15 - j); });
        });
        when(before(0, 0) < 100, [&] { x += before * before(3, 5); });
        return x;
      },
      [](auto x, int i, int j) { return x((i + 3) % 32, 15 - j) + x(i, j) * x(3, 5); });
}

TEST_CASE("std::swap exchanges two tiles, in each round of a loop") {
  check_tile<16, 16>(
      [](const auto& x) {
        auto even = x + 1, odd = 2 * x;
        serial_for(3, [&](Index) { std::swap(even, odd); });
        return 10 * even + odd;
      },
      [](auto x, int i, int j) { return 21 * x(i, j) + 1; });
}

TEST_CASE("a loop may be left between the load of a factor and its product") {
  const Kernel kernel("k", [](Const<bool> skips, In<half, 2> x, Mut<float, 2> y) {
    tile::parallel_groups(1, [&](Group, Index i) {
      tile::Tile<float, 16, 16> sums(1);
      serial_for(x.extent(1) / 16, [&](Index k) {
        const auto factor = tile::load<16, 16>(x, 0, k);
        when(skips, [&] { continue_loop(); });
        sums = matmul(factor, factor, sums);
      });
      serial_for(x.extent(1) / 16, [&](Index k) {
        const auto factor = tile::load<16, 16>(x, 0, k);
        break_loop();
        sums = matmul(factor, factor, sums);
      });
      tile::store(y, i, 0, sums);
    });
  });
  Buffer<float, 2> y({16, 16});
  device().launch(kernel, true, filled<half, 2>({16, 48}, small), y);
  check_each(y, [](int) { return 1; });
}

TEST_CASE("a product is fetched ahead beside more values that follow a division than a launch can pass") {
  constexpr int many = 500;
  Buffer<int> out({64});
  run(
      [&](Val<int> divisor, In<int8_t, 2> x, Mut<int> y) {
        tile::parallel_groups(1, [&](Group group, Index g) {
          tile::Tile<int, 64, 16> sums;
          serial_for(x.extent(1) / 32, [&](Index k) {
            sums = matmul(tile::load<64, 32>(x, 0, k), tile::Tile<int8_t, 32, 16>(1), sums);
          });
          group.each(64, [&](Index i) {
            Var<int> total = sums(i, 0);
            for (int k = 0; k < many; ++k) total ^= (100'000 / (divisor | 1) + k) & cast<int>(i);
            y[g * 64 + i] = total;
          });
        });
      },
      777, filled<int8_t, 2>({64, 64}, small), out);
  check_each(out, [&](int i) {
    int total = sum_of(64, [&](int k) { return small(i * 64 + k); });
    for (int k = 0; k < many; ++k) total ^= (100'000 / 777 + k) & i;
    return total;
  });
}

TEST_CASE("a load fills what lies past the edges, and a store leaves it") {
  auto out = filled<int, 2>({20, 16}, [](int) { return -1; });
  run(
      [](In<int, 2> x, Mut<int, 2> y) {
        tile::parallel_groups(
            1, [&](Group, Index i) { tile::store(y.slice(0, 10), i, 0, tile::load<16, 16>(x, 0, 0, 7)); });
      },
      counting<int, 2>({3, 5}), out);
  check_each(out, [](int i) {
    return i / 16 >= 10 ? -1 : i / 16 < 3 && i % 16 < 5 ? i / 16 * 5 + i % 16 : 7;
  });
}

TEST_CASE("tiles and phases share a group") {
  Buffer<int, 2> out({2, 256});
  run(
      [](Mut<int, 2> y) {
        parallel_groups(2, 256, [&](Group group, Index g) {
          Shared<int> staged(256);
          PerItem<int> own;
          group.each([&](Index k) { staged[k] = own = cast<int>(g + k); });
          const auto doubled =
              tile::generate<16, 16>([&](Index i, Index j) { return 2 * staged[j * 16 + i]; });
          group.each([&](Index k) { y(g, k) = doubled(k / 16, k % 16) + own; });
        });
      },
      out);
  check_each(out, [](int i) { return 2 * (i / 256 + i % 16 * 16 + i % 256 / 16) + i / 256 + i % 256; });
}

TEST_CASE("to_tf32 rounds to the nearest, with ties to even, also on the way to a product") {
  const std::vector<float> given{1 + 0x1p-11f,
                                 1 + 0x3p-11f,
                                 -1 - 0x1.002p-11f,
                                 1 + 0x0.ffcp-11f,
                                 0x1.fffffep127f,
                                 0x3p-137f,
                                 std::bit_cast<float>(0x7f800001)};
  const std::vector<float> rounded{1, 1 + 0x1p-9f, -1 - 0x1p-10f, 1, INFINITY, 0x1p-135f, NAN};
  const auto first_of_rows = [](const std::vector<float>& values) {
    return [&](int i) {
      return i % 32 == 0 && i / 32 < std::ssize(values) ? std::bit_cast<int>(values[i / 32]) : 0;
    };
  };
  Buffer<float, 2> out({7, 1});
  run(
      [](In<int, 2> bits, Mut<float, 2> y) {
        parallel_for(y.extent(0),
                     [&](Index i) { y(i, 0) = tile::to_tf32(sublet::bit_cast<float>(bits(i, 0))); });
      },
      filled<int, 2>({64, 32}, first_of_rows(given)), out);
  check_equal(out, rounded);

  Buffer<float, 2> x({64, 32}), products({7, 1});
  for (int i = 0; i < 7; ++i) x.write()(i, 0) = given[i];
  run(
      [](In<float, 2> a, Mut<float, 2> y) {
        tile::parallel_groups(1, [&](Group, Index i) {
          tile::Tile<float, 64, 16> sums;
          serial_for(a.extent(1) / 16, [&](Index k) {
            sums = matmul(to_tf32(tile::load<64, 16>(a, 0, k)), tile::Tile<float, 16, 16>(1), sums);
          });
          tile::store(y, i, 0, sums);
        });
      },
      x, products);
  check_equal(products, rounded);
}

TEST_CASE("a tile that lies outside its matrix is a BoundsError, in a loop that fetches ahead too") {
  const Kernel kernel("k", [](Val<int> steps, In<half, 2> x, Mut<float, 2> y) {
    tile::parallel_groups(1, [&](Group, Index i) {
      tile::Tile<float, 64, 64> sums;
      serial_for(steps, [&](Index k) {
        sums = matmul(tile::load<64, 16>(x, 0, k), tile::load<16, 64>(x, k, 0), sums);
      });
      tile::store(y, i, 0, sums);
    });
  });
  const auto x = filled<half, 2>({64, 64}, small);
  Buffer<float, 2> y({64, 64});
  fails(kernel, 1 << 30, x, y).mentions({"wholly outside", "tiles.cpp"});
  device().launch(kernel, 4, x, y);
  check_each(y, [](int i) {
    return sum_of(64, [&](int k) { return small(i / 64 * 64 + k) * small(k * 64 + i % 64); });
  });
}

TEST_CASE("a subscript outside a tile is a BoundsError") {
  const Kernel kernel("k", [](Val<int> shift, Mut<int, 2> y) {
    tile::parallel_groups(1, [&](Group, Index g) {
      const tile::Tile<int, 16, 16> x(1);
      tile::store(y, g, 0, tile::generate<16, 16>([&](Index i, Index j) { return x(i, j + shift); }));
    });
  });
  Buffer<int, 2> y({16, 16});
  fails(kernel, 1, y).mentions({"16", "axis 1"});
}

TEST_CASE("misused tiles are refused") {
  refused([](Mut<int, 2> y) {
    tile::parallel_groups(2, [&](Group, Index) { tile::store(y, 0, 0, tile::Tile<int, 16, 16>()); });
  }).mentions({"race"});
  refused<BuildError>([] {
    tile::Tile<int, 16, 16>{};
  }).mentions({"outside a group", "tile::parallel_groups"});
  refused<BuildError>([](Mut<int, 2> y) {
    tile::parallel_groups(1, [&](Group, Index) {
      tile::generate<16, 16>([&](Index i, Index j) { return atomic_add(y(i, j), 1); });
    });
  }).mentions({"writes memory"});
  refused<BuildError>([] {
    tile::parallel_groups(1, [&](Group, Index) {
      tile::generate<16, 16>([&](Index i, Index j) { return subgroup::shuffle(i, j); });
    });
  }).mentions({"subgroup operation", "tile(r, c)"});
  refused<BuildError>([] {
    tile::parallel_groups(1, [&](Group, Index) {
      for (int k = 0; k < 5; ++k) tile::Tile<double, 256, 256>{};
    });
  }).mentions({"tiles are over the limit"});
}
