// What graphs, small transfers and copies between GPUs ask of a driver, on the stand-in.
#include <map>
#include <random>
#include <set>

#include "runtime/recorded_programs.hpp"
#include "runtime/watched.hpp"

namespace {

constexpr std::size_t length = 40;

using Parameters = const std::uint64_t* const*;

/// Where an entry takes what. The compiler orders its parameters, so each kernel is watched once.
struct Slots {
  Slots(Parameters parameters, std::uintptr_t address_of_x, std::uintptr_t address_of_y, bool faults) {
    const auto find = [&](std::size_t slot, auto is_wanted) {
      while (!is_wanted(*parameters[slot])) ++slot;
      return slot;
    };
    x = find(0, [&](std::uint64_t word) { return word == address_of_x; });
    y = find(0, [&](std::uint64_t word) { return word == address_of_y; });
    if (!faults) {
      scalar = find(2, [](std::uint64_t word) { return word == poison; });
      return;
    }
    // The log comes before the record, and the plan's address before the launch's number.
    const auto is_mailbox = [&](std::uint64_t word) { return word != address_of_x && word != address_of_y; };
    record = find(find(0, is_mailbox) + 1, is_mailbox);
    plan = find(4, [](std::uint64_t word) { return word >> 32 != 0 && word >> 48 == 0; });
  }

  std::size_t x = 0, y = 0, scalar = 0, record = 0, plan = 0;
};

std::function<void()> play(std::string_view symbol, const Slots& slots, Parameters parameters) {
  const auto* x = reinterpret_cast<const unsigned*>(*parameters[slots.x]);
  auto* y = reinterpret_cast<unsigned*>(*parameters[slots.y]);
  if (!symbol.starts_with("insist")) {
    return [=, a = static_cast<unsigned>(*parameters[slots.scalar]), updates = symbol.starts_with("update")] {
      for (std::size_t i = 0; i < length; ++i) y[i] = updates ? y[i] + x[i] + a : 3 * x[i] + a;
    };
  }
  auto* record = reinterpret_cast<std::uint64_t*>(*parameters[slots.record]);
  return [=, plan = *parameters[slots.plan], launch = *parameters[slots.plan + 1]] {
    for (std::size_t i = 0; i < length; ++i) {
      if (x[i] == poison && record[0] == 0)
        std::ranges::copy(std::array<std::uint64_t, 5>{1, plan, launch, length + i, length}, record);
      y[i] ^= x[i];
    }
  };
}

/// Has the stand-in play "update", "overwrite" and "insist", on slices of one length.
Repertoire play_kernels() {
  const Repertoire& all = full_repertoire();
  Buffer<unsigned> x(length), y(length);
  const auto address_of = [](Buffer<unsigned>& buffer) {
    return reinterpret_cast<std::uintptr_t>(buffer.native(device(), Access::read).data());
  };
  std::map<std::string, Slots, std::less<>> slots;
  const std::uintptr_t address_of_x = address_of(x), address_of_y = address_of(y);
  stand_in::set_behaviour({.prepare = [&](std::string_view symbol, Parameters parameters) {
    slots.emplace(symbol, Slots(parameters, address_of_x, address_of_y, symbol.starts_with("insist")));
    return std::function<void()>();
  }});
  for (const Kernel& kernel : {all.plain[0], all.plain[1], all.faulting[1]})
    device().launch(kernel, x, y, poison);

  stand_in::set_behaviour({.prepare = [slots](std::string_view symbol, Parameters parameters) {
    return play(symbol, slots.find(symbol)->second, parameters);
  }});
  return {{all.plain[0], all.plain[1]}, {all.faulting[1]}};
}

std::size_t calls_in(std::string_view part, const std::function<void()>& work) {
  stand_in::take_calls();
  work();
  return count_calls(stand_in::take_calls(), part);
}

Kernel converging() {
  return Kernel("converge", [](Mut<int> v) {
    while_loop([&] { return v[0] < 10; }, [&] { parallel_for(v.size(), [&](Index i) { v[i] += 1; }); });
  });
}

}  // namespace

TEST_CASE_FIXTURE(Watched, "random recorded programs match their launches, with their PTX interpreted" *
                               doctest::skip(on_hip())) {
  Repertoire repertoire = full_repertoire();
  // The threads of these cooperate.
  const std::set<std::string_view> beyond{"count", "total", "scan"};
  std::erase_if(repertoire.plain, [&](const Kernel& kernel) { return beyond.contains(kernel.name()); });
  stand_in::set_behaviour({.interprets = true});
  for (unsigned seed = 1; seed <= 30; ++seed) compare_recorded_program({repertoire, seed, {}, {length}});
}

// Nothing here runs AMD's code, and no test can tell what the kernels that optimising makes do with their
// slots.
TEST_CASE_FIXTURE(Watched,
                  "random recorded programs match their launches, with three kernels played by hand") {
  const Repertoire repertoire = play_kernels();
  for (unsigned seed = 1; seed <= 100; ++seed)
    compare_recorded_program({repertoire, seed, {.optimize = false}, {length}});
}

TEST_CASE_FIXTURE(Watched, "a new scalar updates the nodes that take it, and makes no new graph") {
  const Kernel& kernel = full_repertoire().plain[0];
  Buffer<unsigned> x(length), y(length);
  unsigned a = 0;
  const Graph graph = device().record({.optimize = false}, [&] {
    device().launch(kernel, x, y, 1U);
    device().launch(kernel, y, x, std::cref(a));
  });
  device().launch(graph);
  CHECK(calls_in("Graph", [&] { device().launch(graph); }) == 1);
  ++a;
  stand_in::take_calls();
  device().launch(graph);
  const auto calls = stand_in::take_calls();
  CHECK(count_calls(calls, "NodeSetParams") == 1);
  CHECK(count_calls(calls, "Graph") == 2);
}

TEST_CASE_FIXTURE(Watched, "launches side by side find their buffers after a replay that was short of room" *
                               doctest::skip(on_hip())) {
  stand_in::set_behaviour({.interprets = true});
  const Kernel& update = full_repertoire().plain[0];
  const auto x = counting<unsigned>(length), w = filled<unsigned>(length, [](int) { return 1000; });
  Buffer<unsigned> y(length), z(length);
  unsigned a = 0;
  const Graph graph = device().record([&] {
    device().launch(update, x, y, std::cref(a));
    device().launch(update, w, z, 0U);
  });
  Message{graph.explain()}.mentions({"side by side"});
  // Eight buffers take turns in four blocks, so now and then the graph's all come back to where they were.
  std::vector<Buffer<unsigned>> others;
  for (int k = 0; k < 4; ++k) others.emplace_back(length);
  device().set_memory_budget(4 * length * sizeof(unsigned));
  std::mt19937 random(1);
  constexpr int rounds = 400;
  while (a < rounds) {
    {
      const auto first = others[0].native(device(), Access::read),
                 second = others[1].native(device(), Access::read);
      device().launch(graph);
    }
    ++a;
    for (int k = 0; k < 6; ++k) device().prefetch(others[random() % others.size()]);
    device().launch(graph);
    ++a;
  }
  device().set_memory_budget(SIZE_MAX);
  check_each(y, [](int i) { return rounds * i + rounds * (rounds - 1) / 2; });
  check_each(z, [](int) { return 1000 * rounds; });
}

TEST_CASE_FIXTURE(Watched, "independent small launches are one node") {
  Buffer<unsigned> x(20 * length), y(20 * length);
  device().launch(device().record([&] {
    for (std::size_t at = 0; at < x.size(); at += length)
      device().launch(full_repertoire().plain[0], x.slice(at, at + length), y.slice(at, at + length), 1U);
  }));
  CHECK(stand_in::census().graph_kernels == 1);
}

TEST_CASE_FIXTURE(Watched,
                  "a loop is a conditional node where the driver has them, and else the host waits") {
  Buffer<int> v(100);
  for (const bool supported : {true, false}) {
    stand_in::support_conditions(supported);
    const std::size_t graphs = supported && !on_hip() ? 1 : 0;
    const Kernel kernel = converging();
    CHECK(calls_in("GraphLaunch", [&] { device().launch(kernel, v); }) == graphs);
    const Graph graph = device().record([&] { device().launch(kernel, v); });
    CHECK(calls_in("GraphLaunch", [&] { device().launch(graph); }) == graphs);
    Message{graph.explain()}.mentions({graphs == 1 ? "1 step" : "one by one"});
  }
  stand_in::support_conditions(true);
}

TEST_CASE_FIXTURE(Watched, "a hot kernel of many stages is one call" * doctest::skip(on_hip())) {
  const Kernel kernel("stages", [](Mut<int> v) {
    serial_for(6, [&](Index) { parallel_for(v.size(), [&](Index i) { v[i] += 1; }); });
  });
  Buffer<int> v(100);
  for (int k = 0; k < 20; ++k) device().launch(kernel, v);
  stand_in::take_calls();
  device().launch(kernel, v);
  CHECK(stand_in::take_calls() == std::vector<std::string>{"cuGraphLaunch"});
}

TEST_CASE_FIXTURE(Watched, "halos come to the host with one wait, until it stops looking at them") {
  auto x = counting<unsigned>(20'000);
  std::vector<Buffer<unsigned>> halos;
  for (const std::size_t size : {1, 30, 500, 20'000}) halos.emplace_back(size);
  unsigned rounds = 0;
  const auto round = [&](std::size_t looked_at) {
    ++rounds;
    for (Buffer<unsigned>& halo : halos) update(device(), x.slice(0, halo.size()), halo);
    return calls_in("Synchronize", [&] {
      for (const Buffer<unsigned>& halo : std::span(halos).first(looked_at))
        check_each(halo, [&](int i) { return rounds * (i + 1); });
    });
  };
  for (int k = 0; k < 20; ++k) round(4);
  CHECK(round(4) <= 1);
  round(1);
  const Counters counters;
  round(1);
  CHECK(counters().bytes_downloaded == sizeof(unsigned));
  round(4);
}

TEST_CASE_FIXTURE(Watched, "two GPUs copy directly if they can, and else by way of the host") {
  const auto x = counting<unsigned>(100);
  const auto exchange = [&](const Device& other) {
    Buffer<unsigned> y(100);
    const Counters counters;
    const std::size_t direct = calls_in("MemcpyPeer", [&] {
      for (int round = 0; round < 10; ++round) update(round % 2 == 0 ? device() : other, x, y);
    });
    CHECK((counters().downloads == 0) == (direct == 9));
    check_each(y, [](int i) { return 10 * (i + 1); });
    return direct;
  };
  CHECK(exchange(second_device()) == 9);

  // A new context is asked anew.
  stand_in::reset_device(1);
  stand_in::connect_peers(false);
  CHECK(exchange(second_device()) == 0);
  stand_in::reset_device(1);
  stand_in::connect_peers(true);
}

TEST_CASE_FIXTURE(Watched, "what two GPUs hold survives the reset of one") {
  Buffer<unsigned> y(100), z(100);
  update(second_device(), counting<unsigned>(100), y);
  update(device(), y, z);
  device().sync();
  stand_in::reset_device(1);
  check_each(y, [](int i) { return i + 1; });
}
