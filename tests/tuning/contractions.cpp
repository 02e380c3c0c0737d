// Natural loops that run on the matrix units, against sums in double.
#include <random>
#include <sublet/tile.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("tuning");

namespace {

struct Sizes {
  int rows, columns, depth;
};

Schedule matrices(int rows, int columns, int depth = 0, int parts = 1) {
  return {.block = {rows, columns}, .unroll = depth, .staging = Staging::matrices, .parts = parts};
}

/// What a factor becomes before it is multiplied.
template <class T>
auto widened(const Val<T>& x) {
  if constexpr (std::is_same_v<T, float>) return tile::to_tf32(x);
  if constexpr (!std::is_same_v<T, float>) return cast<detail::SumOfProducts<T, T>>(x);
}

/// The bits of `turned` say which factors are stored transposed.
template <class T, class Total = detail::SumOfProducts<T, T>>
Kernel product(int turned) {
  return Kernel("product", [=](In<T, 2> a, In<T, 2> b, Mut<Total, 2> c) {
    parallel_for(c.shape(), [&](Index i, Index j) {
      Sum<Total> sum;
      serial_for(a.extent(turned & 1 ? 0 : 1), [&](Index k) {
        sum += widened<T>(turned & 1 ? a(k, i) : a(i, k)) * widened<T>(turned & 2 ? b(j, k) : b(k, j));
      });
      c(i, j) = sum.value();
    });
  });
}

template <class T>
void check_product(int turned, Sizes sizes, const Schedule& schedule) {
  using Total = detail::SumOfProducts<T, T>;
  const auto [m, n, depth] = sizes;
  INFO(m, " x ", n, " x ", depth, ", transposed ", turned, ", ", to_string(schedule));
  const auto at = [](int i) {
    return std::is_integral_v<T> ? noise(i) * 2.0 + (std::is_signed_v<T> ? 0 : 140) : noise(i) / 37.0;
  };
  const auto a = filled<T, 2>(turned & 1 ? Shape<2>{depth, m} : Shape<2>{m, depth}, at);
  const auto b =
      filled<T, 2>(turned & 2 ? Shape<2>{n, depth} : Shape<2>{depth, n}, [&](int i) { return at(i + 11); });
  Buffer<Total, 2> c({m, n});
  device().launch(product<T>(turned).with(schedule), a, b, c);

  // Each addition may lose a unit in the sum's last place, and TF32 half a unit in each factor's tenth bit.
  const double loss = std::is_integral_v<T> ? 0
                                            : depth * double{std::numeric_limits<Total>::epsilon()} +
                                                  (std::is_same_v<T, float> ? 0x1p-10 : 0);
  const auto left = a.to_vector(), right = b.to_vector();
  const auto found = c.to_vector();
  int wrong = 0;
  for (int i = 0; i < m * n; ++i) {
    double sum = 0, size = 0;
    for (int k = 0; k < depth; ++k) {
      const double term = static_cast<double>(left[turned & 1 ? k * m + i / n : i / n * depth + k]) *
                          static_cast<double>(right[turned & 2 ? i % n * depth + k : k * n + i % n]);
      sum += term;
      size += std::abs(term);
    }
    wrong += std::abs(found[i] - sum) <= loss * size ? 0 : 1;
  }
  CHECK(wrong == 0);
}

template <class... X>
Message explained(const Kernel& kernel, X&... arguments) {
  return {Device::open("simulator:sm_90").explain(kernel, arguments...)};
}

/// The kernel takes two inputs of whole numbers and an output. The interpreter says what is right.
template <class Body>
void check_nest(const Shape<3>& left, const Shape<3>& right, const Shape<3>& output, const Body& body) {
  const Kernel kernel("nest", body);
  const auto a = filled<bfloat16, 3>(left, [](int i) { return noise(i) % 5; });
  const auto b = filled<bfloat16, 3>(right, [](int i) { return noise(i + 3) % 5; });
  const auto result = [&](const Device& where, const Kernel& scheduled) {
    auto c = counting<float, 3>(output);
    where.launch(scheduled, a, b, c);
    return c.to_vector();
  };
  const std::vector<float> expected = result(Device::open("check"), kernel);
  for (const Schedule& schedule : {matrices(64, 32, 16), matrices(16, 32, 32, 3)}) {
    INFO(to_string(schedule));
    check_equal(result(device(), kernel.with(schedule)), expected);
    Buffer<float, 3> c(output);
    explained(kernel.with(schedule), a, b, c).mentions({"runs on the matrix units"});
  }
}

/// Whole numbers give the same bits in any order, so the interpreter says what is right.
template <class T>
void check_random_product(std::mt19937& random) {
  using Total = detail::SumOfProducts<T, T>;
  const auto below = [&](int bound) { return static_cast<int>(random() % static_cast<unsigned>(bound)); };
  // Half of each are aligned, which opens the faster routes.
  const auto size = [&] { return below(2) == 0 ? 16 + 16 * below(3) : 1 + below(50); };
  const auto start = [&] { return below(2) == 0 ? 16 * below(2) : below(9); };
  const int m = size(), n = size(), depth = size(), turned = below(8), side = below(4) == 0 ? 73 : 80;
  const std::array starts{start(), start(), start(), start()};
  Schedule schedule{.block = {std::array{16, 48, 64, 64}[below(4)], 16 + 16 * below(4)},
                    .unroll = 16 << below(3),
                    .staging = Staging::matrices,
                    .parts = std::max(below(4), 1)};
  if (below(3) == 0) schedule.order = {1, 0};
  INFO(m, " x ", n, " x ", depth, " of ", side, ", transposed ", turned, ", ", to_string(schedule));

  const Kernel kernel("random", [&](In<T, 2> a, In<T, 2> b, Mut<Total, 2> c) {
    const auto part = [&](const auto& whole, int bit, int row, int rows, int column, int columns) {
      return (turned & bit ? whole.transpose() : whole)
          .slice({Range(row, row + rows), Range(column, column + columns)});
    };
    const auto left = part(a, 1, starts[0], m, starts[1], depth),
               right = part(b, 2, starts[2], depth, starts[3], n);
    const auto out = part(c, 4, starts[0], m, starts[3], n);
    parallel_for(out.shape(), [&](Index i, Index j) {
      Sum<Total> sum;
      serial_for(left.extent(1), [&](Index k) { sum += widened<T>(left(i, k)) * widened<T>(right(k, j)); });
      out(i, j) += sum.value();
    });
  });
  const auto a = filled<T, 2>({side, side}, noise);
  const auto b = filled<T, 2>({side, side}, [](int i) { return noise(i + 3); });
  const auto result = [&](const Device& where, const Kernel& scheduled) {
    auto c = counting<Total, 2>({side, side});
    where.launch(scheduled, a, b, c);
    return c.to_vector();
  };
  check_equal(result(device(), kernel.with(schedule)), result(Device::open("check"), kernel));
}

using Factor = In<bfloat16, 3>;
Val<float> wide(const Val<bfloat16>& x) { return cast<float>(x); }

}  // namespace

TEST_CASE_TEMPLATE("a product is right in each transposition", T, bfloat16, double, float, int8_t) {
  for (int turned = 0; turned < 4; ++turned) check_product<T>(turned, {80, 48, 176}, matrices(64, 32));
}

TEST_CASE_TEMPLATE("a product is right where rows are not aligned", T, half, double, float, uint8_t) {
  check_product<T>(0, {67, 35, 69}, {});
  check_product<T>(3, {34, 38, 70}, matrices(32, 32));
}

TEST_CASE("a product is right on every edge of a tile") {
  for (const int past : {-8, -1, 0, 1, 8})
    check_product<bfloat16>(0, {64 + past, 32 + past, 64 + past}, matrices(64, 32, 32));
  for (const Sizes sizes : {Sizes{1, 1, 1}, {40, 24, 0}, {0, 24, 40}})
    check_product<bfloat16>(2, sizes, matrices(64, 16));
  check_product<bfloat16>(0, {136, 264, 72}, matrices(128, 256, 64));
  check_product<bfloat16>(0, {150, 40, 40}, matrices(16, 16));
}

TEST_CASE("random products of slices agree with the interpreter, under random schedules") {
  for (unsigned seed = 0; seed < 5; ++seed) {
    INFO("seed ", seed);
    std::mt19937 random(seed);
    check_random_product<bfloat16>(random);
    seed % 2 == 0 ? check_random_product<int8_t>(random) : check_random_product<double>(random);
  }
}

TEST_CASE("a factor's condition is kept exactly, with limits and shifts near the ends of 64 bits") {
  // Counts the terms for which `holds(k, number)`.
  const auto check_terms = [](const std::function<Val<bool>(Index, Index)>& holds, int64_t given, int terms) {
    const Kernel kernel("masked", [&](Index number, In<bfloat16, 2> a, Mut<float, 2> c) {
      parallel_for(c.shape(), [&](Index i, Index j) {
        Sum<float> sum;
        serial_for(a.extent(1), [&](Index k) {
          sum += wide(select(holds(k, number), a(i, k), bfloat16(0))) * wide(a(j, k));
        });
        c(i, j) = sum.value();
      });
    });
    Buffer<float, 2> c({32, 32});
    device().launch(kernel.with(matrices(32, 32, 16)), given,
                    filled<bfloat16, 2>({32, 48}, [](int) { return 1; }), c);
    check_each(c, [&](int) { return terms; });
  };
  check_terms([](Index k, Index limit) { return k - 16 < limit; }, INT64_MAX, 48);
  check_terms([](Index k, Index limit) { return k + 16 < limit; }, INT64_MIN, 0);
  check_terms([](Index k, Index shift) { return k + shift < 0; }, INT64_MAX - 7, 40);
}

TEST_CASE("a small product with a long sum is shared among blocks") {
  const auto a = Buffer<bfloat16, 2>({24, 4000}), b = Buffer<bfloat16, 2>({4000, 24});
  Buffer<float, 2> c({24, 24});
  explained(product<bfloat16>(0), a, b, c).mentions({"blocks share each sum"});
  check_product<bfloat16>(0, {24, 24, 4000}, {});
}

TEST_CASE("a product has a batch, a bias and an activation, and adds to its output") {
  check_nest({3, 40, 56}, {3, 56, 24}, {3, 40, 24}, [](Factor a, Factor b, Mut<float, 3> c) {
    parallel_for(c.shape(), [&](Index h, Index i, Index j) {
      Sum<float> sum;
      serial_for(a.extent(2), [&](Index k) { sum += wide(a(h, i, k)) * wide(b(h, k, j)); });
      c(h, i, j) += max(sum.value() + wide(b(0, 0, j)), 0);
    });
  });
}

TEST_CASE("a product reads through slices, steps and functions that are not 0 at 0") {
  check_nest({1, 50, 96}, {1, 64, 48}, {1, 24, 40}, [](Factor a, Factor b, Mut<float, 3> c) {
    parallel_for(c.extent(2), [&](Index j) {
      parallel_for(c.extent(1), [&](Index i) {
        Sum<float> sum;
        serial_for(Range(8, 48), [&](Index k) {
          sum += wide(cast<bfloat16>(wide(a(0, 2 * i + 1, 2 * k)) + 1)) * wide(b(0, k + 8, j + 8));
        });
        c(0, i, j) = sum.value();
      });
    });
  });
}

TEST_CASE("a product has several sums, terms and loops, and feeds a reducer") {
  check_nest({3, 40, 24}, {3, 24, 32}, {2, 40, 32}, [](Factor a, Factor b, Mut<float, 3> c) {
    Max<float> highest;
    const auto products = c[0];
    parallel_for(products.shape(), [&](Index i, Index j) {
      Sum<float> first, second;
      serial_for(2, [&](Index h) {
        serial_for(a.extent(2), [&](Index k) {
          first += wide(a(h, i, k)) * wide(b(h, k, j));
          first += wide(a(h + 1, i, k)) * wide(b(h, k, j));
          second += wide(b(h + 1, k, j)) * wide(a(h, i, k));
        });
      });
      products(i, j) = first.value() - 2 * second.value();
      highest.add(second.value());
    });
    c(1, 0, 0) = highest.value();
  });
}

TEST_CASE("a subscript out of range in a product is a BoundsError") {
  Buffer<float, 2> c({64, 64});
  fails(product<bfloat16>(0), Buffer<bfloat16, 2>({64, 64}), Buffer<bfloat16, 2>({63, 64}), c)
      .mentions({"63", "axis 0"});
}

TEST_CASE("explain says what multiplies, or why the matrix units do not") {
  const Buffer<bfloat16, 2> x({256, 256});
  const Buffer<float, 2> floats({256, 256});
  Buffer<float, 2> c({256, 256});
  explained(product<bfloat16>(0).with(matrices(128, 128)), x, x, c)
      .mentions({"128 x 128", "wgmma", "copy engine"});
  explained(product<bfloat16>(0).with({.staging = Staging::tiles}), x, x, c)
      .mentions({"does not use", "Staging::matrices"});
  const auto plain = []<class T, class Total>(In<T, 2> a, In<T, 2> b, Mut<float, 2> out, Total*) {
    parallel_for(out.shape(), [&](Index i, Index j) {
      Total sum;
      serial_for(a.extent(1), [&](Index k) { sum += cast<float>(a(i, k)) * cast<float>(b(k, j)); });
      if constexpr (std::is_same_v<Total, Var<float>>) out(i, j) = sum;
      if constexpr (std::is_same_v<Total, Sum<float>>) out(i, j) = sum.value();
    });
  };
  const auto kernel = [&]<class T, class Total>(const Buffer<T, 2>&, Total* total, Math math) {
    return Kernel("plain", {.math = math},
                  [&](In<T, 2> a, In<T, 2> b, Mut<float, 2> out) { plain(a, b, out, total); });
  };
  Sum<float>* const reducer = nullptr;
  Var<float>* const variable = nullptr;
  explained(kernel(floats, reducer, Math::standard), floats, floats, c)
      .mentions({"never narrowed unasked", "to_tf32"});
  explained(kernel(x, reducer, Math::strict), x, x, c).mentions({"Math::strict"});
  explained(kernel(x, variable, Math::standard), x, x, c).mentions({"must stay in order"});
  explained(kernel(x, variable, Math::fast), x, x, c).mentions({"runs on the matrix units"});
}
