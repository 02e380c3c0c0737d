// Sublet beside an application that uses the same driver, which the stand-in lets a test play.
#include <dlfcn.h>

#include <thread>

#include "runtime/watched.hpp"

namespace {

constexpr std::size_t mebibyte = std::size_t{1} << 20;

const Kernel& update_kernel() { return elementwise_kernels()[0].kernel; }

/// Like `update_kernel`, but with code of its own, which ends with it.
Kernel short_lived() {
  return Kernel("short-lived", [](In<unsigned> x, Mut<unsigned> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += x[i] + 1U; });
  });
}

Buffer<unsigned> of_mebibytes(std::size_t count) {
  return Buffer<unsigned>(count * mebibyte / sizeof(unsigned));
}

/// The whole buffer takes room, and its first element grows by 1.
void touch(const Device& on, Slice<unsigned> buffer) { update(on, buffer.slice(1, 2), buffer.slice(0, 1)); }

void on_new_thread(const std::function<void()>& work) { std::jthread{work}; }

/// Starts with no idle memory in the pool, and gives back what the test has withheld.
struct Crowded : Watched {
  Crowded() {
    device().set_memory_budget(0);
    device().set_memory_budget(SIZE_MAX);
  }
  ~Crowded() { stand_in::leave_free(SIZE_MAX); }
};

const Scenario open_beside("open_beside", [](const std::string& library) {
  for (const char* driver : {"SUBLET_CUDA_DRIVER", "SUBLET_HIP_DRIVER"}) unsetenv(driver);
  ensure(dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL) != nullptr, "the application loads its library");
  fmt::print("{}\n{}", device().description(), read_file("/proc/self/maps"));
});

}  // namespace

TEST_CASE("the library that the application has loaded is the one that is used") {
  Dl_info stand_in_library{};
  REQUIRE(dladdr(dlsym(RTLD_DEFAULT, "cuInit"), &stand_in_library) != 0);
  const TemporaryFolder theirs, installed;
  const fs::path own = theirs.path() / (on_hip() ? "libamdhip64-1a2b.so.6" : "libcuda.so.550");
  const fs::path other = installed.path() / (on_hip() ? "libamdhip64.so.7" : "libcuda.so.1");
  for (const fs::path& copy : {own, other}) fs::copy_file(stand_in_library.dli_fname, copy);
  const char* search_path = std::getenv("LD_LIBRARY_PATH");
  const Outcome outcome = run_child(
      "open_beside",
      {{"LD_LIBRARY_PATH", installed.path().string() + ":" + (search_path != nullptr ? search_path : "")}},
      own);
  CHECK(outcome.out.starts_with("Stand-in\n"));
  CHECK(occurrences(outcome.out, other.string()) == 0);
}

TEST_CASE_FIXTURE(Watched, "the implicit streams can be wrapped before any context is current") {
  for (stand_in::Stream* stream :
       {static_cast<stand_in::Stream*>(nullptr), stand_in::legacy_stream(), stand_in::per_thread_stream()}) {
    on_new_thread([&] {
      const Device wrapped = wrap(stream);
      CHECK(wrapped.name() == device().name());
      auto x = counting<unsigned>(10), y = counting<unsigned>(10);
      update(wrapped, x, y);
      check_each(y, [](int i) { return 2 * i + 1; });
      stand_in::select_device(1);
      CHECK(wrap(stream).name() == second_device().name());
    });
  }
}

TEST_CASE_FIXTURE(Watched, "work in per-thread streams is seen by every thread") {
  stand_in::select_device(0);
  const Device wrapped = wrap(stand_in::per_thread_stream());
  auto x = counting<unsigned>(2000);
  Buffer<unsigned> y(2000);
  unsigned expected = 0;
  for (int round = 0; round < 20; ++round) {
    update(wrapped, x, y);
    on_new_thread([&] { wrap(stand_in::per_thread_stream()).sync(); });
    CHECK(y.read()[0] == ++expected);

    update(wrapped, x, y);
    on_new_thread([&] { update(wrapped, x, y); });
    on_new_thread([&] {
      stand_in::select_device(0);
      const auto view = y.native(wrapped, Access::write);
      stand_in::enqueue(stand_in::per_thread_stream(), [first = view.data()] { *first *= 2; });
    });
    expected = 2 * (expected + 2);
    CHECK(y.read()[0] == expected);
  }
}

TEST_CASE_FIXTURE(Watched, "nothing that Sublet does disturbs a capture of another stream") {
  stand_in::Stream *captured = stand_in::create_stream(0), *other = stand_in::create_stream(0);
  stand_in::begin_capture(captured);
  for (const Device& on : {device(), wrap(other)}) {
    auto x = counting<unsigned>(100'000), y = counting<unsigned>(100'000);
    on.launch(on.record([&] { update(on, x, y); }));
    stand_in::set_behaviour({});
    on.launch(short_lived(), x, Buffer<unsigned>(100'000));
    on.set_memory_budget(0);
    on.set_memory_budget(SIZE_MAX);
    check_each(y, [](int i) { return 2 * i + 1; });
  }
  stand_in::end_capture(captured);
}

TEST_CASE_FIXTURE(
    Watched, "what the application could not replay is refused during its capture, and nothing is lost") {
  auto* own = on_hip() ? reinterpret_cast<stand_in::Stream*>(second_device().hip_stream())
                       : reinterpret_cast<stand_in::Stream*>(second_device().cuda_stream());
  stand_in::Stream* made = stand_in::create_stream(0);
  stand_in::select_device(0);
  for (stand_in::Stream* stream : {made, own, stand_in::per_thread_stream()}) {
    const Device on = stream == own ? second_device() : wrap(stream);
    auto x = counting<unsigned>(10), y = counting<unsigned>(10), cold = counting<unsigned>(10);
    update(on, x, y);
    const Graph graph = on.record([&] { update(on, x, y); });

    stand_in::begin_capture(stream);
    throws<DeviceError>([&] { update(on, x, y); }).mentions({"capturing", "Buffer::wrap"});
    throws<DeviceError>([&] { update(on, cold, y); }).mentions({"capturing"});
    throws<DeviceError>([&] { on.launch(graph); }).mentions({"capturing"});
    throws<DeviceError>([&] { on.sync(); }).mentions({"capturing"});
    throws<DeviceError>([&] { y.read(); }).mentions({"capturing"});
    stand_in::replay(stand_in::end_capture(stream), stream);

    update(on, cold, y);
    check_each(y, [](int i) { return 3 * i + 2; });
  }

  auto x = counting<unsigned>(10), y = counting<unsigned>(10);
  stand_in::begin_capture(made);
  throws<DeviceError>([&] { update(wrap(nullptr), x, y); }).mentions({"capturing"});
  stand_in::end_capture(made);
}

TEST_CASE_FIXTURE(Watched,
                  "a launch on wrapped memory can be captured, and its kernel outlives the replays") {
  stand_in::Stream* stream = stand_in::create_stream(0);
  const Device on = wrap(stream);
  Buffer<unsigned> owner(1);
  const auto memory = owner.native(on, Access::write);
  auto y = Buffer<unsigned>::wrap(on, memory.data(), 1);
  stand_in::set_behaviour({0, [first = memory.data()](const auto&) { ++*first; }});
  stand_in::begin_capture(stream);
  on.launch(Kernel("count", [](Mut<unsigned> v) { v[0] += 1U; }), y);
  stand_in::Graph* graph = stand_in::end_capture(stream);
  for (unsigned replays = 0; replays < 4; ++replays) {
    CHECK(y.read()[0] == replays);
    stand_in::replay(graph, stream);
  }
  on.sync();
}

TEST_CASE_FIXTURE(
    Watched, "after a reset or the end of a context, what was on the host is kept and the rest is an error") {
  for (const bool own_context : {false, true}) {
    if (own_context && on_hip()) continue;
    stand_in::Stream* stream = own_context ? stand_in::create_context(1) : nullptr;
    const Device old = own_context ? wrap(stream) : second_device();
    auto x = counting<unsigned>(100'000), kept = counting<unsigned>(100'000),
         lost = counting<unsigned>(100'000);
    std::vector<unsigned> vector(100'000, 5);
    auto lent = resident(vector);
    const Graph graph = old.record([&] { update(old, x, kept); });
    old.launch(graph);
    kept.read();
    update(old, lent, lost);
    const Kernel kernel = short_lived();
    stand_in::set_behaviour({});
    old.launch(kernel, x, lost);
    own_context ? stand_in::destroy_context(stream) : stand_in::reset_device(1);

    const auto refused = [&](const std::function<void()>& call) {
      throws<DeviceError>(call).mentions({old.name(), "reset", "again"});
    };
    old.check();
    refused([&] { lost.read(); });
    refused([&] { update(old, x, kept); });
    refused([&] { old.launch(graph); });
    refused([&] { kept.native(old, Access::write); });
    refused([&] { old.sync(); });
    lent.finish();
    CHECK(vector.back() == 5);

    const Device fresh = second_device();
    CHECK(fresh != old);
    x.write()[0] = 7;
    update(fresh, x, kept);
    check_each(kept, [](int i) { return i == 0 ? 9 : 3 * i + 2; });
    announce_elementwise(elementwise_kernels()[1], lost.size());
    fresh.launch(elementwise_kernels()[1].kernel, x, lost);
    CHECK(lost.read()[10] == 32);
  }
}

TEST_CASE_FIXTURE(Watched, "after a reset, the null stream is still that of the thread's device") {
  on_new_thread([] {
    stand_in::select_device(1);
    const Device old = wrap(nullptr);
    stand_in::reset_device(1);
    const Device fresh = wrap(nullptr);
    CHECK(fresh.name() == old.name());
    auto x = counting<unsigned>(10), y = counting<unsigned>(10);
    update(fresh, x, y);
    check_each(y, [](int i) { return 2 * i + 1; });
  });
}

TEST_CASE_FIXTURE(Crowded, "wrapped streams share one pool, and a block passes only from an idle one") {
  std::vector<Device> devices;
  for (int k = 0; k < 12; ++k) devices.push_back(wrap(stand_in::create_stream(0)));
  const std::size_t before = stand_in::census().device_bytes;
  for (std::size_t k = 0; k < devices.size(); ++k) {
    auto buffer = of_mebibytes(6);
    for (int round = 0; round < 3; ++round) touch(devices[k], buffer);
    if (k % 3 != 0) CHECK(buffer.slice(0, 1).read()[0] == 3);
  }
  CHECK(stand_in::census().device_bytes <= before + stand_in::device_memory / 16);
}

TEST_CASE_FIXTURE(Crowded, "a full GPU evicts the buffers of another stream, even of one that is gone") {
  stand_in::Stream* stream = stand_in::create_stream(0);
  auto first = of_mebibytes(8), second = of_mebibytes(8);
  touch(wrap(stream), first);
  stand_in::destroy_stream(stream);
  stand_in::leave_free(4 * mebibyte);
  touch(device(), second);
  CHECK(first.slice(0, 1).read()[0] == 1);
  CHECK(second.slice(0, 1).read()[0] == 1);
}

TEST_CASE_FIXTURE(Crowded, "a full GPU makes room for a module and for a graph") {
  auto x = counting<unsigned>(10), y = counting<unsigned>(10);
  update(device(), x, y);
  auto idle = of_mebibytes(4);
  const Graph graph = device().record([&] { update(device(), x, y); });
  for (const bool replays : {true, false}) {
    touch(device(), idle);
    update(device(), x, y);
    stand_in::leave_free(0);
    if (replays) {
      device().launch(graph);
    } else {
      stand_in::set_behaviour({});
      device().launch(short_lived(), x, y);
    }
  }
  CHECK(idle.slice(0, 1).read()[0] == 2);
  check_each(y, [](int i) { return 5 * i + 4; });
}

TEST_CASE_FIXTURE(Crowded, "room is made for the stacks of Local arrays, and they end with their kernel" *
                               doctest::skip(on_hip())) {
  constexpr std::size_t stack = 2 * stand_in::default_stack;
  constexpr std::size_t growth = (stack - stand_in::default_stack) * stand_in::resident_threads;
  auto x = counting<unsigned>(10), y = counting<unsigned>(10);
  update(device(), x, y);
  const auto launches_counted = [](int local_bytes) {
    const auto count = std::make_shared<int>(0);
    stand_in::set_behaviour({0, [count](const auto&) { ++*count; }, local_bytes});
    return count;
  };
  for (const bool replays : {false, true}) {
    stand_in::leave_free(SIZE_MAX);
    auto idle = of_mebibytes(growth / mebibyte);
    touch(device(), idle);
    stand_in::leave_free(growth / 2);
    const std::size_t before = stand_in::census().device_bytes;
    const auto count = launches_counted(stack);
    const auto launch = [&] { device().launch(short_lived(), x, y); };
    replays ? device().launch(device().record(launch)) : launch();
    CHECK(*count == 1);
    CHECK(stand_in::census().device_bytes == before - growth);
    CHECK(idle.slice(0, 1).read()[0] == 1);
  }

  const auto count = launches_counted(64 * stack);
  throws<DeviceError>([&] {
    device().launch(short_lived(), x, y);
  }).mentions({"short-lived", "Local", "131072"});
  CHECK(*count == 0);
  check_each(y, [](int i) { return 2 * i + 1; });

  // A live kernel's stacks give way to a buffer.
  const Kernel hungry = short_lived();
  launches_counted(stack);
  device().launch(hungry, x, y);
  stand_in::leave_free(0);
  auto large = of_mebibytes(growth / mebibyte);
  touch(device(), large);
  CHECK(large.slice(0, 1).read()[0] == 1);
}

TEST_CASE_FIXTURE(Watched, "the application may have pinned any part of its memory") {
  constexpr std::size_t size = 100'000;
  for (const auto& [begin, end] :
       {std::pair<std::size_t, std::size_t>{0, 1001}, {0, size}, {777, 50'001}, {90'000, size}}) {
    auto x = tabulate<unsigned>(size, std::identity()), y = x;
    for (auto* vector : {&x, &y})
      stand_in::pin(std::as_bytes(std::span(*vector).subspan(begin, end - begin)));
    auto from = resident(x), to = resident(y);
    update(device(), from, to);
    from.finish();
    to.finish();
    device().launch(update_kernel(), x, y);
    check_equal(y, tabulate<unsigned>(size, [](int i) { return 3 * i + 2; }));
    CHECK(stand_in::unpin(reinterpret_cast<const std::byte*>(&x[begin])));
    CHECK(stand_in::unpin(reinterpret_cast<const std::byte*>(&y[begin])));
  }
}

TEST_CASE_FIXTURE(Watched, "a strided copy may leave pinned memory too") {
  constexpr int rows = 10, pitch = 100;
  std::vector<unsigned> memory(rows * pitch, 1);
  stand_in::pin(std::as_bytes(std::span(memory).first(333)));
  auto x = counting<unsigned>(10);
  auto y = resident(memory);
  for (int row = 0; row < rows; ++row) update(device(), x, y.slice(row * pitch + 30, row * pitch + 40));
  y.finish();
  check_equal(memory,
              tabulate<unsigned>(memory.size(), [](int i) { return i % pitch / 10 == 3 ? i % 10 + 2 : 1; }));
  CHECK(stand_in::unpin(reinterpret_cast<const std::byte*>(memory.data())));
}

TEST_CASE_FIXTURE(Crowded, "HIP's last error stays the application's" * doctest::skip(!on_hip())) {
  auto first = of_mebibytes(8), second = of_mebibytes(8);
  touch(device(), first);
  stand_in::leave_free(0);
  touch(device(), second);  // its first allocation fails
  CHECK(stand_in::take_last_error() == 0);

  stand_in::set_last_error(98);
  touch(device(), second);
  CHECK(stand_in::take_last_error() == 98);
  stand_in::set_last_error(98);
  touch(device(), first);
  CHECK(stand_in::take_last_error() != 0);
}
