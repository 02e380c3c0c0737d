// Loops and branches around parallel loops that depend on the device's data, and kernels of many stages.
#include "support/test.hpp"

namespace {

using V = Mut<int>;

void add(V v, Val<int> amount) {
  parallel_for(v.size(), [&](Index i) { v[i] += amount; });
}

Val<int> largest(In<int> v) {
  Max<int> most;
  parallel_for(v.size(), [&](Index i) { most.add(v[i]); });
  return most.value();
}

bool steers() { return on_simulator() || device().cuda_stream() != nullptr; }

/// The kernel raises every element by what `expected` makes of the first, launched and recorded alike.
void check_raises(const Kernel& kernel, const std::function<int(int)>& expected) {
  Buffer<int> v(300);
  const Graph graph = device().record([&] { device().launch(kernel, v); });
  if (steers()) Message{graph.explain()}.mentions({"replayed as 1 step"});
  for (const int start : {0, 1, 5, 6, 37, 100}) {
    INFO("from ", start);
    const std::vector<int> values = tabulate<int>(300, [&](int i) { return start + i; });
    std::ranges::copy(values, v.write().begin());
    device().launch(kernel, v);
    check_each(v, [&](int i) { return expected(start) + i; });
    std::ranges::copy(values, v.write().begin());
    device().launch(graph);
    check_each(v, [&](int i) { return expected(start) + i; });
  }
}

}  // namespace

TEST_CASE("a while_loop on the device's data, with a count") {
  check_raises(Kernel("k",
                      [](V v) {
                        Var<int> rounds;
                        while_loop([&] { return v[0] < 40 && rounds < 11; },
                                   [&] {
                                     const Val<int> first = v[0];
                                     add(v, 1);
                                     add(v, largest(v) - first - 298);
                                     ++rounds;
                                   });
                        add(v, 1000 * rounds);
                      }),
               [](int x) {
                 int rounds = 0;
                 for (; x < 40 && rounds < 11; ++rounds) x += 3;
                 return x + 1000 * rounds;
               });
}

TEST_CASE("a loop whose test takes a parallel loop") {
  check_raises(Kernel("k", [](V v) { while_loop([&] { return largest(v) < 310; }, [&] { add(v, 4); }); }),
               [](int x) {
                 while (x + 299 < 310) x += 4;
                 return x;
               });
}

TEST_CASE("a counted loop with break and continue") {
  check_raises(Kernel("k",
                      [](V v) {
                        serial_for(Range(9, 0, -2), [&](Index k) {
                          add(v, cast<int>(k));
                          when(v[0] % 3 == 0, [] { continue_loop(); });
                          when(v[0] > 30, [&] {
                            add(v, 100);
                            break_loop();
                          });
                          add(v, 1);
                        });
                      }),
               [](int x) {
                 for (int k = 9; k > 0; k -= 2) {
                   if ((x += k) % 3 == 0) continue;
                   if (x > 30) return x + 100;
                   ++x;
                 }
                 return x;
               });
}

TEST_CASE("branches, loops of the host's and a count from the device nest") {
  check_raises(Kernel("k",
                      [](V v) {
                        serial_for(2, [&](Index outer) {
                          when(v[0] % 2 == 0, [&] {
                            serial_for(v[0] % 5, [&](Index k) { add(v, cast<int>(k + outer)); });
                          }).otherwise([&] { serial_for(3, [&](Index k) { add(v, cast<int>(k)); }); });
                        });
                      }),
               [](int x) {
                 for (int outer = 0; outer < 2; ++outer) {
                   const int rounds = x % 5;
                   x += x % 2 == 0 ? rounds * (rounds - 1) / 2 + rounds * outer : 3;
                 }
                 return x;
               });
}

TEST_CASE("a solver's loops over buffers of one size fuse, and those over others do not") {
  const Kernel solve("solve", [](V x, V r, Mut<int, 0> rounds) {
    while_loop([&] { return rounds() < 3; },
               [&] {
                 parallel_for(x.size(), [&](Index i) { x[i] += r.get_or({i}, 1); });
                 const Val<int> done = rounds();
                 parallel_for(r.size(), [&](Index i) { r[i] += x.get_or({i}, 0); });
                 rounds() = done + 1;
               });
  });
  const Kernel plain("plain", [](V x, V r, Mut<int, 0> rounds) {
    while_loop([&] { return rounds() < 3; },
               [&] {
                 parallel_for(x.size(), [&](Index i) { x[i] += 1; });
                 const Val<int> done = rounds();
                 parallel_for(r.size(), [&](Index i) { r[i] += x[i]; });
                 rounds() = done + 1;
               });
  });
  for (const std::size_t size : {100, 60, 100}) {
    Buffer<int> x(100), r(size);
    Buffer<int, 0> rounds, again;
    const bool is_one_loop = device().explain(plain, x, r, rounds).find("loop 2 at") == std::string::npos;
    if (!on_check()) CHECK(is_one_loop == (size == 100));
    device().launch(plain, x, r, rounds);
    check_each(r, [](int) { return 6; });
    device().launch(device().record([&] { device().launch(solve, x, r, again); }));
    check_each(x, [&](std::size_t i) { return i < size ? 63 : 6; });
  }
}

TEST_CASE("a loop's extent from the device leaves a graph to the host") {
  const Kernel kernel("k", [](V v) { parallel_for(v[0], [&](Index i) { v[i] += 1; }); });
  auto v = buffer_of({2, 0, 0, 0});
  const Graph graph = device().record([&] { device().launch(kernel, v); });
  if (steers()) Message{graph.explain()}.mentions({"one by one", "needs a value from the device"});
  device().launch(graph);
  device().launch(graph);
  check_equal(v, {4, 2, 1, 0});
}

TEST_CASE("a fault ends a loop that would go on for ever") {
  const Kernel chase("chase", [](In<int> next, V v) {
    while_loop([&] { return v[0] >= 0; },
               [&] { parallel_for(v.size(), [&](Index i) { v[i] = next[v[i]]; }); });
  });
  const auto next = buffer_of({1, 2, 9});
  Buffer<int> v(50);
  throws<BoundsError>([&] { device().launch(chase, next, v); }).mentions({"chase", "index 9"});
  const Graph graph = device().record([&] { device().launch(chase, next, v); });
  throws<BoundsError>([&] {
    device().launch(graph);
    device().sync();
  }).mentions({"chase", "index 9"});
  device().sync();
}

TEST_CASE("a test in a loop refuses a launch only if the loop runs") {
  const Kernel move("move", [](Index distance, V v) {
    while_loop([&] { return v[0] == 0; },
               [&] { parallel_for(4, [&](Index i) { v[i] = v[i + distance] + 1; }); });
  });
  auto v = buffer_of({1, 0, 0, 0, 0, 0, 0, 0});
  const Graph graph = device().record([&] { device().launch(move, 1, v); });
  device().launch(move, 1, v);
  device().launch(graph);
  v.write()[0] = 0;
  throws<BorrowError>([&] { device().launch(move, 1, v); });
  throws<BorrowError>([&] { device().launch(graph); });
  device().launch(move, 4, v);
  check_equal(v, {1, 1, 1, 1, 0, 0, 0, 0});
}

TEST_CASE("a hot kernel of many stages follows its arguments, and its fault is its own launch's") {
  const Kernel stages("stages", [](Index rounds, Val<int> amount, In<int> list, V v) {
    serial_for(rounds, [&](Index) {
      parallel_for(v.size(), [&](Index i) { v[i] += amount + list[select(v[i] < 0, list.size(), i)]; });
    });
  });
  Buffer<int> zeros(100), spoilt = filled<int>(100, [](int) { return -1; });
  std::array<Buffer<int>, 2> v{Buffer<int>(100), Buffer<int>(100)};
  std::array<int, 2> expected{};
  for (int k = 0; k < 80; ++k) {
    const int rounds = k == 30 || k > 40 ? 6 : 5;
    device().launch(stages, rounds, k, zeros, v.at(k % 2));
    expected.at(k % 2) += rounds * k;
  }
  device().launch(stages, 6, 0, zeros, spoilt);
  for (int k = 0; k < 2; ++k) check_each(v.at(k), [&](int) { return expected.at(k); });
  throws<BoundsError>([&] { spoilt.read(); }).mentions({"stages", "index 100"});
}
