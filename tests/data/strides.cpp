#include <sublet/strided.hpp>

#include "support/test.hpp"

TEST_SUITE_BEGIN("data");

namespace {

const Kernel& add() {
  static const Kernel kernel("add", {.names = {"a", "b"}}, [](In<int, 2> a, Mut<int, 2> b) {
    parallel_for(b.shape(), [&](Index i, Index j) { b(i, j) += a(i, j); });
  });
  return kernel;
}

const Kernel& exchange() {
  static const Kernel kernel("exchange", {.names = {"x", "y"}}, [](Mut<int> x, Mut<int> y) {
    parallel_for(x.size(), [&](Index i) {
      const Val<int> before = x[i];
      x[i] = y[i];
      y[i] = before;
    });
  });
  return kernel;
}

struct Colour {
  float red, green, blue;
};

struct Edge {
  int from, to, weight;
};

}  // namespace

TEST_CASE("a column-major matrix and a pitched one are arguments") {
  const std::vector<int> columns{1, 4, 2, 5, 3, 6};
  std::vector<int> pitched{10, 20, 30, -1, 40, 50, 60, -1};
  device().launch(add(), Strided<const int, 2>(columns.data(), {2, 3}, column_major),
                  Strided<int, 2>(pitched.data(), {2, 3}, Pitch{16}));
  check_equal(pitched, {11, 22, 33, -1, 44, 55, 66, -1});
}

TEST_CASE("wrapped memory has strides too") {
  Buffer<int> memory = counting(8);
  {
    const auto pointer = memory.native(device(), Access::write);
    const auto right = Strided<int, 2>::wrap(device(), pointer.data() + 2, {2, 2}, Pitch{16});
    device().launch(add(), Strided<const int, 2>::wrap(device(), pointer.data(), {2, 2}, {4, 1}), right);
  }
  check_equal(memory, {0, 1, 2, 4, 4, 5, 10, 12});
}

TEST_CASE("a pitch need not hold a whole number of structs") {
  std::vector<float> memory = tabulate<float>(16, std::identity());
  run(
      [](Mut<Colour, 2> image) {
        parallel_for(image.shape(), [&](Index i, Index j) {
          image.field (&Colour::blue)(i, j) = -image.field(&Colour::green)(i, j);
        });
      },
      Strided<Colour, 2>(reinterpret_cast<Colour*>(memory.data()), {2, 2}, Pitch{32}));
  check_equal(memory, {0, 1, -1, 3, 4, -4, 6, 7, 8, 9, -9, 11, 12, -12, 14, 15});
}

TEST_CASE("whole structs are copied between layouts") {
  std::vector<Colour> from{{1, 2, 3}, {4, 5, 6}, {7, 8, 9}}, to(5);
  run([](In<Colour> a, Mut<Colour> b) { parallel_for(b.size(), [&](Index i) { b[i] = a[i]; }); },
      Strided<Colour>(&from[2], 3, -1), Strided<Colour>(to.data(), 3, 2));
  check_equal(tabulate<float>(5, [&](int i) { return to[i].green; }), {8, 0, 5, 0, 2});
}

TEST_CASE("blocks, steps, columns and transposes name the right elements") {
  Buffer<int, 2> whole = counting<int, 2>({4, 5});
  const auto copy_of = [](const Strided<const int, 2>& view) {
    Buffer<int, 2> copy(view.shape());
    device().launch(add(), view, copy);
    return copy.to_vector();
  };
  const Strided<int, 2> all = strided(whole);
  check_equal(copy_of(all.block({1, 2}, {2, 3})), {7, 8, 9, 12, 13, 14});
  check_equal(copy_of(all.slice(1, 1, 5, 2).slice(0, 0, 4, -3)), {16, 18, 1, 3});
  check_equal(copy_of(all.transpose().block({3, 0}, {2, 2})), {3, 8, 4, 9});
  check_equal(copy_of(all.block({4, 0}, {0, 5})), {});
  check_equal(copy_of({whole, {2, 3}, {0, 2}}), {0, 2, 4, 0, 2, 4});
  CHECK(all.at(1, 2).size() == 4);

  throws<BoundsError>([&] { all.block({1, 2}, {2, 4}); }).mentions({"2 up to 6", "axis 1", "extent 5"});
  throws<BoundsError>([&] { all.at(0, 4); }).mentions({"index 4", "extent 4"});
  throws<ArgumentError>([&] { all.slice(2, 0, 1); }).mentions({"no axis 2"});
  throws<ArgumentError>([&] { all.slice(0, 0, 1, 0); }).mentions({"step"});
  throws<ArgumentError>([&] { all.transpose({1, 1}); }).mentions({"{1, 1}", "once"});
}

TEST_CASE("what cannot be a strided array is refused") {
  std::vector<int> memory(8);
  Buffer<int> buffer(8);
  using Matrix = Strided<int, 2>;
  throws<ArgumentError>([&] { Matrix(memory.data(), {2, 4}, Pitch{4}); }).mentions({"4 bytes", "in bytes"});
  throws<ArgumentError>([&] {
    Matrix(memory.data(), {2, 1}, Pitch{6});
  }).mentions({"6 bytes", "multiple of 4"});
  throws<ArgumentError>([&] { Matrix(memory.data(), {-1, 4}, row_major); }).mentions({"-1"});
  throws<ArgumentError>([&] { Matrix(memory.data(), {2, 2}, {INT64_MIN, 1}); }).mentions({"axis 0", "2^48"});
  throws<ArgumentError>([&] {
    Matrix(memory.data(), {1ULL << 32, 1ULL << 32}, {0, 0});
  }).mentions({"4294967296 x 4294967296", "2^48"});
  throws<ArgumentError>([&] { Matrix(nullptr, {2, 4}, row_major); }).mentions({"null"});
  throws<ArgumentError>([&] { Matrix(buffer, {2, 4}, {5, 1}); }).mentions({"36 bytes", "only 32"});

  const Matrix matrix(buffer, {2, 4}, column_major);
  Buffer<int, 2> other({2, 4});
  fails<ArgumentError>(add(), matrix.at(0, 0), other).mentions({"\"a\"", "strided", "rank 1"});
  fails<ArgumentError>(add(), other, Strided<const int, 2>(matrix)).mentions({"\"b\"", "const"});
  fails<BoundsError>(add(), matrix.block({0, 0}, {2, 3}), other).mentions({"axis 1", "\"a\"", "3"});
  throws<ArgumentError>([&] {
    device().record([&] { device().launch(add(), Matrix(memory.data(), {2, 4}, column_major), other); });
  }).mentions({"cannot be recorded"});
}

TEST_CASE("a Mut may not overlap itself") {
  Buffer<int> memory(20);
  const Buffer<int, 2> ones = filled<int, 2>({3, 3}, [](int) { return 1; });
  for (const Strides<2>& strides : {Strides<2>(0, 1), {2, 1}, {4, -2}}) {
    fails<BorrowError>(add(), ones, Strided<int, 2>(memory, {3, 3}, strides))
        .mentions({"\"b\" overlaps itself", "3 x 3"});
  }
  // Neither axis holds the other, and yet no two elements meet.
  device().launch(add(), ones, Strided<int, 2>(memory, {3, 3}, {2, 3}));
  check_equal(memory.slice(0, 11), {1, 0, 1, 1, 1, 1, 1, 1, 1, 0, 1});
}

TEST_CASE("arguments may share a span, but no element of a Mut") {
  Buffer<int, 2> whole = counting<int, 2>({3, 4});
  const auto all = strided(whole);
  device().launch(exchange(), all.at(1, 0), all.at(1, 3));
  device().launch(add(), all.block({0, 0}, {2, 2}), all.block({1, 2}, {2, 2}));
  check_equal(whole, {3, 1, 2, 0, 7, 5, 9, 5, 11, 9, 17, 13});

  fails<BorrowError>(add(), all.block({0, 0}, {2, 2}), all.block({1, 1}, {2, 2}))
      .mentions({"\"b\" overlaps", "\"a\""});
  fails<BorrowError>(exchange(), all.at(1, 1), all.at(0, 2).slice(0, 0, 3)).mentions({"overlaps"});
  fails<BorrowError>(add(), whole.slice(0, 1), all.block({0, 3}, {3, 1})).mentions({"overlaps"});

  std::vector<int> pairs{1, 2, 3, 4, 5, 6};
  device().launch(exchange(), Strided<int>(pairs.data(), 3, 2), Strided<int>(&pairs[1], 3, 2));
  check_equal(pairs, {2, 1, 4, 3, 6, 5});
  fails<BorrowError>(exchange(), Strided<int>(pairs.data(), 3, 2), std::span(pairs).last(3))
      .mentions({"overlaps"});
}

TEST_CASE("a list may be a column") {
  const Kernel scatter("scatter", {.names = {"list", "y"}}, [](In<int> list, Mut<int> y) {
    parallel_for(list.size(), [&](Index i) { y.through(list)[i] = cast<int>(i) + 1; });
  });
  Buffer<int, 2> lists(std::vector{2, 0, 0, 1, 1, 1}, {3, 2}), out({3, 2});
  const auto target = strided(out).at(1, 1);
  device().launch(scatter, strided(lists).at(1, 0), target);
  check_equal(out, {0, 2, 0, 3, 0, 1});
  fails<BorrowError>(scatter, strided(lists).at(1, 1), target).mentions({"duplicate 1", "positions 1 and 2"});
  for (const int stride : {0, -2}) {
    fails<ArgumentError>(scatter, Strided<int>(lists, 3, stride), target)
        .mentions({"\"list\"", "positive stride"});
  }

  // The device tests a list that the kernel may change.
  const Kernel own("own", [](Mut<int> list, Mut<int> y) {
    parallel_for(list.size(), [&](Index i) { y.through(list)[i] = 7; });
  });
  fails<BorrowError>(own, strided(lists).at(1, 1), target).mentions({"duplicate 1"});
  device().launch(own, strided(lists).at(1, 0), target);
  check_equal(out, {0, 7, 0, 7, 0, 7});
}

TEST_CASE("only the entries that are used of a reshaped list must differ") {
  Buffer<int> entries(std::vector{4, 0, 3, 0, 2, 0, 1, 0, 0, 0, 4, 0, 0, 0, 0}), out(5);
  const Kernel scatter("scatter", [](Index count, In<int, 2> list, Mut<int> y) {
    parallel_for(count, [&](Index i) { y.through(list.reshape(-1))[i] = cast<int>(i); });
  });
  const Strided<int, 2> list(entries, {2, 4}, {8, 2});
  device().launch(scatter, 5, list, out);
  check_equal(out, {4, 3, 2, 1, 0});
  fails<BorrowError>(scatter, 6, list, out).mentions({"duplicate 4"});
}

TEST_CASE_TEMPLATE("a fault in a list of members names the position of the struct", List, In<Edge>,
                   Mut<Edge>) {
  const Kernel scatter("scatter", [](List edges, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y.segments(edges.field(&Edge::to))(i, 0) = 1; });
  });
  for (const std::size_t step : {1, 2}) {
    std::vector<Edge> edges(4 * step);
    for (std::size_t k = 0; k < 3; ++k) edges[k * step].to = static_cast<int>(k);
    std::vector<int> out(3);
    fails<BorrowError>(scatter, Strided<Edge>(edges.data(), 4, step), out).mentions({"at position 3\n"});
  }
}

TEST_CASE("a graph keeps its views, and tells their elements apart") {
  const Kernel fill("fill", [](Val<int> x, Mut<int, 2> m) {
    parallel_for(m.shape(), [&](Index i, Index j) { m(i, j) = x + cast<int>(2 * i + j); });
  });
  Buffer<int, 2> wide({2, 4}), square({2, 2}), sum({2, 2});
  const Graph graph = device().record([&] {
    const auto even = strided(wide).slice(1, 0, 4, 2), odd = strided(wide).slice(1, 1, 4, 2);
    // Neither overwrites the other, though each spans the other's elements.
    device().launch(fill, 10, even);
    device().launch(fill, 20, odd);
    device().launch(add(), even, odd);
    // These are the same bytes and the same shape, and not the same argument.
    device().launch(fill, 0, square);
    device().launch(add(), strided(square).transpose(), sum);
  });
  device().launch(graph);
  check_equal(wide, {10, 30, 11, 32, 12, 34, 13, 36});
  check_equal(sum, {0, 2, 1, 3});
  if (device().name() != "check") Message{graph.explain()}.mentions({"3 \"add\"", "fused"});
}

TEST_CASE("one variant serves views that move, and Args keeps them") {
  Buffer<int, 2> whole({4, 8});
  const auto ones = filled<int, 2>({4, 4}, [](int) { return 1; });
  Args left, right;
  left.add(ones).add(strided(whole).block({0, 0}, {4, 4}));
  right.add(ones).add(strided(whole).block({0, 4}, {4, 4}));
  device().launch(add(), left);
  const Counters since;
  device().launch(add(), right);
  CHECK(since().compiles == 0);
  check_each(whole, [](int) { return 1; });
}

TEST_CASE("the schedule follows the strides" * doctest::skip(device_name() == "check")) {
  Buffer<int> a(1 << 20), b(1 << 20);
  const auto explained = [&](const Strides<2>& strides) {
    return device().explain(add(), Strided<int, 2>(a, {1000, 1000}, strides),
                            Strided<int, 2>(b, {1000, 1000}, strides));
  };
  Message{explained(column_major)}.mentions({"\"a\" is column-major", "order 1 0"});
  Message{explained(Pitch{4096})}.mentions({"\"b\" is row-major, axis 0 skips gaps"});
  CHECK(explained(Pitch{4096}).find("order") == std::string::npos);

  const Kernel product("product", [](In<int, 2> x, Mut<int, 2> y) {
    parallel_for(y.shape(), [&](Index i, Index j) {
      Sum<int> dot;
      serial_for(x.extent(1), [&](Index k) { dot += x(i, k) * x(k, j); });
      y(i, j) = dot.value();
    });
  });
  Message{device().explain(product, Strided<int, 2>(a, {1024, 1024}, column_major),
                           Strided<int, 2>(b, {1024, 1024}, column_major))}
      .mentions({"order 1 0", "tiles"});
}

TEST_CASE("tuning leaves strided arguments as they are, and is for their layout") {
  const Kernel halve(
      "halve", [](Mut<float, 2> m) { parallel_for(m.shape(), [&](Index i, Index j) { m(i, j) *= 0.5f; }); });
  const auto before = [](int i) { return i % 8 < 6 ? 2.0f : std::numeric_limits<float>::quiet_NaN(); };
  Buffer<float, 2> whole = filled<float, 2>({6, 8}, before);
  const auto block = strided(whole).block({0, 0}, {6, 6});
  const TuneOptions briefly{.budget = std::chrono::milliseconds(50)};
  device().tune(briefly, halve, block);
  check_each(whole, before);
  if (device().name() == "check") return;
  CHECK(device().tune(briefly, halve, block).trials.empty());
  CHECK(!device().tune(briefly, halve, block.transpose()).trials.empty());
}
