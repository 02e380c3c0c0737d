#include "support/test.hpp"

TEST_SUITE_BEGIN("language");

namespace {

/// Visits every element of a view, skipping what short blocks lack, with its row-major position.
template <std::size_t Rank, class Visit>
void for_each(const Mut<int, Rank>& view, const Visit& visit) {
  parallel_for(view.shape(), [&](const auto&... subscripts) {
    Var<int64_t> position;
    std::size_t axis = 0;
    ((position = position * view.extent(axis++) + subscripts), ...);
    when(view.contains(subscripts...), [&] { visit(view(subscripts...), position); });
  });
}

/// Checks which of 24 elements a view reaches, in what order, for reads and for writes. -1 is a gap.
template <class Make>
void check_view(const Make& make, const std::vector<int>& reached, Where where = Where::current()) {
  const Kernel kernel("view", [&](Mut<int> x, In<int> list, In<int64_t> offsets, Mut<int> seen) {
    const auto derived = [&] {
      if constexpr (std::invocable<Make, Mut<int>>) {
        return make(x);
      } else {
        return make(x, list, offsets);
      }
    };
    for_each(derived(), [&](Element<int>&& element, const Index& position) {
      atomic_exchange(seen[position], element);
      std::move(element) += 100;
    });
  });
  auto x = counting(24);
  auto seen = filled<int>(reached.size(), [](int) { return -1; });
  device().launch(kernel, x, buffer_of({3, 0, 5, 2}), buffer_of<int64_t>({1, 3, 3, 6}), seen);
  check_equal(seen, reached, where);
  check_each(x, [&](int i) { return i + 100 * std::ranges::count(reached, i); }, where);
}

}  // namespace

TEST_CASE("slice") {
  check_view([](Mut<int> x) { return x.slice(3, 7); }, {3, 4, 5, 6});
  check_view([](Mut<int> x) { return x.slice(-4, -1); }, {20, 21, 22});
  check_view([](Mut<int> x) { return x.slice(x.size() - 2, x.size()); }, {22, 23});
  check_view([](Mut<int> x) { return x.slice(5, 5); }, {});
  check_view([](Mut<int> x) { return x.slice(2, 20).slice(3, 5); }, {5, 6});
  check_view([](Mut<int> x) { return x.reshape(4, 6).slice({Range(1, 3), Range(0, 6, 2)}); },
             {6, 8, 10, 12, 14, 16});
}

TEST_CASE("a slice stops where its parent ends, as in NumPy") {
  check_view([](Mut<int> x) { return x.slice(21, 100); }, {21, 22, 23});
  check_view([](Mut<int> x) { return x.slice(30, 100); }, {});
  check_view([](Mut<int> x) { return x.slice(-100, 2); }, {0, 1});
  check_view([](Mut<int> x) { return x.slice(20, 100).strided(-1); }, {23, 22, 21, 20});
  check_view([](Mut<int> x) { return x.slice(20, 100).reshape(2, 2).transpose(); }, {20, 22, 21, 23});
  check_view([](Mut<int> x) { return x.slice({Range(10, 100, 6)}); }, {10, 16, 22});
  check_view([](Mut<int> x) { return x.slice({Range(100, -100, -10)}); }, {23, 13, 3});
  check_view([](Mut<int> x) { return x.chunks(10)[2].slice(2, 8); }, {22, 23});
}

TEST_CASE("a view of a short or ragged row knows its own extent") {
  struct Pair {
    int first, second;
  };
  Buffer<int64_t> sizes(7);
  run(
      [](In<Pair> x, In<int> offsets, Mut<int64_t> out) {
        const auto last_chunk = x.chunks(10)[2], segment = x.segments(offsets)[1];
        out[0] = x.slice(20, 100).size();
        out[1] = last_chunk.field(&Pair::second).size();
        out[2] = x.chunks(10).slice(1, 3)[1].size();
        out[3] = segment.slice(5, 100).size();
        out[4] = segment.chunks(3).extent(0);
        out[5] = segment.chunks(3)[2].size();
        out[6] = x.through(offsets.chunks(2)[1]).size();
      },
      Buffer<Pair>(24), buffer_of({0, 2, 9}), sizes);
  check_equal(sizes, {4, 4, 4, 2, 3, 1, 1});
}

TEST_CASE("strided") {
  check_view([](Mut<int> x) { return x.strided(5); }, {0, 5, 10, 15, 20});
  check_view([](Mut<int> x) { return x.strided(-7); }, {23, 16, 9, 2});
  check_view([](Mut<int> x) { return x.strided(x.size() / 3); }, {0, 8, 16});
  check_view([](Mut<int> x) { return x.slice(1, 12).strided(2).strided(-2); }, {11, 7, 3});
}

TEST_CASE("reshape, transpose and rows") {
  check_view([](Mut<int> x) { return x.slice(0, 6).reshape(-1, 3).transpose(); }, {0, 3, 1, 4, 2, 5});
  check_view([](Mut<int> x) { return x.slice(0, 8).reshape({2, 2, 2}).transpose({1, 2, 0}); },
             {0, 4, 1, 5, 2, 6, 3, 7});
  check_view([](Mut<int> x) { return x.strided(4).reshape(2, 3).transpose().reshape(-1); },
             {0, 12, 4, 16, 8, 20});
  check_view([](Mut<int> x) { return x.reshape(2, 3, 4)[1][2]; }, {20, 21, 22, 23});
  check_view([](Mut<int> x) { return x.reshape(4, 6).transpose()[2]; }, {2, 8, 14, 20});
}

TEST_CASE("chunks and tiles have short edges") {
  check_view([](Mut<int> x) { return x.slice(0, 7).chunks(3); }, {0, 1, 2, 3, 4, 5, 6, -1, -1});
  check_view([](Mut<int> x) { return x.strided(-5).chunks(2).transpose(); }, {23, 13, 3, 18, 8, -1});
  check_view([](Mut<int> x) { return x.chunks(10)[2]; }, {20, 21, 22, 23});
  check_view([](Mut<int> x) { return x.slice(0, 6).reshape(3, 2).chunks(2); }, {0, 1, 2, 3, 4, 5, -1, -1});
  check_view([](Mut<int> x) { return x.slice(0, 9).reshape(3, 3).tiles(2, 2); },
             {0, 1, 3, 4, 2, -1, 5, -1, 6, 7, -1, -1, 8, -1, -1, -1});
}

TEST_CASE("through and segments") {
  using List = In<int>;
  using Offsets = In<int64_t>;
  check_view([](Mut<int> x, List list, Offsets) { return x.through(list); }, {3, 0, 5, 2});
  check_view([](Mut<int> x, List list, Offsets) { return x.strided(2).through(list).strided(-1); },
             {4, 10, 0, 6});
  check_view([](Mut<int> x, List list, Offsets) { return x.through(list.slice(1, 3)); }, {0, 5});
  check_view([](Mut<int> x, List list, Offsets) { return x.reshape(-1, 2).through(list); },
             {6, 7, 0, 1, 10, 11, 4, 5});
  check_view([](Mut<int> x, List, Offsets offsets) { return x.segments(offsets)[2]; }, {3, 4, 5});
  check_view([](Mut<int> x, List, Offsets offsets) { return x.segments(offsets)[1]; }, {});
  check_view([](Mut<int> x) { return unchecked(x.slice(2, 4)); }, {2, 3});
}

TEST_CASE("an item owns its chunk, which knows its size") {
  const Kernel running("running", [](Index length, Mut<int> y) {
    const auto blocks = y.chunks(length);
    parallel_for(blocks.extent(0), [&](Index i) {
      const auto block = blocks[i];
      serial_for(Range(1, block.size()), [&](Index k) { block[k] += block[k - 1]; });
    });
  });
  for (const int length : {1, 7, 100, 500}) {
    auto y = filled<int>(100, [](int) { return 1; });
    device().launch(running, length, y);
    check_each(y, [&](int i) { return i % length + 1; });
  }
}

TEST_CASE("an item owns its segment") {
  Buffer<int> out(8);
  run(
      [](In<int> offsets, Mut<int> y) {
        const auto rows = y.segments(offsets);
        parallel_for(rows.extent(0), [&](Index i) {
          serial_for(rows[i].size(), [&](Index k) { rows(i, k) = cast<int>(10 * (i + 1) + k); });
        });
      },
      buffer_of({1, 3, 3, 4, 7}), out);
  check_equal(out, {0, 10, 11, 30, 40, 41, 42, 0});
}

TEST_CASE_TEMPLATE("a list that is only read through may repeat", I, uint8_t, int16_t, uint32_t, int64_t) {
  Buffer<int> out(4);
  run([](In<int> x, In<I> list,
         Mut<int> y) { parallel_for(y.size(), [&](Index i) { y[i] = x.through(list)[i]; }); },
      counting(256), buffer_of<I>({200, 3, 200, 0}), out);
  check_equal(out, {200, 3, 200, 0});
}

TEST_CASE("get_or checks each axis") {
  Buffer<int, 2> out({4, 5});
  run(
      [](In<int, 2> x, Mut<int, 2> y) {
        parallel_for(y.shape(),
                     [&](Index i, Index j) { y(i, j) = x.get_or({i - 1, j - 1}, x[0].get_or(j + 1, -9)); });
      },
      counting<int, 2>({2, 3}), out);
  check_equal(out, {1, 2, -9, -9, -9, 1, 0, 1, 2, -9, 1, 3, 4, 5, -9, 1, 2, -9, -9, -9});
}

TEST_CASE("views report their shapes") {
  Buffer<int64_t> out(6);
  run(
      [](In<int, 2> x, Mut<int64_t> y) {
        y[0] = x.size();
        y[1] = x.transpose().shape()[0];
        y[2] = x.strided(2).extent(0);
        y[3] = x.tiles(2, 3).extent(0);
        y[4] = x.tiles(2, 3).extent(1);
        y[5] = x.reshape(7, -1).extent(1);
      },
      Buffer<int, 2>({5, 14}), out);
  check_equal(out, {70, 14, 3, 3, 5, 10});
}

TEST_CASE("malformed views are refused") {
  refused<BuildError>([](Mut<int64_t> y) { y[0] = y.extent(1); }).mentions({"axis"});
  refused<BuildError>([](Mut<int> y) { y.reshape(-1, -1)(0, 0) = 1; }).mentions({"-1"});
  refused<BuildError>([](Mut<int, 2> y) { y.transpose({0, 0})(0, 0) = 1; });
  refused<BuildError>([](Mut<int> y) { y.strided(0)[0] = 1; });
  refused<BuildError>([](Mut<int> y) { y.chunks(0)(0, 0) = 1; });
}
