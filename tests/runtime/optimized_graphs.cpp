// What recording makes of its launches, and scalars that are read at each replay.
#include "runtime/recorded_programs.hpp"

namespace {

struct Line {
  int slope, offset;
};

bool optimizes() { return !on_check(); }
bool joins() { return on_gpu() || on_simulator(); }

const Kernel& affine() {
  static const Kernel kernel("affine", {.names = {"x", "y", "a"}}, [](In<int> x, Mut<int> y, Val<int> a) {
    parallel_for(y.size(), [&](Index i) { y[i] = 2 * x[i] + a; });
  });
  return kernel;
}

Kernel gather(std::string_view name) {
  return Kernel(name, {.names = {"list", "from", "to"}}, [](In<int> list, In<int> from, Mut<int> to) {
    parallel_for(to.size(), [&](Index i) { to[i] = from[list[i]]; });
  });
}

void check_explains(const Graph& graph, const std::vector<std::string>& parts,
                    Where where = Where::current()) {
  if (optimizes()) Message{graph.explain()}.mentions(parts, where);
}

}  // namespace

TEST_CASE("random recorded programs match the same launches made one by one") {
  const unsigned programs = on_simulator() ? 60 : 20;
  for (unsigned seed = 1; seed <= programs; ++seed) compare_recorded_program({full_repertoire(), seed});
}

TEST_CASE("a chain of launches becomes one, unless that is turned off") {
  auto x = counting(1000);
  Buffer<int> a(1000), b(1000);
  const auto chain = [&] {
    device().launch(affine(), x, a, 1);
    device().launch(affine(), a, b, 2);
    device().launch(affine(), b, a, 3);
  };
  const Graph graph = device().record(chain);
  check_explains(graph, {"3 launches", "1 step", R"(1 "affine" + 2 "affine" + 3 "affine", fused)"});
  const Counters counters;
  device().launch(graph);
  CHECK(counters().launches == 3);
  check_each(b, [](int i) { return 4 * i + 4; });
  check_each(a, [](int i) { return 8 * i + 11; });
  Message{device().record({.optimize = false}, chain).explain()}.mentions({"3 steps"});
}

TEST_CASE("fusion rounds each launch's result, and leaves a floating sum as it is") {
  const Kernel scale("scale", [](In<float> x, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = x[i] * 1.1F; });
  });
  const Kernel shift("shift", [](Mut<float> y) { parallel_for(y.size(), [&](Index i) { y[i] -= 0.3F; }); });
  const Kernel total("total", [](In<float> y, Mut<float, 0> out) {
    Sum<float> sum;
    parallel_for(y.size(), [&](Index i) { sum += y[i]; });
    out() = sum.value();
  });
  const auto x = filled<float>(5000, [](int i) { return 1.0 / (1 + i % 97); });
  Buffer<float> y(5000);
  Buffer<float, 0> sum;
  const auto step = [&] {
    device().launch(scale, x, y);
    device().launch(shift, y);
    device().launch(total, y, sum);
  };
  step();
  const std::vector<float> elements = y.to_vector(), whole = sum.to_vector();
  const Graph graph = device().record(step);
  check_explains(graph, {"2 steps", R"(1 "scale" + 2 "shift", fused)"});
  device().launch(graph);
  check_equal(y, elements);
  check_equal(sum, whole);
}

TEST_CASE("a fused launch takes the same products into its sums") {
  const Kernel set("set", [](Mut<float> y) { parallel_for(y.size(), [&](Index i) { y[i] = 1.3F; }); });
  const Kernel mix("mix", [](In<float> x, In<float> w, Val<float> a, Mut<float> y) {
    parallel_for(y.size(),
                 [&](Index i) { y[i] = (y[i] + x[i] * a) * (x[i] + w[i]) - (w[i] - 1.2F) * max(a, w[i]); });
  });
  const auto w = filled<float>(1000, [](int i) { return 1.0 / (1 + i % 97); });
  Buffer<float> x(1000);
  const auto step = [&](Buffer<float>& y) {
    device().launch(set, x);
    device().launch(mix, x, w, 0.7F, y);
    device().launch(mix, y, w, 1.7F, x);
  };
  Buffer<float> launched(w.to_vector()), replayed(w.to_vector());
  step(launched);
  const std::vector<float> expected = x.to_vector();
  device().launch(device().record([&] { step(replayed); }));
  check_equal(replayed, launched.to_vector());
  check_equal(x, expected);
}

TEST_CASE("a fused launch knows as much of its extents as it would alone") {
  const Kernel shift("shift", [](In<float, 2> x, Mut<float, 2> y) {
    parallel_for(y.shape(), [&](Index i, Index j) { y(i, j) = cast<float>(y.extent(1)) * 0.3F - x(i, j); });
  });
  const Shape<2> shape(19, 7);
  const auto x = filled<float, 2>(shape, [](int i) { return noise(i) / 37.0; });
  Buffer<float, 2> y(shape), launched(shape), replayed(shape);
  const auto step = [&](Buffer<float, 2>& z) {
    device().launch(shift, x, y);
    device().launch(shift, y, z);
  };
  step(launched);
  const Graph graph = device().record([&] { step(replayed); });
  check_explains(graph, {"fused"});
  device().launch(graph);
  check_equal(replayed, launched.to_vector());
}

TEST_CASE("a fused launch reads what was stored, even if the host could have worked it out") {
  const Kernel set("set", [](Val<float> a, Val<float> b, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) { y[i] = sin(a) * (a * b + b); });
  });
  const Kernel copy("copy",
                    [](In<float> y, Mut<float> z) { parallel_for(z.size(), [&](Index i) { z[i] = y[i]; }); });
  Buffer<float> y(50), z(50);
  float a = 0;
  const Graph changing = device().record([&] {
    device().launch(set, std::cref(a), 1.3F, y);
    device().launch(copy, y, z);
  });
  check_explains(changing, {"fused"});
  for (int k = 1; k < 12; ++k) {
    a = 0.7F * static_cast<float>(k);
    const Graph fixed = device().record([&] {
      device().launch(set, a, 1.3F, y);
      device().launch(copy, y, z);
    });
    for (const Graph* graph : {&changing, &fixed}) {
      device().launch(*graph);
      check_equal(z, y.to_vector());
    }
  }
}

TEST_CASE("flags, halves and fields pass between fused launches, but not across a transpose") {
  const Kernel split("split", [](In<int, 2> x, Mut<bool, 2> odd, Mut<half, 2> h, Mut<Line, 2> lines) {
    parallel_for(x.shape(), [&](Index i, Index j) {
      odd(i, j) = x(i, j) % 2 == 1;
      h(i, j) = cast<half>(x(i, j) + 2048);
      lines.field (&Line::offset)(i, j) = x(i, j);
    });
  });
  const Kernel merge("merge", [](In<bool, 2> odd, In<half, 2> h, In<Line, 2> lines, Mut<int, 2> y) {
    parallel_for(y.shape(), [&](Index i, Index j) {
      const Val<Line> line = lines(i, j);
      y(i, j) = select(odd(i, j), line.field(&Line::offset), cast<int>(h(i, j))) + line.field(&Line::slope);
    });
  });
  const Kernel turn("turn", [](In<int, 2> y, Mut<int, 2> z) {
    parallel_for(z.shape(), [&](Index i, Index j) { z(i, j) = y(j, i); });
  });
  const Shape<2> shape(9, 9);
  Buffer<int, 2> x(shape), y(shape), z(shape);
  Buffer<bool, 2> odd(shape);
  Buffer<half, 2> h(shape);
  Buffer<Line, 2> lines(shape);
  std::ranges::copy(tabulate<int>(81, std::identity()), x.write().data());
  std::fill_n(lines.write().data(), 81, Line{7, 0});
  const Graph graph = device().record([&] {
    device().launch(split, x, odd, h, lines);
    device().launch(merge, odd, h, lines, y);
    device().launch(turn, y, z);
  });
  check_explains(graph, {"2 steps", R"(1 "split" + 2 "merge", fused)"});
  device().launch(graph);
  check_each(z, [](int k) {
    const int value = k % 9 * 9 + k / 9;
    return 7 + (value % 2 == 1 ? value : value + 2048);
  });
}

TEST_CASE("stores that are overwritten unread are dropped, and so are whole launches") {
  auto x = counting(1000);
  Buffer<int> between(1000), y(1000), other(500);
  const Graph graph = device().record([&] {
    device().launch(affine(), x, y, 7);
    device().launch(affine(), x, between, 0);
    device().launch(affine(), between, y, 1);
    device().launch(affine(), x.slice(0, 500), between.slice(0, 500), 5);
    device().launch(affine(), x.slice(0, 500), between.slice(500, 1000), 6);
  });
  check_explains(graph,
                 {R"(without the stores to "y" of 2)", R"(nothing reads what they write: 1 "affine")"});
  device().launch(graph);
  check_each(y, [](int i) { return 4 * i + 1; });
  check_each(between, [](int i) { return 2 * (i % 500) + 5 + i / 500; });
}

TEST_CASE("a launch is not fused with one that writes its index list") {
  const Kernel through("through", [](In<int> list, In<int> from, Mut<int> to) {
    parallel_for(to.size(), [&](Index i) { to[i] = from.through(list.slice(1, list.size()))[i % 99]; });
  });
  auto x = counting(100), from = counting(200);
  Buffer<int> list(100), y(100);
  device().launch(device().record([&] {
    device().launch(affine(), x, list, 0);
    device().launch(through, list, from, y);
  }));
  check_each(y, [](int i) { return 2 * (i % 99 + 1); });
}

TEST_CASE("a fault in a fused launch names its own kernel, parameter and line") {
  auto x = counting(100), from = counting(150);
  Buffer<int> picked(100), y(100), z(100);
  const Kernel pick = gather("pick");
  const auto list = filled<int>(100, [](int i) { return i == 40 ? 150 : i; });
  const std::string expected = fails(pick, list, from, picked).text;
  const Graph graph = device().record([&] {
    device().launch(affine(), x, picked, 0);
    device().launch(affine(), picked, z, 0);
    device().launch(pick, list, from, picked);
    device().launch(affine(), picked, y, 1);
  });
  device().launch(graph);
  CHECK(throws<BoundsError>([&] { y.read(); }).text == expected);
  check_explains(graph, {R"(3 "pick" + 4 "affine", fused)"});
  check_each(y, [](int i) { return i == 40 ? 1 : 2 * i + 1; });
}

TEST_CASE("independent launches run side by side, and the first one's fault is reported") {
  const auto from = counting(64);
  std::vector<Buffer<int>> lists, results;
  const std::vector kernels{gather("even"), gather("odd")};
  const Graph graph = device().record([&] {
    for (std::size_t k = 0; k < 9; ++k) {
      lists.push_back(filled<int>(10 + 70 * k, [](int i) { return i % 64; }));
      device().launch(kernels[k % 2], lists[k], from, results.emplace_back(lists[k].size()));
    }
  });
  if (joins()) check_explains(graph, {"1 step", "side by side"});
  device().launch(graph);
  for (const Buffer<int>& result : results) check_each(result, [](int i) { return i % 64; });

  for (int first = 8; first >= 0; --first) {
    lists[first].write()[9] = 100 + first;
    device().launch(graph);
    throws<BoundsError>([] {
      device().sync();
    }).mentions({first % 2 == 0 ? "even" : "odd", std::to_string(100 + first)});
  }
}

TEST_CASE("a scalar that is passed by reference is read at each replay") {
  auto x = counting(100);
  Buffer<int> y(100), z(100);
  std::int64_t a = 1;
  Args arguments;
  arguments.add(y).add(z).add(std::cref(a));
  const Graph graph = device().record([&] {
    device().launch(affine(), x, y, std::cref(a));
    device().launch(affine(), arguments);
  });
  const Counters counters;
  for (a = -2; a < 3; ++a) {
    device().launch(graph);
    check_each(z, [&](int i) { return 4 * i + 3 * a; });
  }
  CHECK(counters().compiles + counters().cache_hits == 0);
  a = std::int64_t{1} << 40;
  throws<ArgumentError>([&] { device().launch(graph); }).mentions({"affine", "cannot hold"});
  a = 9;
  device().launch(affine(), arguments);
  check_each(z, [](int i) { return 4 * i + 13; });
}

TEST_CASE("a struct is fixed when it is recorded, unless it is passed by reference") {
  const Kernel line("line", [](Val<Line> given, In<int> x, Mut<int> y) {
    parallel_for(y.size(),
                 [&](Index i) { y[i] = given.field(&Line::slope) * x[i] + given.field(&Line::offset); });
  });
  auto x = counting(100);
  Buffer<int> y(100), z(100);
  Line both{2, 1};
  const Graph graph = device().record([&] {
    device().launch(line, both, x, y);
    device().launch(line, std::cref(both), y, z);
  });
  check_explains(graph, {"fused"});
  for (both.offset = -1; both.offset < 2; ++both.offset) {
    device().launch(graph);
    check_each(z, [&](int i) { return 2 * (2 * i + 1) + both.offset; });
  }
}

TEST_CASE("a reference that is stored and then used as a subscript faults as it would have") {
  const Kernel set("set", [](Val<int> a, Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] = a; }); });
  const auto from = counting(10);
  Buffer<int> list(100), y(100);
  int place = 3;
  const Graph graph = device().record([&] {
    device().launch(set, std::cref(place), list);
    device().launch(gather("pick"), list, from, y);
  });
  device().launch(graph);
  check_each(y, [](int) { return 3; });
  place = 10;
  device().launch(graph);
  throws<BoundsError>([] { device().sync(); }).mentions({"pick", "index 10"});
  check_each(list, [](int) { return 10; });
}

TEST_CASE("the checks that depend on such a scalar are made again") {
  const Kernel move("move", [](Index count, Index distance, Const<int> add, Mut<int> v) {
    parallel_for(count, [&](Index i) { v[i] = v[i + distance] + add; });
  });
  auto v = counting(10);
  int count = 2, distance = 2, add = 0;
  const Graph graph = device().record(
      [&] { device().launch(move, std::cref(count), std::cref(distance), std::cref(add), v); });
  device().launch(graph);
  check_equal(v, {2, 3, 2, 3, 4, 5, 6, 7, 8, 9});
  count = 3;
  throws<BorrowError>([&] { device().launch(graph); }).mentions({"move"});
  distance = 8;
  throws<BoundsError>([&] { device().launch(graph); }).mentions({"move", "10"});
  count = 0;
  device().launch(graph);
  count = distance = 5, add = 10;
  device().launch(graph);
  check_equal(v, {15, 16, 17, 18, 19, 5, 6, 7, 8, 9});
}

TEST_CASE("a graph outlives a Const that its kernel refuses") {
  const Kernel spread("spread", [](Const<int> step, Mut<int> v) {
    parallel_for(2, [&](Index i) {
      Local<int> own(step);
      v[i * step] = own[0] + step;
    });
  });
  Buffer<int> v(4);
  int step = 1;
  const Graph graph = device().record([&] { device().launch(spread, std::cref(step), v); });
  step = 0;
  throws<BuildError>([&] { device().launch(graph); }).mentions({"spread", "extent 0"});
  Message{graph.explain()}.mentions({"spread"});
  step = 3;
  device().launch(graph);
  check_equal(v, {3, 0, 0, 3});
}

TEST_CASE("ten thousand launches are recorded with a few compiles") {
  constexpr std::size_t count = 10'000;
  auto x = counting(2 * count);
  Buffer<int> y(2 * count);
  const Counters counters;
  const Graph graph = device().record([&] {
    for (std::size_t k = 0; k < count; ++k)
      device().launch(affine(), x.slice(2 * k, 2 * k + 2), y.slice(2 * k, 2 * k + 2), static_cast<int>(k));
  });
  CHECK(counters().compiles <= 8);
  device().launch(graph);
  check_each(y, [](int i) { return 2 * i + i / 2; });
}

TEST_CASE("small results that the host keeps reading and writing move together") {
  std::vector<Buffer<int>> in, out;
  for (const std::size_t size : {1, 3, 64, 1001, 20'000}) {
    in.emplace_back(size);
    out.emplace_back(size + 1);
  }
  const Graph graph = device().record([&] {
    for (std::size_t k = 0; k < in.size(); ++k)
      device().launch(affine(), in[k], out[k].slice(1, out[k].size()), 1);
  });
  for (int round = 1; round <= (on_gpu() ? 20 : 2); ++round) {
    const Counters counters;
    for (Buffer<int>& each : in) std::ranges::fill(each.write(), round);
    device().launch(graph);
    for (Buffer<int>& each : out) check_each(each, [&](int i) { return i == 0 ? 0 : 2 * round + 1; });
    if (round == 20 && device().cuda_stream() != nullptr)
      CHECK(counters().uploads + counters().downloads == 2);
  }
}
