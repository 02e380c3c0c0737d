// Sublet inside a larger program: its threads, its other libraries, and the timeline.
#include <dlfcn.h>

#include <barrier>
#include <nlohmann/json.hpp>
#include <thread>

#include "runtime/model.hpp"

namespace {

void launch_once() {
  auto x = counting<unsigned>(100), y = counting<unsigned>(100);
  const Kernel kernel("a \"quoted\\\" näme", {.names = {"x", "y"}}, [](In<unsigned> from, Mut<unsigned> to) {
    parallel_for(to.size(), [&](Index i) { to[i] += from[i]; });
  });
  device().launch(kernel, x, y);
  ensure(y.read()[99] == 198, "the launch is right");
}

bool load_hip() {
  return std::ranges::any_of(std::array{7, 6, 5}, [](int major) {
    return dlopen(fmt::format("libamdhip64.so.{}", major).c_str(), RTLD_NOW | RTLD_GLOBAL) != nullptr;
  });
}

/// One of the handles that name a stream of the current context, on the GPU under test.
Device wrap_implicit(std::uintptr_t handle) {
  return device_name().starts_with("hip") ? Device::wrap(reinterpret_cast<ihipStream_t*>(handle))
                                          : Device::wrap(reinterpret_cast<CUstream_st*>(handle));
}
constexpr std::uintptr_t null_stream = 0, per_thread_stream = 2;

/// It takes some milliseconds, and then adds `from[42]` to each `y[i]`.
Kernel slow_kernel() {
  return Kernel("slow", [](Val<int> rounds, In<float> from, Mut<float> y) {
    parallel_for(y.size(), [&](Index i) {
      Var<float> position = y[i];
      serial_for(rounds, [&](Index) { position = position * 0.5F + 21.0F; });
      y[i] += from[cast<int>(position + 0.5F)];
    });
  });
}
constexpr int slow_rounds = 5'000'000;

const Scenario traced("traced", [](const std::string&) { launch_once(); });

// HIP brings an LLVM of its own.
const Scenario beside_hip("beside_hip", [](const std::string& order) {
  if (order == "after") launch_once();
  if (!load_hip()) return;
  try {
    Device::open("hip:0");
  } catch (const DeviceError& error) {
    ensure(occurrences(error.what(), "finds no device") == 1, error.what());
  }
  launch_once();
});

}  // namespace

TEST_CASE("eight fresh threads cause one compile") {
  const Kernel kernel("threads", [](Val<int> t, In<int> x, Mut<int> y) {
    parallel_for(y.size(), [&](Index i) { y[i] += t * x[i] + 12345; });
  });
  const auto x = counting(256);
  Buffer<int> y(8 * 256);
  const Counters counters;
  std::barrier start(8);
  std::vector<std::jthread> threads;
  for (int t = 0; t < 8; ++t) {
    threads.emplace_back([&, t] {
      start.arrive_and_wait();
      for (int round = 0; round < 20; ++round) device().launch(kernel, t, x, y.slice(256 * t, 256 * (t + 1)));
    });
  }
  threads.clear();
  check_each(y, [](int i) { return 20 * (i / 256 * (i % 256) + 12345); });
  CHECK(counters().launches == 160);
  CHECK(counters().compiles + counters().cache_hits == (on_check() ? 0 : 1));
}

TEST_CASE("a fault outlives its kernel, and reaches only what was written since") {
  auto earlier = counting<unsigned>(4), later = counting<unsigned>(4), x = counting<unsigned>(4);
  Buffer<int> y(4);
  device().launch(elementwise_kernels()[0].kernel, x, earlier);
  device().launch(Kernel("short-lived",
                         [](In<int> list, Mut<int> out) {
                           parallel_for(out.size(), [&](Index i) { out[i] = list[list[i] * list[i]]; });
                         }),
                  counting(4), y);
  device().launch(elementwise_kernels()[0].kernel, x, later);
  CHECK(earlier.read()[3] == 7);
  throws<BoundsError>([&] { later.read(); }).mentions({"short-lived"});
  CHECK(later.read()[3] == 7);
  device().sync();
}

TEST_CASE("threads that share the per-thread stream see each other's work" * doctest::skip(!on_gpu())) {
  const Device wrapped = wrap_implicit(per_thread_stream);
  const Kernel slow = slow_kernel();
  const auto from = counting<float>(64);
  Buffer<float> y(1);
  for (int round = 1; round <= 3; ++round) {
    wrapped.launch(slow, slow_rounds, from, y);
    std::jthread([&] { wrapped.sync(); }).join();
    std::jthread([&] { wrapped.launch(slow, slow_rounds, from, y); }).join();
    CHECK(y.read()[0] == static_cast<float>(84 * round));
  }
}

TEST_CASE("the end of a kernel waits for its launch in a wrapped stream" * doctest::skip(!on_gpu())) {
  const Device wrapped = wrap_implicit(null_stream);
  const auto too_short = counting<float>(8);
  Buffer<float> y(1);
  wrapped.launch(slow_kernel(), slow_rounds, too_short, y);
  throws<BoundsError>([&] { wrapped.check(); }).mentions({"slow", "42"});
}

TEST_CASE("graphs are built while another thread frees memory" * doctest::skip(!on_gpu())) {
  auto x = counting<unsigned>(100);
  Buffer<unsigned> y(100);
  const std::jthread other([](const std::stop_token& stop) {
    const Device wrapped = wrap_implicit(null_stream);
    while (!stop.stop_requested()) {
      wrapped.prefetch(Buffer<int>(1000));
      wrapped.set_memory_budget(0);
      wrapped.set_memory_budget(SIZE_MAX);
      std::this_thread::sleep_for(std::chrono::microseconds(100));
    }
  });
  for (int round = 0; round < 100; ++round) {
    device().launch(device().record([&] {
      for (int step = 0; step < 50; ++step) device().launch(elementwise_kernels()[0].kernel, x, y);
    }));
  }
  check_each(y, [](int i) { return 5000 * (i + 1); });
}

TEST_CASE("the real HIP library resolves, and works beside the library's LLVM") {
  run_child("beside_hip", {}, "before");
  run_child("beside_hip", {}, "after");
  CHECK(dlsym(RTLD_DEFAULT, "LLVMContextCreate") == nullptr);
}

TEST_CASE("the timeline gives the reason for each compile and transfer") {
  const TemporaryFolder folder;
  Environment environment = cached_in(folder);
  environment["SUBLET_TRACE"] = folder.path() / "trace.json";
  run_child("traced", environment);

  const auto trace = nlohmann::json::parse(read_file(folder.path() / "trace.json"));
  std::map<std::string, int> counts;
  for (const auto& event : trace.at("traceEvents")) {
    if (event.at("ph") != "X") continue;
    const std::string category = event.at("cat");
    ++counts[category];
    if (category != "transfer") CHECK(event.at("name").get<std::string>() == "a \"quoted\\\" näme");
    if (category != "launch" && category != "plan" && !on_check()) CHECK(event.at("args").contains("reason"));
  }
  CHECK(counts["plan"] == 1);
  CHECK(counts["compile"] == 1);
  CHECK(counts["launch"] == 1);
  CHECK(counts["transfer"] == (on_gpu() ? 3 : 0));
}
