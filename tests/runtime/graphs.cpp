// Recording and replaying.
#include "runtime/model.hpp"

namespace {

const Kernel& update() { return elementwise_kernels()[0].kernel; }
const Kernel& overwrite() { return elementwise_kernels()[1].kernel; }

Kernel scatter() {
  return Kernel("scatter", {.names = {"list", "y"}}, [](In<int> list, Mut<int> y) {
    auto chosen = y.through(list);
    parallel_for(list.size(), [&](Index i) { chosen[i] += cast<int>(i) + 1; });
  });
}

}  // namespace

TEST_CASE("recording runs nothing, and each replay sees the host's writes") {
  auto x = counting<unsigned>(100), between = counting<unsigned>(100);
  Buffer<unsigned> y(100);
  const Counters counters;
  const Graph graph = device().record([&] {
    device().launch(overwrite(), x, between);
    device().launch(update(), between, y);
  });
  CHECK(counters().launches == 0);
  check_each(y, [](int) { return 0; });

  device().launch(graph);
  CHECK(counters().launches == 2);
  CHECK(counters().uploads == (on_gpu() ? 1 : 0));
  x.write()[0] = 10;
  device().launch(graph);
  check_each(y, [](int i) { return i == 0 ? 36 : 6 * i + 6; });
}

TEST_CASE("a graph keeps its kernel and buffers alive, and may be part of another") {
  Buffer<int, 0> total;
  const Graph inner = device().record([&] {
    run(
        [](Val<int> scale, In<int> x, Mut<int, 0> out) {
          Sum<int> sum;
          parallel_for(x.size(), [&](Index i) { sum += scale * x[i]; });
          out() += sum.value();
        },
        2, counting(1000), total);
  });
  const Graph outer = device().record([&] {
    device().launch(inner);
    device().launch(inner);
  });
  device().launch(outer);
  device().launch(inner);
  device().launch(device().record([] {}));
  CHECK(total.read()() == 3 * 999'000);
}

TEST_CASE("a replay checks index lists again") {
  Buffer<int> list(3), y(4);
  const Graph graph = device().record([&] { device().launch(scatter(), list, y); });
  throws<BorrowError>([&] { device().launch(graph); }).mentions({"list"});
  std::ranges::copy(std::array{3, 0, 1}, list.write().begin());
  device().launch(graph);
  check_equal(y, {2, 3, 0, 1});

  list.write()[0] = 4;
  device().launch(graph);
  throws<BoundsError>([&] { y.read(); }).mentions({"scatter"});
  device().sync();
}

TEST_CASE("a list may be made by an earlier step") {
  const Kernel spread("spread", [](In<int> step, Mut<int> list) {
    parallel_for(list.size(), [&](Index i) { list[i] = cast<int>(i) * step[0]; });
  });
  auto step = buffer_of({2});
  Buffer<int> list(3), y(5);
  const Graph graph = device().record([&] {
    device().launch(spread, step, list);
    device().launch(scatter(), list, y);
  });
  device().launch(graph);
  check_equal(y, {1, 0, 2, 0, 3});
  step.write()[0] = 0;
  device().launch(graph);
  throws<BorrowError>([&] { device().sync(); }).mentions({"duplicate 0"});
  check_equal(y, {1, 0, 2, 0, 3});
}

TEST_CASE("what cannot be replayed is refused") {
  auto x = counting<unsigned>(4), y = counting<unsigned>(4);
  std::vector<unsigned> vector(4);
  throws<ArgumentError>([&] {
    device().record([&] { device().launch(update(), vector, y); });
  }).mentions({"graph"});

  const Graph graph = device().record([&] { device().launch(update(), x, y); });
  throws<ArgumentError>([&] { Device::open(on_check() ? "cpu" : "check").launch(graph); });
  const auto view = y.read();
  throws<BorrowError>([&] { device().launch(graph); });
}

TEST_CASE("a graph survives eviction, and runs even if it does not fit at once") {
  auto a = counting<unsigned>(1000);
  Buffer<unsigned> b(1000), c(1000);
  const Graph graph = device().record([&] {
    device().launch(update(), a, b);
    device().launch(overwrite(), b, c);
  });
  for (const std::size_t budget : {SIZE_MAX, std::size_t{8000}, SIZE_MAX}) {
    device().set_memory_budget(0);
    device().set_memory_budget(budget);
    device().launch(graph);
  }
  check_each(c, [](int i) { return 9 * (i + 1) + 2; });
}
